// RocksDB, as ordered bytes. records.h gives the bytes their meaning.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "storage/files.h"

namespace rocksdb {
class DB;
}

namespace whyvec::storage {

// One state of the database. It keeps the database open. Not for several threads at once.
class View {
 public:
  using Visit = std::function<void(std::string_view key, std::string_view value)>;

  virtual ~View() = default;

  // Visits the keys in [first, end), in order. An empty `end` is past every key.
  virtual void scan(std::string_view first, std::string_view end, const Visit& visit) const = 0;
};

// Adds records.
class Sink : public View {
 public:
  virtual void put(std::string_view key, std::string_view value) = 0;

  // Lets scan() see what was put.
  virtual void flush() = 0;
};

// Changes that scan() sees at once, and others after commit().
class Transaction : public Sink {
 public:
  virtual void erase(std::string_view key) = 0;

  // Atomic, and synced when it returns. After a failure the changes may or may not be there: open the database anew.
  virtual void commit() = 0;
};

class Database {
 public:
  enum class Access : std::uint8_t {
    kRead,  // The state at the time of opening. Writes nothing, and works beside a writer.
    kWrite,
    kCreate,
    kSalvage,  // As kWrite, but drops the log from its first damaged byte on.
  };

  Database(const Path& folder, Access access);

  std::unique_ptr<View> view() const;
  std::unique_ptr<Transaction> transaction() const;

  // Writes SST files, which each flush() adds to the database atomically and for good. Between flushes, the keys that
  // share their first byte must rise.
  std::unique_ptr<Sink> bulk_load() const;

  // Rewrites every file without what was erased. No View may be older than the erasure.
  void purge() const;

 private:
  Path folder_;
  Access access_;
  std::shared_ptr<rocksdb::DB> db_;
};

}  // namespace whyvec::storage
