// RocksDB as an ordered map of bytes. records.h defines the keys and values.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "storage/files.h"

namespace whyvec::storage {

struct Connection;

// A consistent view of the database, which it keeps open. Not thread-safe.
class View {
 public:
  using Visit = std::function<void(std::string_view key, std::string_view value)>;

  virtual ~View() = default;

  // Visits the keys in [first, end), in order. An empty `end` is past every key.
  virtual void scan(std::string_view first, std::string_view end, const Visit& visit) const = 0;

  // For packs.h. Null if the records are not in a database.
  virtual const Connection* connection() const { return nullptr; }
};

class Sink : public View {
 public:
  virtual void put(std::string_view key, std::string_view value) = 0;

  // Lets scan() see what was put.
  virtual void flush() = 0;
};

// Changes that its own scan() sees at once, and that other views see after commit().
class Transaction : public Sink {
 public:
  virtual void erase(std::string_view key) = 0;

  // Only what this transaction has put. It is faster to scan.
  virtual const View& own() const = 0;

  // Atomic, and synced when it returns. After a failure the outcome is unknown, so reopen the database.
  virtual void commit() = 0;
};

class Database {
 public:
  enum class Access : std::uint8_t {
    kRead,  // The state at the time of opening. Writes nothing, and works beside a writer.
    kWrite,
    kCreate,
    kSalvage,  // As kRead, but without the packs, and without the log from its first damaged byte on.
  };

  Database(const Path& folder, Access access);

  std::unique_ptr<View> view() const;
  std::unique_ptr<Transaction> transaction() const;

  // Returns a sink that writes SST files, which each flush() ingests atomically and durably. Between flushes, keys with
  // the same first byte must be put in ascending order.
  std::unique_ptr<Sink> bulk_load() const;

  // Erases the keys in each [first, end), and frees their space. It is neither atomic nor synced, and other views may
  // lose those keys too.
  void discard_ranges(std::span<const std::pair<std::string, std::string>> ranges) const;

  // Rewrites every file to drop erased records. No View from before the erasure may still exist.
  void purge() const;

 private:
  Access access_;
  std::shared_ptr<const Connection> connection_;
};

}  // namespace whyvec::storage
