// Names concepts after the phrases that fit their strongest items.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "compute/job.h"
#include "compute/matrix.h"
#include "index/snapshot.h"

namespace whyvec::indexing {

// A phrase that may enter the lexicon.
struct Proposal {
  storage::Phrases::Phrase phrase;
  std::vector<float> direction;      // At unit length.
  std::vector<std::uint16_t> items;  // Those of the sample that have it, in ascending order.
  bool must_stay = false;
};

struct ItemSample {
  std::span<const index::Row> rows;
  compute::MatrixView embeddings;  // Centred, and divided by their spread.
};

// Returns names for concepts that have none. The candidates in `record` are positions among `proposals`.
std::vector<ConceptName> automatic_names(const index::Snapshot& snapshot, ItemSample sample,
                                         std::span<const Proposal> proposals, const storage::Phrases& record,
                                         const compute::Job& job);

}  // namespace whyvec::indexing
