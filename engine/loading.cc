#include "engine/loading.h"

#include <algorithm>
#include <format>

#include "compute/sorted_vector.h"
#include "index/history.h"
#include "index/segments.h"
#include "indexing/merging.h"

namespace whyvec::engine {
namespace {

using index::Snapshot;

const Snapshot* if_earlier(const Snapshot* known, const Snapshot& now) {
  const bool earlier =
      known != nullptr && known->generation.id == now.generation.id && known->manifest.writes <= now.manifest.writes;
  return earlier ? known : nullptr;
}

// The geographic space is not loaded here but with the index, which holds its codes.
void load_spaces(Snapshot& snapshot, const storage::View& view) {
  const concepts::Space unnamed(std::make_shared<concepts::Autoencoder>(storage::read_dictionary(view, 0)));
  snapshot.spaces.set_sae(unnamed.with_names(storage::read_names(view, 0)));
  if (auto phrases = storage::read_phrases(view))
    snapshot.spaces.lexicon =
        std::make_shared<index::Lexicon>(*std::move(phrases), snapshot.manifest.metric, unnamed.size());
  snapshot.spaces.ignored = storage::read_ignored(view);
  snapshot.set_own_concepts(storage::read_own_concepts(view));
  snapshot.set_given_spaces(storage::read_given_spaces(view));
}

void load_or_make_index(Snapshot& snapshot, const storage::View& view, const Snapshot* known, IndexFrom source,
                        const compute::Job& job) {
  try {
    load_index(snapshot, view, known, job);
    if (source == IndexFrom::kCheckedFilesOrRecords) index::check_files(snapshot, job);
    return;
  } catch (const index::Outdated&) {  // NOLINT(bugprone-empty-catch): see below.
  } catch (const index::Damage&) {
    if (source == IndexFrom::kFiles) throw;
  }
  indexing::index_anew(snapshot, view, 0, job);
}

}  // namespace

Snapshot load_records(const storage::Generation& generation, const storage::View& view, const Snapshot* known) {
  Snapshot snapshot{.generation = generation, .manifest = storage::read_manifest(view)};
  known = if_earlier(known, snapshot);
  if (known != nullptr && known->manifest.names_version == snapshot.manifest.names_version) {
    snapshot.share_concepts(*known);
    return snapshot;
  }
  if (!snapshot.manifest.dictionary.empty()) load_spaces(snapshot, view);
  snapshot.background = std::make_shared<storage::Background>(storage::read_background(view));
  return snapshot;
}

void set_background(Snapshot& snapshot, storage::Background background, storage::Sink& sink) {
  if (background == *snapshot.background) return;
  storage::put_background(sink, background);
  snapshot.background = std::make_shared<storage::Background>(std::move(background));
  ++snapshot.manifest.names_version;
}

void remember_fields(Snapshot& snapshot, storage::Sink& sink) {
  const std::vector<std::uint32_t> digests = index::new_field_digests(snapshot);
  if (digests.empty()) return;
  storage::Background background = *snapshot.background;
  compute::insert_sorted(background.history, digests);
  set_background(snapshot, std::move(background), sink);
}

void load_index(Snapshot& snapshot, const storage::View& view, const Snapshot* known, const compute::Job& job) {
  const auto& listed = snapshot.manifest.segments;
  if (known = if_earlier(known, snapshot); known != nullptr && !known->segments.empty()) {
    const auto differs = std::ranges::mismatch(known->segments, listed, {}, &index::Segment::record).in1;
    snapshot.segments.assign(known->segments.begin(),
                             known->manifest.segments == listed ? known->segments.end() : differs);
    snapshot.share_cells(*known);
  }
  while (!snapshot.is_indexed_in_memory() && snapshot.segments.size() < listed.size())
    index::load_segment(snapshot, listed[snapshot.segments.size()]);
  index::check_files_whole(snapshot);
  if (snapshot.end_sequence() < snapshot.manifest.next_sequence) {
    index::add_segment(snapshot, view, snapshot.manifest.next_sequence, 0, job);
    indexing::merge_in_memory(snapshot, view, job);
  }
  if (snapshot.items() != snapshot.manifest.items) {
    throw index::Damage(snapshot.generation.index(),
                        std::format("holds {} items, not {}", snapshot.items(), snapshot.manifest.items));
  }
}

void check_log(const Snapshot& snapshot, std::optional<std::uint64_t> acknowledged) {
  if (!acknowledged || *acknowledged <= snapshot.manifest.writes) return;
  throw Error(ErrorCode::kCorruption, std::format("the log in {} is damaged, and lacks the last {} of {} writes: "
                                                  "restore a backup, or run `repair` with `salvage`",
                                                  snapshot.generation.records().string(),
                                                  *acknowledged - snapshot.manifest.writes, *acknowledged));
}

Reading read_store(const storage::StoreFolder& folder, const compute::Job& job, const Snapshot* known,
                   IndexFrom source) {
  for (int attempts_left = 20;; --attempts_left) {
    const storage::Generation generation = folder.current();
    std::optional<std::uint64_t> acknowledged;
    try {
      acknowledged = generation.acknowledged();
      auto view = storage::Database(generation.records(), storage::Database::Access::kRead).view();
      Snapshot snapshot = load_records(generation, *view, known);
      check_log(snapshot, acknowledged);
      if (source != IndexFrom::kNowhere) load_or_make_index(snapshot, *view, known, source, job);
      return {std::make_shared<Snapshot>(std::move(snapshot)), std::move(view)};
    } catch (const Error&) {
      // A concurrent merge or rebuild may have deleted files, so retry if the store has changed.
      const bool changed = folder.current().id != generation.id || generation.acknowledged() != acknowledged;
      if (!changed || attempts_left == 0) throw;
    }
  }
}

bool is_stale(const storage::StoreFolder& folder, const Snapshot& snapshot) {
  if (folder.current().id != snapshot.generation.id) return true;
  const auto acknowledged = snapshot.generation.acknowledged();
  return !acknowledged || *acknowledged > snapshot.manifest.writes;
}

}  // namespace whyvec::engine
