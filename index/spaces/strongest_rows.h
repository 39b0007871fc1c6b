#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <utility>
#include <vector>

#include "index/spaces/concept_space.h"

namespace whyvec::index {

// The rows with the largest activations of each concept, found on first use. Safe to share between threads.
class StrongestRows {
 public:
  static constexpr std::size_t kRows = 3;

  explicit StrongestRows(std::size_t concepts) : entries_(concepts) {}

  // Strongest first, and padded with kNoRow. Every call must pass the same index and space.
  std::array<Row, kRows> of(const VectorIndex& index, const ConceptSpace& space, compute::ConceptNumber k) const {
    Entry& entry = entries_[k];
    if (!entry.known) {  // Threads that race here store the same rows.
      std::array<std::pair<float, Row>, kRows> best;
      best.fill({0, kNoRow});
      space.for_each_member(index, k, [&](Row row, float activation) {
        if (activation <= best.back().first) return;
        best.back() = {activation, row};
        std::ranges::sort(best, std::greater{});
      });
      for (std::size_t i = 0; i < kRows; ++i) entry.rows[i] = best[i].second;
      entry.known = true;
    }
    return {entry.rows[0], entry.rows[1], entry.rows[2]};
  }

 private:
  struct Entry {
    std::array<std::atomic<Row>, kRows> rows;
    std::atomic<bool> known;
  };

  mutable std::vector<Entry> entries_;
};

}  // namespace whyvec::index
