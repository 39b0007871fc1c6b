// An open RocksDB database. Only storage/ includes this.
#pragma once

#include <rocksdb/db.h>

#include <memory>

#include "storage/files.h"

namespace whyvec::storage {

struct Connection {
  Path folder;
  std::unique_ptr<rocksdb::Env> env;
  std::unique_ptr<rocksdb::DB> db;
  std::unique_ptr<rocksdb::ColumnFamilyHandle> packs;  // Null for a reader of format 1, and in a salvage.
};

// While this is set, RocksDB cannot delete SST files on this thread. If it fails to sync the manifest that lists a
// newly ingested file, it deletes that file, and the database would never open again. Opening removes files that are
// unlisted.
inline thread_local bool keeps_tables = false;

// Throws kIo or kCorruption unless the status is OK.
void check(const rocksdb::Status& status);

}  // namespace whyvec::storage
