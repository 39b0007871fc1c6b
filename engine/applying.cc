#include "engine/applying.h"

#include <algorithm>
#include <cassert>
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
using storage::SequenceNumber;

void put_tombstones(const Changes& changes, Snapshot& snapshot, storage::Transaction& transaction) {
  SequenceNumber& next = snapshot.manifest.next_sequence;
  for (const SequenceNumber item : changes.removed_items) {
    storage::erase_item(transaction, item);
    storage::put_tombstone(transaction, next++, item);
  }
  for (const SequenceNumber pair : changes.erased_pairs) storage::erase_pair(transaction, pair);
  for (const SequenceNumber pair : changes.removed_pairs) storage::put_tombstone(transaction, next++, pair);
}

void track_drift(Snapshot& snapshot, storage::Range fresh) {
  constexpr std::uint64_t kWindow = 10'000;
  storage::Manifest& manifest = snapshot.manifest;
  for (SequenceNumber sequence = fresh.first; sequence < fresh.end; ++sequence) {
    assert(snapshot.find(sequence));
    const auto [embedding, code] = snapshot.encoded(snapshot.find(sequence).value_or(0));
    const double error = snapshot.sae().autoencoder().squared_error(embedding, code);
    manifest.new_error += (error - manifest.new_error) / static_cast<double>(std::min(++manifest.new_items, kWindow));
  }
}

}  // namespace

bool needs_new_cells(const Changes& changes, const Snapshot& snapshot) {
  return changes.fresh.size() > std::max<std::size_t>(200, snapshot.segments[0].rows->size());
}

void apply(const Changes& changes, Snapshot& snapshot, storage::Transaction& transaction, std::uint64_t file,
           const compute::Job& job) {
  storage::Manifest& manifest = snapshot.manifest;
  assert(changes.removed_items.size() <= manifest.items);
  manifest.items += changes.updated.size() + changes.fresh.size() - changes.removed_items.size();
  if (manifest.items > kMaxItems)
    throw Error(ErrorCode::kInvalidInput, std::format("a store holds at most {} items", kMaxItems));
  put_tombstones(changes, snapshot, transaction);
  const SequenceNumber first = manifest.next_sequence;
  for (const auto* items : {&changes.updated, &changes.fresh}) {
    for (const auto& [record, vector] : *items)
      storage::put_item(transaction, manifest.next_sequence++, record, vector);
  }
  const storage::Range fresh{first + changes.updated.size(), manifest.next_sequence};

  if (file != 0) snapshot.segments.clear();
  const storage::View& records = file != 0 ? transaction : transaction.own();
  index::add_rows(snapshot, records, manifest.next_sequence, file, job);
  if (!snapshot.spaces.empty()) indexing::put_codes(snapshot, first, transaction, job);
  index::add_codes(snapshot, records, job);
  if (!snapshot.spaces.empty()) track_drift(snapshot, fresh);

  std::vector<indexing::GivenPair> given;
  given.reserve(changes.pairs.size());
  for (const auto& [key, pair] : changes.pairs) {
    given.push_back({snapshot.require(pair.ids.first), snapshot.require(pair.ids.second), pair.own});
  }
  const auto add_pairs = [&] {
    indexing::put_pairs(snapshot, given, fresh.first, transaction, job);
    index::add_pairs(snapshot, records, manifest.next_sequence, job);
  };
  if (file != 0) {
    indexing::calibrate(snapshot, job, add_pairs);
  } else {
    add_pairs();
    indexing::merge_in_memory(snapshot, transaction, job);
  }
}

}  // namespace whyvec::engine
