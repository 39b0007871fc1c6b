#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "index/snapshot.h"
#include "query/planner.h"
#include "query/sameness.h"
#include "query/selection.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::query {

// A search's options, checked and resolved once for any number of queries. Both arguments must outlive it.
class Search {
 public:
  Search(const index::Snapshot& snapshot, const SearchOptions& options);

  void prepare_for(std::size_t queries, const compute::Job& job) { selection_.prepare_for(queries, job); }

  // `self` is the stored item that the query is, which is left out.
  SearchResult run(std::span<const float> query, std::optional<index::Row> self = std::nullopt) const;
  std::vector<SearchResult> run(compute::MatrixView queries, const compute::Job& job) const;

 private:
  bool steers() const { return boosts_.size() > 0 || !removals_.empty(); }
  Request request(std::size_t k) const { return {k, options_.exact ? 1 : options_.recall}; }
  std::vector<float> steer(std::span<const float> query) const;
  std::vector<Scored> find(std::span<const float> query, std::optional<index::Row> self, Plan& plan) const;

  // `same` is a stored item that equals the query, and so has its code.
  std::vector<Hit> hits_of(std::span<const Scored> rows, std::span<const float> query,
                           std::optional<index::Row> same) const;

  const index::Snapshot& snapshot_;
  const SearchOptions& options_;
  Selection selection_;
  Sameness sameness_;
  compute::SparseVector boosts_;  // In the dictionary's input space, and in no order.
  std::vector<compute::ConceptNumber> removals_;
};

Listing list(const index::Snapshot& snapshot, const ListOptions& options);

// Throws kInvalidArgument past kMaxK.
void check_k(std::size_t k);

}  // namespace whyvec::query
