#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "index/snapshot.h"
#include "query/explain/directed_query.h"
#include "query/explain/reasons.h"
#include "query/filter/selection.h"
#include "query/sameness.h"
#include "query/search/planner.h"
#include "query/search/steering.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec::query {

// A search's options, checked and resolved once for any number of queries. The arguments must outlive it.
class Search {
 public:
  Search(const index::Snapshot& snapshot, const index::VectorIndex& index, const SearchOptions& options,
         const MeanOf& mean_of = {});
  Search(const index::Snapshot& snapshot, const SearchOptions& options, const MeanOf& mean_of = {})
      : Search(snapshot, snapshot, options, mean_of) {}

  // Call it before a batch of this many queries, without filters of their own.
  void prepare_for(std::size_t queries, const compute::Job& job);

  // In a search by id, `self` is the query's row, which is excluded from the hits.
  SearchResult run(std::span<const float> query, std::optional<index::Row> self = std::nullopt) const;

  // `filters` is empty, or has an extra filter for each query. `first` is the first query's number in error messages.
  std::vector<SearchResult> run(compute::MatrixView queries, std::span<const std::string> filters, std::size_t first,
                                const compute::Job& job) const;

  // The query as it is scored: steered, and less the ignored concepts. It is not copyable, as it views its own arrays.
  class Query {
   public:
    Query(const Search& search, std::span<const float> vector, std::optional<index::Row> self);
    Query(const Query&) = delete;
    Query& operator=(const Query&) = delete;

    std::span<const float> vector() const { return vector_; }
    const Subject& subject() const;                                             // Encodes the query on first use.
    const std::optional<DirectedQuery>& directed() const { return directed_; }  // If set, it gives the reasons.

   private:
    const Search& search_;
    std::optional<index::Row> self_;
    std::vector<float> steered_;
    std::span<const float> vector_;
    std::optional<DirectedQuery> directed_;
    mutable compute::SparseVector code_;
    mutable std::optional<Subject> subject_;
  };

  const Selection& selection() const { return selection_; }

  // Drops `self` and duplicates from the `wanted` best rows, and keeps k. Returns false if more rows are needed.
  bool deduplicate(std::vector<Scored>& rows, std::size_t wanted, std::optional<index::Row> self) const;

  std::vector<Hit> hits_of(std::span<const Scored> rows) const;  // Without reasons.

 private:
  bool ignores() const { return !snapshot_.spaces.ignored.empty() && &index_ == &snapshot_; }
  bool steers() const { return !steering_.empty(); }
  Request request(std::size_t k) const { return {k, options_.exact ? 1 : options_.recall}; }
  std::size_t first_wanted() const { return options_.distinct.empty() ? options_.k : 3 * options_.k; }
  Selection select(std::string_view filter, std::size_t query) const;

  SearchResult run(const Selection& selection, std::span<const float> query, std::optional<index::Row> self) const;
  void run_on_gpu(compute::MatrixView queries, std::span<const std::string> filters, std::size_t first,
                  const compute::Job& job, std::span<SearchResult> results) const;

  std::vector<Hit> explained_hits(std::span<const Scored> rows, const Query& query) const;

  const index::Snapshot& snapshot_;
  const index::VectorIndex& index_;
  const SearchOptions& options_;
  Filter filter_;
  Selection selection_;
  Sameness sameness_;
  Steering steering_;
};

// Throws kInvalidArgument past kMaxK.
void check_k(std::size_t k);

}  // namespace whyvec::query
