// The kinds of synthetic query that calibration uses in place of real ones.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "index/snapshot.h"
#include "query/filter/selection.h"

namespace whyvec::indexing {

enum class Workload : std::uint8_t {
  // Without a filter:
  kItem,       // A stored item.
  kHeldOut,    // An item whose close relatives are hidden, like a query from outside the collection.
  kBlend,      // A mixture of two items, as a query on two topics is.
  kSteered,    // An item less its strongest concepts, or with one of another item's boosted.
  kDisplaced,  // A held-out item that has moved in a random direction, like a query on a topic that the store lacks.
  kForeign,    // One that has moved so far that little of it is left, like a query of another modality.
  kInward,     // One that has moved close to the mean of all items, like a vague query.
  // A held-out item under a filter:
  kOwnConcept,        // One of its concepts.
  kOtherConcept,      // Another item's concept, as often as items have it.
  kCommonConcept,     // Another item's commonest concept.
  kStrongConcept,     // Another item's strongest concept, above half that activation.
  kTwoConcepts,       // Two concepts of another item.
  kWithoutStrongest,  // None of its three strongest concepts.
  kWithoutCommon,     // Not the commonest of those three.
  kOtherValue,        // Another item's value of a metadata field.
  kWithoutValue,      // Not the commonest of its own values, such as its category.
  kOtherArea,         // Around another item, from 1 to 4,000 km. Nothing passes where that has no location.
  kLaterIds,          // The ids from another item's on: any share of the items, whatever the query.
  kAnyId,             // All pass.
  // Under one of those filters:
  kFilteredDisplaced,
  kFilteredForeign,
  kFilteredInward,
};

// Whether the workload moves its item to make the query. Such workloads are not repeated for sample queries.
bool moves_query(Workload workload);

bool is_out_of_distribution(Workload workload);

struct CalibrationQuery {
  std::vector<float> query;
  query::Selection selection;
};

// A stored item to make queries from.
struct SourceItem {
  index::Row row = 0;
  // The item, those that are much nearer to it than the rest, and those written around it. Collections hold groups of
  // related items (patches of a photo, passages of a page), which a real query would not have in the store.
  std::vector<index::Row> relatives;
};

// Chooses items at random. The snapshot must have items and a dictionary, and no dead rows.
std::vector<SourceItem> source_items(const index::Snapshot& snapshot, std::size_t count, std::uint64_t seed,
                                     const compute::Job& job);

CalibrationQuery make_calibration_query(const index::Snapshot& snapshot, const SourceItem& item, Workload workload,
                                        std::uint64_t seed);

// Applies the workload's filter to a query of `index` that is not a stored item. No rows are hidden.
CalibrationQuery make_calibration_query(const index::Snapshot& snapshot, const index::VectorIndex& index,
                                        Workload workload, std::uint64_t seed, std::span<const float> query);

}  // namespace whyvec::indexing
