#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/background_merge.h"
#include "engine/changes.h"
#include "engine/external_spaces.h"
#include "engine/loading.h"
#include "engine/write_queue.h"
#include "storage/database.h"
#include "storage/folder.h"
#include "whyvec/batch.h"
#include "whyvec/results.h"

namespace whyvec::engine {

// A store's only writer. It is thread-safe: calls are serialised. Each commit publishes a new snapshot.
class Writer {
 public:
  // Rebuilds missing or damaged index files, now and whenever a write finds one. Throws kBusy if the store already has
  // a writer. `published` must outlive this. Writes use the job's threads and device; merges use the CPU.
  Writer(storage::StoreFolder folder, Published& published, const compute::Job& job, const Progress& progress = {});
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  // `text_field` is the field that the batch's vectors were computed from, if any.
  WriteResult write(const Batch& batch, const Progress& progress, const std::string& text_field = {});

  // Applies the renamings that `choose` returns for the latest snapshot.
  void rename(const std::function<std::vector<ConceptName>(const index::Snapshot&)>& choose);

  // Replaces the user-defined concepts with those that `choose` returns.
  void redefine(const std::function<std::vector<OwnConcept>(const index::Snapshot&)>& choose);

  // Calls change(snapshot, sink) with a copy of the latest snapshot, and commits what it does to the concepts.
  void change_concepts(const std::function<void(index::Snapshot&, storage::Sink&)>& change);

  void set_phrase_encoder(PhraseEncoder encoder);

  void give(const ExternalChange& change, const Progress& progress);

  // Stores the serialised model, and reindexes all items.
  void set_geo_model(std::string_view record, const Progress& progress);

  // Records the embedding model. A model or text field that is already recorded is kept.
  void remember(const ModelRecord& model);

  void change_background(const std::function<void(storage::Background&)>& change);

  // Copies the counter for generated ids from another store's manifest.
  void continue_numbering(const storage::Manifest& manifest);

  // Switches to the store's current generation. Returns whether it had changed.
  bool refresh();

  void settle();
  CompactionResult compact(const Progress& progress);
  void rebuild_index(const Progress& progress);

  // As Health::merge_failure. It never waits for a write.
  std::string merge_failure() const { return *merge_failure_.load(); }

 private:
  // Runs `work` on an open database, holding the write lock (turn_) and the generation lock.
  void in_turn(const std::function<void()>& work);

  // The calls below need the write lock.
  void open(const Progress& progress);
  void reindex(index::Snapshot snapshot, const Progress& progress);
  void apply_changes(const Changes& changes, index::Snapshot& next, storage::Transaction& transaction,
                     std::uint64_t file, const Progress& progress);
  void write_together(std::span<WriteQueue::Write* const> writes, const Progress& progress);
  void name_again(index::Snapshot& next, storage::Sink& sink, const Progress& progress);
  void commit(storage::Transaction& transaction, index::Snapshot next);
  void start_merge_if_due(int threads = 1);
  void install_merge();
  void commit_merge(index::Snapshot next);
  void try_to_install_merge() noexcept;
  void cancel_merge();
  void set_merge_failure(const std::string& message);

  storage::StoreFolder folder_;
  storage::FileLock claim_;
  Published& published_;
  compute::Job job_;

  WriteQueue queue_;
  std::mutex turn_;
  std::unique_ptr<storage::Database> database_;
  PhraseEncoder phrase_encoder_;
  bool must_reopen_ = false;  // RocksDB may refuse all writes after an I/O error, and only the log shows whether a
                              // commit took effect.
  std::uint64_t next_file_ = 0;
  bool merging_ = false;  // merge_ has not been installed.
  std::chrono::steady_clock::time_point no_merge_before_;
  std::atomic<std::shared_ptr<const std::string>> merge_failure_{std::make_shared<std::string>()};
  std::unique_ptr<BackgroundMerge> merge_;
};

}  // namespace whyvec::engine
