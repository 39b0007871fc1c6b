// The calls of Store that work on a path.

#include <algorithm>
#include <format>
#include <utility>

#include "engine/build/build.h"
#include "engine/contents.h"
#include "engine/verification.h"
#include "engine/writer.h"
#include "index/documents.h"
#include "index/segments.h"
#include "whyvec/store.h"

namespace whyvec {
namespace {

using engine::SharedSnapshot;
using storage::Database;
using storage::StoreFolder;

Info rebuild_from_itself(const StoreFolder& folder, const SharedSnapshot& snapshot, const BuildOptions& options,
                         bool retrain) {
  const auto items = engine::items_of(snapshot);
  return engine::build(folder, {.items = *items,
                                .options = options,
                                .dimensions = snapshot->manifest.dimensions,
                                .like = snapshot,
                                .own_items = true,
                                .keep_dictionary = !retrain,
                                .replaced = retrain ? snapshot : nullptr});
}

// Removes the items whose vectors are damaged, with all passages of their documents, and returns the documents' ids.
std::vector<std::string> drop_unreadable(index::Snapshot& snapshot) {
  std::vector<index::Row> rows;
  for (index::Row row = 0; row < snapshot.rows(); ++row) {
    try {
      if (snapshot.is_live(row)) snapshot.vector(row);
    } catch (const index::Damage&) {
      rows.push_back(row);
    }
  }
  // Salvage would erase those items' fields too, which is worse than keeping the store until a backup is found.
  if (2 * rows.size() > snapshot.items()) throw Error(ErrorCode::kCorruption, "most vectors are damaged");
  const index::Documents documents(snapshot);
  std::vector<std::string> ids;
  for (const index::Row row : documents.firsts(rows)) ids.emplace_back(snapshot.id(row));
  std::ranges::sort(ids);
  std::vector<storage::SequenceNumber> sequences;
  for (const index::Row row : documents.with_passages(rows)) sequences.push_back(snapshot.sequence(row));
  index::mark_removed(snapshot, sequences);
  return ids;
}

RepairResult salvage_store(const StoreFolder& folder, int threads, const Progress& progress) {
  const storage::FileLock claim = folder.claim_writing();
  const storage::Generation generation = folder.current();
  const std::uint64_t acknowledged = generation.acknowledged().value_or(0);
  SharedSnapshot snapshot;
  std::vector<std::string> lost;
  try {
    const auto view = Database(generation.records(), Database::Access::kSalvage).view();
    index::Snapshot readable = engine::load_records(generation, *view, nullptr);
    readable.is_salvage = true;
    engine::load_index(readable, *view, nullptr, compute::Job(threads));
    lost = drop_unreadable(readable);
    snapshot = std::make_shared<index::Snapshot>(std::move(readable));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorruption) throw;
    throw Error(ErrorCode::kCorruption,
                std::format("{} is damaged beyond salvage: restore a backup", folder.path().string()));
  }
  const BuildOptions options{.training = {.skip_naming = true},
                             .neighbour_pairs = engine::pairs_of(*snapshot, false),
                             .overwrite = true,
                             .threads = threads,
                             .progress = progress};
  rebuild_from_itself(folder, snapshot, options, false);
  return {.rebuilt = true,
          .writes_lost = acknowledged - std::min(acknowledged, snapshot->manifest.writes),
          .items_lost = std::move(lost)};
}

}  // namespace

Info Store::retrain(const std::filesystem::path& path, const TrainingOptions& options, int threads,
                    const Progress& progress, Device device) {
  const StoreFolder folder(path);
  const SharedSnapshot snapshot =
      engine::read_store(folder, compute::Job(threads), nullptr, engine::IndexFrom::kCheckedFilesOrRecords).snapshot;
  if (snapshot->items() == 0 && !options.dictionary) {
    throw Error(ErrorCode::kInvalidArgument, "the store has no items to train on: add some first");
  }
  return rebuild_from_itself(
      folder, snapshot,
      {.training = options, .overwrite = true, .threads = threads, .device = device, .progress = progress}, true);
}

void Store::backup(const std::filesystem::path& path, const std::filesystem::path& copy, int threads,
                   const Progress& progress) {
  const compute::Job job(threads, progress);
  const engine::Reading source = engine::read_store(StoreFolder(path), job, nullptr, engine::IndexFrom::kNowhere);
  const StoreFolder target(copy);
  if (target.is_store()) {
    throw Error(ErrorCode::kAlreadyExists,
                std::format("{} is a store already: choose another path", target.path().string()));
  }
  const storage::Staging staging(target, false, StoreFolder(path).path());
  try {
    const storage::Generation generation = staging.folder().new_generation();
    staging.folder().set_current(generation);
    {
      const auto sink = Database(generation.records(), Database::Access::kCreate).bulk_load();
      std::uint64_t copied = 0;
      storage::copy_records(*source.view, *sink, [&] {
        if (++copied % 65536 == 0) job.report("copying", copied, 0);
      });
      sink->flush();
    }
    {
      engine::Published published;
      const engine::Writer indexing(staging.folder(), published, job, progress);  // Builds the missing index.
    }
    storage::copy_uploads(path, staging.folder().path());
    staging.publish();
  } catch (...) {
    staging.abandon();
    throw;
  }
}

std::vector<std::string> Store::verify(const std::filesystem::path& path, const Progress& progress) {
  engine::Findings findings = engine::verify(StoreFolder(path), compute::Job(1, progress));
  return findings.in_records.empty() ? std::move(findings.in_index) : std::move(findings.in_records);
}

RepairResult Store::repair(const std::filesystem::path& path, bool salvage, int threads, const Progress& progress) {
  const StoreFolder folder(path);
  const engine::Findings findings = engine::verify(folder, compute::Job(threads, progress));
  if (!findings.in_records.empty()) {
    if (!salvage) throw Error(ErrorCode::kCorruption, findings.in_records[0]);
    return salvage_store(folder, threads, progress);
  }
  if (findings.in_index.empty() && !findings.outdated) return {};
  engine::Published published;
  engine::Writer writer(folder, published, compute::Job(threads), progress);
  if (!engine::verify(folder, compute::Job(threads, progress)).in_index.empty()) writer.rebuild_index(progress);
  return {.rebuilt = true};
}

}  // namespace whyvec
