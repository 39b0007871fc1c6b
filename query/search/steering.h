#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "index/snapshot.h"
#include "query/search/phrases.h"
#include "whyvec/options.h"

namespace whyvec::query {

// A concept's mean activation, which is the unit of its boosts.
using MeanOf = std::function<float(const index::ConceptSpace& space, compute::ConceptNumber k)>;

// A search's change by words, its boosts and its removals. The snapshot must outlive it.
class Steering {
 public:
  // Without `mean_of`, the means are those of the snapshot's items.
  Steering(const index::Snapshot& snapshot, const SearchOptions& options, const MeanOf& mean_of);

  bool empty() const { return by_space_.empty() && !composition_; }
  std::vector<float> operator()(std::span<const float> query) const;

 private:
  struct Moves {
    std::shared_ptr<const index::ConceptSpace> space;
    compute::SparseVector boosts;  // In the dictionary's input space, and in no order.
    std::vector<compute::ConceptNumber> removals;
  };

  Moves& moves_in(const std::shared_ptr<const index::ConceptSpace>& space);

  const index::Snapshot& snapshot_;
  std::optional<Composition> composition_;
  std::vector<Moves> by_space_;
};

}  // namespace whyvec::query
