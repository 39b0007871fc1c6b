#include "storage/database.h"

#include <rocksdb/db.h>
#include <rocksdb/env.h>
#include <rocksdb/listener.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/write_batch_with_index.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdarg>
#include <format>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "storage/log_check.h"
#include "whyvec/error.h"

namespace whyvec::storage {
namespace {

using Shared = std::shared_ptr<rocksdb::DB>;

void check(const rocksdb::Status& status) {
  if (status.ok()) return;
  if (status.IsIOError() && !status.IsPathNotFound()) throw Error(ErrorCode::kIo, status.ToString());
  // RocksDB blames direct I/O, which is not in use, when it cannot open its file CURRENT.
  if (status.IsInvalidArgument() && status.ToString().contains("Direct I/O")) {
    throw Error(ErrorCode::kIo, "cannot open the store's records: check the disk and the permissions");
  }
  throw Error(ErrorCode::kCorruption,
              std::format("the store's records are damaged ({}): restore a backup, or run `repair` with `salvage`",
                          status.ToString()));
}

// Without a logger of ours, even a reader would write a LOG file.
class Silence final : public rocksdb::Logger {
 public:
  using rocksdb::Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

// Disables RocksDB's error recovery, which would keep it from closing on a full disk. whyvec reopens it instead.
class NoRecovery final : public rocksdb::EventListener {
 public:
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                            bool* recover) override {
    *recover = false;
  }
};

// RocksDB's thread pools and lock table are process-wide, so a child of fork() would wait for missing threads and find
// its parent's locks taken. This Env runs each job on its own thread, and relies on the store's lock instead.
class PrivateEnv final : public rocksdb::EnvWrapper {
 public:
  PrivateEnv() : EnvWrapper(Default()) {}

