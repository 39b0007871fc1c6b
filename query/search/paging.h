#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "query/sameness.h"
#include "query/search/ranking.h"
#include "whyvec/options.h"

namespace whyvec::query {

// Chooses a page of hits from a ranking, by the options k, offset, min_score, distinct and diverse. The arguments must
// outlive it.
class Paging {
 public:
  // Throws kInvalidArgument if those options are out of range.
  Paging(const index::Snapshot& snapshot, const index::VectorIndex& index, const SearchOptions& options);

  // rank(n) returns the best n rows, best first, or all if there are fewer. The rows of `excluded` are never hits, and
  // neither are those that count as the same.
  using Rank = std::function<std::vector<Scored>(std::size_t n)>;
  std::vector<Scored> page(const Rank& rank, std::vector<index::Row> excluded) const;

  // Whether the page is the top of a single ranking, without the duplicates that keep() drops.
  bool is_first_page() const { return options_.offset == 0 && options_.diverse == 0; }

  // The number of rows to rank at first, for this many hits.
  std::size_t rows_for(std::size_t hits) const { return sameness_.has_values() ? 3 * hits : hits; }

  // Drops duplicates and low scores from the `ranked` best rows, and keeps `count`. `taken` are sorted rows that count
  // as earlier hits. Returns false if more rows are needed.
  bool keep(std::vector<Scored>& rows, std::size_t ranked, std::size_t count,
            std::span<const index::Row> taken = {}) const;

 private:
  std::vector<Scored> next(const Rank& rank, std::size_t count, std::span<const index::Row> taken) const;
  void append_diverse(std::vector<Scored> pool, std::size_t end, std::vector<Scored>& hits) const;

  const SearchOptions& options_;
  Sameness sameness_;
};

// Throws kInvalidArgument past kMaxK.
void check_k(std::size_t k);

}  // namespace whyvec::query
