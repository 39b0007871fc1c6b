#include "engine/applying.h"

#include <algorithm>
#include <format>
#include <vector>

#include "index/segments.h"
#include "indexing/calibration.h"
#include "indexing/derivation.h"
#include "indexing/merging.h"
#include "whyvec/limits.h"

namespace whyvec::engine {
namespace {

using index::Snapshot;
using storage::Serial;

void put_removals(const Changes& changes, Snapshot& snapshot, storage::Transaction& transaction) {
  Serial& next = snapshot.settings.next_serial;
  for (const Serial item : changes.removed_items) {
    storage::erase_item(transaction, item, snapshot.spaces.empty() ? 0 : 1);
    storage::put_removal(transaction, next++, item);
  }
  for (const Serial pair : changes.erased_pairs) storage::erase_pair(transaction, pair);
  for (const Serial pair : changes.removed_pairs) storage::put_removal(transaction, next++, pair);
}

void track_drift(Snapshot& snapshot, storage::Range fresh) {
  constexpr std::uint64_t kWindow = 10'000;
  storage::Settings& settings = snapshot.settings;
  for (Serial serial = fresh.first; serial < fresh.end; ++serial) {
    const auto [embedding, code] = snapshot.encoded(snapshot.find(serial).value_or(0));
    const double error = snapshot.sae().autoencoder().squared_error(embedding, code);
    settings.new_error += (error - settings.new_error) / static_cast<double>(std::min(++settings.new_items, kWindow));
  }
}

}  // namespace

bool needs_new_cells(const Changes& changes, const Snapshot& snapshot) {
  return changes.fresh.size() > std::max<std::size_t>(200, snapshot.segments[0].rows->size());
}

void apply(const Changes& changes, Snapshot& snapshot, storage::Transaction& transaction, std::uint64_t file,
           const compute::Job& job) {
  storage::Settings& settings = snapshot.settings;
  settings.items += changes.updated.size() + changes.fresh.size() - changes.removed_items.size();
  if (settings.items > kMaxItems)
    throw Error(ErrorCode::kInvalidInput, std::format("a store holds at most {} items", kMaxItems));
  put_removals(changes, snapshot, transaction);
  const Serial first = settings.next_serial;
  for (const auto* items : {&changes.updated, &changes.fresh}) {
    for (const auto& [record, vector] : *items) storage::put_item(transaction, settings.next_serial++, record, vector);
  }
  const storage::Range fresh{first + changes.updated.size(), settings.next_serial};

  if (file != 0) snapshot.segments.clear();
  index::add_rows(snapshot, transaction, settings.next_serial, file, job);
  if (!snapshot.spaces.empty()) indexing::put_codes(snapshot, first, transaction, job);
  index::add_codes(snapshot, transaction, job);
  if (!snapshot.spaces.empty()) track_drift(snapshot, fresh);
  if (file != 0) indexing::calibrate(snapshot, job);

  std::vector<indexing::GivenPair> given;
  given.reserve(changes.pairs.size());
  for (const auto& [key, pair] : changes.pairs) {
    given.push_back({snapshot.require(pair.ids.first), snapshot.require(pair.ids.second), pair.own});
  }
  indexing::put_pairs(snapshot, given, fresh.first, transaction, job);
  index::add_pairs(snapshot, transaction, settings.next_serial, job);
  if (file == 0) indexing::merge_in_memory(snapshot, transaction, job);
}

}  // namespace whyvec::engine
