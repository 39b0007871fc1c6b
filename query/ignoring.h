// Takes the concepts that a store ignores out of its items and queries.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "concepts/importance.h"
#include "index/snapshot.h"
#include "query/filter/selection.h"
#include "query/search/planner.h"

namespace whyvec::query {

// An embedding and its code, less the ignored concepts. It is a copy only if it had one, and else a view of `item`.
class Stripped {
 public:
  Stripped() = default;
  Stripped(const index::SpaceCatalog& spaces, Metric metric, concepts::Encoded item);
  Stripped(const index::Snapshot& snapshot, index::Row row)
      : Stripped(snapshot.spaces, snapshot.manifest.metric, snapshot.encoded(row)) {}

  concepts::Encoded get() const { return embedding_.empty() ? item_ : concepts::Encoded{embedding_, code_.view()}; }

 private:
  concepts::Encoded item_;
  std::vector<float> embedding_;
  compute::SparseVector code_;
};

// Adds the dictionary's concepts with this name or number to those ignored, or removes them. Returns their numbers.
std::vector<std::uint32_t> set_ignored(index::SpaceCatalog& spaces, std::string_view name, bool ignored);

// Like nearest(), but scores the items without their ignored concepts. `query` must lack them already.
std::vector<Scored> nearest_ignoring(const Selection& selection, std::span<const float> query, const Request& request,
                                     Plan& plan);

}  // namespace whyvec::query
