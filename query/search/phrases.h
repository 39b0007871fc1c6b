// Resolves the words of a search, which may be among the store's phrases or not.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "index/snapshot.h"
#include "whyvec/options.h"

namespace whyvec::query {

// As SpaceCatalog::resolve(), but any words may follow "phrase:" if the options can embed them.
index::NamedConcepts resolve_steering(const index::Snapshot& snapshot, const std::string& name,
                                      const SearchOptions& options);

// Makes a query of an embedding and SearchOptions::change. The snapshot must outlive it.
class Composition {
 public:
  Composition(const index::Snapshot& snapshot, const SearchOptions& options);

  // The result is centred: it is a direction from the items' mean, except under l2, where that mean is added back.
  std::vector<float> operator()(std::span<const float> embedding) const;

 private:
  const index::Snapshot& snapshot_;
  std::vector<float> words_;  // Their direction, times their weight.
};

}  // namespace whyvec::query
