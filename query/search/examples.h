#pragma once

#include <span>
#include <vector>

#include "index/snapshot.h"
#include "whyvec/options.h"

namespace whyvec::query {

// The items of SearchOptions::like and SearchOptions::unlike. The snapshot must outlive it.
class Examples {
 public:
  // Throws kNotFound for an absent id.
  Examples(const index::Snapshot& snapshot, const SearchOptions& options);

  bool empty() const { return rows_.empty(); }
  std::span<const index::Row> rows() const { return rows_; }

  // Returns the mean of the query and the liked items, moved away from the disliked ones. `query` may be empty.
  std::vector<float> operator()(std::span<const float> query) const;

 private:
  const index::Snapshot& snapshot_;
  std::vector<index::Row> rows_;  // The liked ones first.
  std::size_t liked_;
};

}  // namespace whyvec::query
