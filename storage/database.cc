#include "storage/database.h"

#include <rocksdb/convenience.h>
#include <rocksdb/db.h>
#include <rocksdb/env.h>
#include <rocksdb/flush_block_policy.h>
#include <rocksdb/listener.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>
#include <rocksdb/utilities/write_batch_with_index.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <cstdarg>
#include <format>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "storage/connection.h"
#include "storage/log_check.h"
#include "whyvec/error.h"

namespace whyvec::storage {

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

namespace {

using Shared = std::shared_ptr<const Connection>;

constexpr std::string_view kPacksFamily = "packs";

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

  rocksdb::Status DeleteFile(const std::string& name) override {
    return keeps_tables && name.ends_with(".sst") ? rocksdb::Status() : EnvWrapper::DeleteFile(name);
  }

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

// Also ends a block where the kind of key changes. Else a scan of a few recent records may read a whole dictionary.
class BlocksByKind final : public rocksdb::FlushBlockPolicyFactory {
 public:
  const char* Name() const override { return "FlushBlockBySizePolicyFactory"; }  // Other programs then know the name.

  rocksdb::FlushBlockPolicy* NewFlushBlockPolicy(const rocksdb::BlockBasedTableOptions& options,
                                                 const rocksdb::BlockBuilder& /*block*/) const override {
    return new Policy(options.block_size);
  }

 private:
  class Policy final : public rocksdb::FlushBlockPolicy {
   public:
    explicit Policy(std::size_t most) : most_(most) {}

    bool Update(const rocksdb::Slice& key, const rocksdb::Slice& value) override {
      const bool ends = size_ > 0 && (size_ >= most_ || key[0] != kind_);
      size_ = (ends ? 0 : size_) + key.size() + value.size();
      kind_ = key[0];
      return ends;
    }

