#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/background_merge.h"
#include "engine/changes.h"
#include "engine/external_spaces.h"
#include "engine/loading.h"
#include "storage/database.h"
#include "storage/folder.h"
#include "whyvec/batch.h"
#include "whyvec/results.h"

namespace whyvec::engine {

// A store's one writer. Threads may share it: their calls take turns. Each commit publishes a new snapshot.
class Writer {
 public:
  // Rebuilds index files that are missing or damaged, now and whenever a write meets one. Throws kBusy if the store
  // has a writer. `published` must outlive this. Writes use the job's threads and device, and merges the CPU.
  Writer(storage::StoreFolder folder, Published& published, const compute::Job& job, const Progress& progress = {});
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer();

  // `text_field` is the field whose text the batch's vectors were made of, if any.
  WriteResult write(const Batch& batch, const Progress& progress, const std::string& text_field = {});

  // Applies the changes of name that `choose` returns for the latest snapshot.
  void rename(const std::function<std::vector<ConceptName>(const index::Snapshot&)>& choose);

  // Likewise replaces the user's own concepts.
  void redefine(const std::function<std::vector<OwnConcept>(const index::Snapshot&)>& choose);

  void give(const ExternalChange& change, const Progress& progress);

  // Takes its bytes, and indexes all items anew.
  void set_geo_model(std::string_view record, const Progress& progress);

  // Keeps whatever the store knows of its model already.
  void remember(const ModelRecord& model);

  void change_background(const std::function<void(storage::Background&)>& change);

  // Numbers items without ids as the store with these manifest would.
  void continue_numbering(const storage::Manifest& manifest);

  // Moves to the store's current generation, and returns whether that was another.
  bool refresh();

  void settle();
  CompactionResult compact(const Progress& progress);
  void rebuild_index(const Progress& progress);

  // As Health::merge_failure. It never waits for a write.
  std::string merge_failure() const { return *merge_failure_.load(); }

 private:
  // Runs `work` with the turn and the generation held, on an open database.
  void in_turn(const std::function<void()>& work);

  // The calls below need the turn.
  void open(const Progress& progress);
  void reindex(index::Snapshot snapshot, const Progress& progress);
  void apply_changes(const Changes& changes, index::Snapshot& next, storage::Transaction& transaction,
                     std::uint64_t file, const Progress& progress);
  void commit(storage::Transaction& transaction, index::Snapshot next);
  void start_merge_if_due();
  void install_merge();
  void commit_merge(index::Snapshot next);
  void try_to_install_merge() noexcept;
  void cancel_merge();
  void set_merge_failure(const std::string& message);

  storage::StoreFolder folder_;
  storage::FileLock claim_;
  Published& published_;
  compute::Job job_;

  std::mutex turn_;
  std::unique_ptr<storage::Database> database_;
  bool must_reopen_ = false;  // A commit failed, and only the log knows whether it took place.
  std::uint64_t next_file_ = 0;
  bool merging_ = false;  // merge_ has not been installed.
  std::chrono::steady_clock::time_point no_merge_before_;
  std::atomic<std::shared_ptr<const std::string>> merge_failure_{std::make_shared<std::string>()};
  std::unique_ptr<BackgroundMerge> merge_;
};

}  // namespace whyvec::engine