  void Schedule(void (*job)(void*), void* argument, Priority /*priority*/, void* /*tag*/,
                void (* /*unschedule*/)(void*)) override {
    const std::scoped_lock lock(mutex_);
    jobs_.remove_if([](const auto& ran) { return ran.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
    jobs_.push_back(std::async(std::launch::async, job, argument));
  }
  int UnSchedule(void* /*tag*/, Priority /*priority*/) override { return 0; }
  void IncBackgroundThreadsIfNeeded(int /*count*/, Priority /*priority*/) override {}
  int GetBackgroundThreads(Priority priority) override { return priority == LOW || priority == HIGH ? 1 : 0; }

  rocksdb::Status LockFile(const std::string& /*name*/, rocksdb::FileLock** lock) override {
    *lock = nullptr;
    return {};
  }

 private:
  std::mutex mutex_;
  std::list<std::future<void>> jobs_;  // Destroying them waits for their threads.
};

// An eighth of what the process may open. A rebuild has three databases open at once.
int open_file_budget() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int>(std::min<rlim_t>(limit.rlim_cur / 8, 4096));
}

rocksdb::Options options_for(Database::Access access, rocksdb::Env& env) {
  rocksdb::Options options;
  options.env = &env;
  options.create_if_missing = access == Database::Access::kCreate;
  options.info_log = std::make_shared<Silence>();
  // The default mode silently stops at a damaged byte.
  options.wal_recovery_mode = access == Database::Access::kSalvage
                                  ? rocksdb::WALRecoveryMode::kPointInTimeRecovery
                                  : rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.max_open_files = open_file_budget();
  options.table_cache_numshardbits = 0;
  options.target_file_size_multiplier = 2;
  options.max_file_opening_threads = 1;
  options.db_host_id.clear();  // Else every file carries the machine's name.
  options.max_bgerror_resume_count = 0;
  options.listeners.push_back(std::make_shared<NoRecovery>());
  options.stats_dump_period_sec = options.stats_persist_period_sec = 0;
  options.allow_fallocate = false;
  options.skip_stats_update_on_db_open = true;
  options.write_buffer_size = 16U << 20U;  // Each reader replays the log.
  options.max_bytes_for_level_base = 64U << 20U;
  options.compression = rocksdb::kNoCompression;  // Floats do not compress.
  rocksdb::BlockBasedTableOptions table;
  table.block_size = 128U << 10U;                                                 // Records are only ever scanned.
  table.index_type = rocksdb::BlockBasedTableOptions::kBinarySearchWithFirstKey;  // A scan reads no block past its end.
  table.no_block_cache = true;
  table.format_version = 6;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

// Passes `wrap` the iterator over the database, and scans the one that it returns.
template <class Wrap>
void scan_with(rocksdb::DB& db, const rocksdb::Snapshot* snapshot, std::string_view first, std::string_view end,
               const View::Visit& visit, const Wrap& wrap) {
  const rocksdb::Slice bound = end;
  rocksdb::ReadOptions options;
  options.snapshot = snapshot;
  options.iterate_upper_bound = end.empty() ? nullptr : &bound;
  const std::unique_ptr<rocksdb::Iterator> cursor(wrap(db.NewIterator(options), options));
  for (cursor->Seek(first); cursor->Valid(); cursor->Next())
    visit(cursor->key().ToStringView(), cursor->value().ToStringView());
  check(cursor->status());
}

rocksdb::Iterator* unwrapped(rocksdb::Iterator* cursor, const rocksdb::ReadOptions& /*options*/) { return cursor; }

class SnapshotView final : public View {
 public:
  // A reader's database never changes, and takes no snapshots.
  SnapshotView(Shared db, bool changes) : db_(std::move(db)), snapshot_(changes ? db_->GetSnapshot() : nullptr) {}
  SnapshotView(const SnapshotView&) = delete;
  SnapshotView& operator=(const SnapshotView&) = delete;
  ~SnapshotView() override { db_->ReleaseSnapshot(snapshot_); }

  void scan(std::string_view first, std::string_view end, const Visit& visit) const override {
    scan_with(*db_, snapshot_, first, end, visit, unwrapped);
  }

 private:
  Shared db_;
  const rocksdb::Snapshot* snapshot_;
};

class IndexedBatch final : public Transaction {
 public:
  explicit IndexedBatch(Shared db) : db_(std::move(db)), batch_(rocksdb::BytewiseComparator(), 0, true) {}

  void scan(std::string_view first, std::string_view end, const Visit& visit) const override {
    scan_with(*db_, nullptr, first, end, visit, [&](rocksdb::Iterator* base, const rocksdb::ReadOptions& options) {
      return batch_.NewIteratorWithBase(db_->DefaultColumnFamily(), base, &options);
    });
  }

  void put(std::string_view key, std::string_view value) override { check(batch_.Put(key, value)); }
  void erase(std::string_view key) override { check(batch_.Delete(key)); }
  void flush() override {}

  void commit() override {
    rocksdb::WriteOptions options;
    options.sync = true;
    check(db_->Write(options, batch_.GetWriteBatch()));
  }

 private:
  Shared db_;
  mutable rocksdb::WriteBatchWithIndex batch_;
};

class BulkLoad final : public Sink {
 public:
  BulkLoad(Shared db, Path folder) : db_(std::move(db)), folder_(std::move(folder)) {
    discard(folder_);
    make_folder(folder_);
  }
  BulkLoad(const BulkLoad&) = delete;
  BulkLoad& operator=(const BulkLoad&) = delete;
  ~BulkLoad() override { discard(folder_); }

  void scan(std::string_view first, std::string_view end, const Visit& visit) const override {
    scan_with(*db_, nullptr, first, end, visit, unwrapped);
  }

  void put(std::string_view key, std::string_view value) override {
    const std::uint64_t file_bytes = (128U << 20U) * (1 + files_made_ / 8);  // So a large store has few files.
    auto& file = open_[key[0]];
    if (!file) {
      paths_.push_back(folder_ / std::format("{}.sst", files_made_++));
      file = std::make_unique<rocksdb::SstFileWriter>(rocksdb::EnvOptions(), db_->GetOptions(), nullptr, false);
      check(file->Open(paths_.back()));
    }
    check(file->Put(key, value));
    if (file->FileSize() < file_bytes) return;
    check(file->Finish());
    open_.erase(key[0]);
  }

  void flush() override {
    for (const auto& [prefix, file] : open_) check(file->Finish());
    open_.clear();
    rocksdb::IngestExternalFileOptions options;
    options.move_files = true;
    if (!paths_.empty()) check(db_->IngestExternalFile(std::exchange(paths_, {}), options));
  }

 private:
  Shared db_;
  Path folder_;
  std::map<char, std::unique_ptr<rocksdb::SstFileWriter>> open_;
  std::vector<std::string> paths_;
  std::size_t files_made_ = 0;
};

// Returns a description of RocksDB's manifest files, which changes whenever the writer flushes or compacts.
std::string manifest_state(const Path& folder) {
  std::string state;
  for (const std::string& name : list_folder(folder)) {
    std::error_code ignored;
    if (name.starts_with("MANIFEST"))
      state += std::format("{} {} ", name, std::filesystem::file_size(folder / name, ignored));
  }
  return state;
}

// RocksDB reads its manifest first and its logs after, and would miss a log if the writer flushed in between. So retry.
Shared open_beside_writer(const Path& folder) {
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::string before = manifest_state(folder);
    check_logs(folder);
    const auto env = std::make_shared<PrivateEnv>();
    rocksdb::Options options = options_for(Database::Access::kRead, *env);
    // A reader that holds all its files is safe from the writer's deleting them.
    if (std::ssize(list_folder(folder)) <= options.max_open_files) options.max_open_files = -1;
    std::unique_ptr<rocksdb::DB> db;
    const auto status = rocksdb::DB::OpenAsSecondary(options, folder, folder, &db);
    if (manifest_state(folder) != before) continue;
    check(status);
    return {db.release(), [env](rocksdb::DB* closing) { delete closing; }};
  }
  throw Error(ErrorCode::kBusy, std::format("{} changes too fast to be opened: try again", folder.string()));
}

Shared open_for_writing(const Path& folder, Database::Access access) {
  const auto env = std::make_shared<PrivateEnv>();
  std::unique_ptr<rocksdb::DB> db;
  check(rocksdb::DB::Open(options_for(access, *env), folder, &db));
  return {db.release(), [env](rocksdb::DB* closing) {
            // Leave readers no log to replay. The log is synced, so a failure here loses nothing.
            rocksdb::WaitForCompactOptions options;
            options.flush = true;
            closing->WaitForCompact(options).PermitUncheckedError();
            delete closing;
          }};
}

}  // namespace

Database::Database(const Path& folder, Access access)
    : folder_(folder),
      access_(access),
      db_(access == Access::kRead ? open_beside_writer(folder) : open_for_writing(folder, access)) {}

std::unique_ptr<View> Database::view() const { return std::make_unique<SnapshotView>(db_, access_ != Access::kRead); }

std::unique_ptr<Transaction> Database::transaction() const { return std::make_unique<IndexedBatch>(db_); }

std::unique_ptr<Sink> Database::bulk_load() const {
  return std::make_unique<BulkLoad>(db_, folder_.parent_path() / "loading");
}

void Database::purge() const {
  rocksdb::CompactRangeOptions options;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  check(db_->Flush({}));
  check(db_->CompactRange(options, nullptr, nullptr));
}

}  // namespace whyvec::storage