   private:
    std::size_t most_;
    std::size_t size_ = 0;
    char kind_ = 0;
  };
};

rocksdb::Options options_for(Database::Access access, rocksdb::Env& env) {
  rocksdb::Options options;
  options.env = &env;
  options.create_if_missing = access == Database::Access::kCreate;
  options.create_missing_column_families = access != Database::Access::kRead;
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
  table.flush_block_policy_factory = std::make_shared<BlocksByKind>();
  table.no_block_cache = true;
  table.format_version = 6;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

std::vector<rocksdb::ColumnFamilyDescriptor> families_for(const rocksdb::Options& options) {
  rocksdb::ColumnFamilyOptions packs = options;
  packs.disable_auto_compactions = true;
  auto table = *options.table_factory->GetOptions<rocksdb::BlockBasedTableOptions>();
  table.block_size = 1;
  packs.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return {{rocksdb::kDefaultColumnFamilyName, options}, {std::string(kPacksFamily), packs}};
}

void keep_handles(Connection& connection, std::span<rocksdb::ColumnFamilyHandle* const> handles) {
  if (!handles.empty()) connection.db->DestroyColumnFamilyHandle(handles[0]).PermitUncheckedError();
  if (handles.size() > 1) connection.packs.reset(handles[1]);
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
  SnapshotView(Shared connection, bool changes)
      : connection_(std::move(connection)), snapshot_(changes ? connection_->db->GetSnapshot() : nullptr) {}
  SnapshotView(const SnapshotView&) = delete;
  SnapshotView& operator=(const SnapshotView&) = delete;
  ~SnapshotView() override { connection_->db->ReleaseSnapshot(snapshot_); }

  void scan(std::string_view first, std::string_view end, const Visit& visit) const override {
    scan_with(*connection_->db, snapshot_, first, end, visit, unwrapped);
  }
  const Connection* connection() const override { return connection_.get(); }

 private:
  Shared connection_;
  const rocksdb::Snapshot* snapshot_;
};

class BatchView final : public View {
 public:
  explicit BatchView(rocksdb::WriteBatchWithIndex& batch) : batch_(batch) {}

  void scan(std::string_view first, std::string_view end, const Visit& visit) const override {
    const std::unique_ptr<rocksdb::WBWIIterator> cursor(batch_.NewIterator());
    for (cursor->Seek(first); cursor->Valid(); cursor->Next()) {
      const rocksdb::WriteEntry entry = cursor->Entry();
      if (!end.empty() && entry.key.ToStringView() >= end) return;
      if (entry.type == rocksdb::kPutRecord) visit(entry.key.ToStringView(), entry.value.ToStringView());
    }
  }

 private:
  rocksdb::WriteBatchWithIndex& batch_;
};

class IndexedBatch final : public Transaction {
 public:
  explicit IndexedBatch(Shared connection)
      : connection_(std::move(connection)), batch_(rocksdb::BytewiseComparator(), 0, true) {}

  void scan(std::string_view first, std::string_view end, const Visit& visit) const override {
    rocksdb::DB& db = *connection_->db;
    scan_with(db, nullptr, first, end, visit, [&](rocksdb::Iterator* base, const rocksdb::ReadOptions& options) {
      return batch_.NewIteratorWithBase(db.DefaultColumnFamily(), base, &options);
    });
  }
  const Connection* connection() const override { return connection_.get(); }
  const View& own() const override { return own_; }

  void put(std::string_view key, std::string_view value) override { check(batch_.Put(key, value)); }
  void erase(std::string_view key) override { check(batch_.Delete(key)); }
  void flush() override {}

  void commit() override {
    rocksdb::WriteOptions options;
    options.sync = true;
    check(connection_->db->Write(options, batch_.GetWriteBatch()));
  }

 private:
  Shared connection_;
  mutable rocksdb::WriteBatchWithIndex batch_;
  BatchView own_{batch_};
};

class BulkLoad final : public Sink {
 public:
  explicit BulkLoad(Shared connection)
      : connection_(std::move(connection)),
        db_(connection_->db.get()),
        folder_(connection_->folder.parent_path() / "loading") {
    discard(folder_);
    make_folder(folder_);
  }
  BulkLoad(const BulkLoad&) = delete;
  BulkLoad& operator=(const BulkLoad&) = delete;
  ~BulkLoad() override { discard(folder_); }

  void scan(std::string_view first, std::string_view end, const Visit& visit) const override {
    scan_with(*db_, nullptr, first, end, visit, unwrapped);
  }
  const Connection* connection() const override { return connection_.get(); }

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
  Shared connection_;
  rocksdb::DB* db_;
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
    const auto connection = std::make_shared<Connection>(folder, std::make_unique<PrivateEnv>());
    rocksdb::Options options = options_for(Database::Access::kRead, *connection->env);
    // A reader that holds all its files is safe from the writer's deleting them.
    if (std::ssize(list_folder(folder)) <= options.max_open_files) options.max_open_files = -1;
    std::vector<std::string> names;
    rocksdb::DB::ListColumnFamilies(options, folder, &names).PermitUncheckedError();  // Opening reports it.
    auto families = families_for(options);
    if (!std::ranges::contains(names, kPacksFamily)) families.pop_back();
    std::vector<rocksdb::ColumnFamilyHandle*> handles;
    const auto status = rocksdb::DB::OpenAsSecondary(options, folder, folder, families, &handles, &connection->db);
    if (status.ok()) keep_handles(*connection, handles);
    if (manifest_state(folder) != before) continue;
    check(status);
    return connection;
  }
  throw Error(ErrorCode::kBusy, std::format("{} changes too fast to be opened: try again", folder.string()));
}

Shared open_for_writing(const Path& folder, Database::Access access) {
  auto connection = std::make_unique<Connection>(folder, std::make_unique<PrivateEnv>());
  const rocksdb::Options options = options_for(access, *connection->env);
  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  check(rocksdb::DB::Open(options, folder, families_for(options), &handles, &connection->db));
  keep_handles(*connection, handles);
  return {connection.release(), [](const Connection* closing) {
            // Leave readers no log to replay. The log is synced, so a failure here loses nothing.
            rocksdb::WaitForCompactOptions waiting;
            waiting.flush = true;
            closing->db->WaitForCompact(waiting).PermitUncheckedError();
            delete closing;
          }};
}

Shared open_for_salvage(const Path& folder) {
  const auto connection = std::make_shared<Connection>(folder, std::make_unique<PrivateEnv>());
  check(
      rocksdb::DB::OpenForReadOnly(options_for(Database::Access::kSalvage, *connection->env), folder, &connection->db));
  return connection;
}

Shared open_for(Database::Access access, const Path& folder) {
  if (access == Database::Access::kRead) return open_beside_writer(folder);
  return access == Database::Access::kSalvage ? open_for_salvage(folder) : open_for_writing(folder, access);
}

}  // namespace

Database::Database(const Path& folder, Access access) : access_(access), connection_(open_for(access, folder)) {}

std::unique_ptr<View> Database::view() const {
  return std::make_unique<SnapshotView>(connection_, access_ == Access::kWrite || access_ == Access::kCreate);
}

std::unique_ptr<Transaction> Database::transaction() const { return std::make_unique<IndexedBatch>(connection_); }
std::unique_ptr<Sink> Database::bulk_load() const { return std::make_unique<BulkLoad>(connection_); }

void Database::discard_ranges(std::span<const std::pair<std::string, std::string>> ranges) const {
  rocksdb::DB& db = *connection_->db;
  std::vector<std::array<rocksdb::Slice, 2>> to_compact;
  for (const auto& [first, end] : ranges) {
    const std::array<rocksdb::Slice, 2> bounds = {first, end};
    check(rocksdb::DeleteFilesInRange(&db, db.DefaultColumnFamily(), bounds.data(), &bounds[1], false));
    rocksdb::ReadOptions options;
    options.iterate_upper_bound = &bounds[1];
    const std::unique_ptr<rocksdb::Iterator> cursor(db.NewIterator(options));
    cursor->Seek(first);
    if (!cursor->Valid()) continue;
    check(db.DeleteRange({}, db.DefaultColumnFamily(), first, end));
    to_compact.push_back(bounds);
  }
  for (const auto& [first, end] : to_compact) check(db.CompactRange({}, &first, &end));
}

void Database::purge() const {
  rocksdb::CompactRangeOptions options;
  options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
  check(connection_->db->Flush({}));
  check(connection_->db->CompactRange(options, nullptr, nullptr));
  rocksdb::WaitForCompactOptions waiting;
  waiting.wait_for_purge = true;  // Another thread deletes the replaced files.
  check(connection_->db->WaitForCompact(waiting));
}

}  // namespace whyvec::storage
