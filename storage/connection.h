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
  std::unique_ptr<rocksdb::ColumnFamilyHandle> packs;  // Null for a reader of format 1.
};

// Throws kIo or kCorruption unless the status is OK.
void check(const rocksdb::Status& status);

}  // namespace whyvec::storage
