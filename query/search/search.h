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
#include "query/keywords/keyword_query.h"
#include "query/search/examples.h"
#include "query/search/field_choice.h"
#include "query/search/paging.h"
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

  // `query` is empty if the options say what to find. In a search by id, `self` is the query's row, which is excluded
  // from the hits.
  SearchResult run(std::span<const float> query, std::optional<index::Row> self = std::nullopt) const;

  // `filters` is empty, or has an extra filter for each query. Likewise, `texts` replace SearchOptions::query_text.
  // `first` is the first query's number in error messages.
  std::vector<SearchResult> run(compute::MatrixView queries, std::span<const std::string> filters, std::size_t first,
                                const compute::Job& job, std::span<const std::string> texts = {}) const;

  // One query, as it is scored. It is not copyable, as it views its own arrays.
  class Query {
   public:
    Query(const Search& search, const Selection& selection, std::span<const float> vector,
          std::optional<index::Row> self, std::string_view text);
    Query(const Query&) = delete;
    Query& operator=(const Query&) = delete;

    // The rows that it is made of, which are never hits.
    std::vector<index::Row> excluded() const;

    // The best n rows, best first. Adds its work to `plan`.
    std::vector<Scored> rank(std::size_t n, Plan& plan) const;

    // The score of a selected row, or nothing if the search cannot return it.
    std::optional<float> score(index::Row row) const;

    // These two give at most `count` reasons.
    void add_reasons_to(Hit& hit, index::Row row, std::size_t count) const;
    QueryExplanation explain(index::Row row, std::size_t count) const;

   private:
    void place_vector();
    const Subject& subject() const;  // Encodes the query on first use.
    float vector_score(index::Row row) const;
    bool has_concepts() const { return !vector_.empty() && !search_.snapshot_.spaces.empty(); }

    const Search& search_;
    const Selection& selection_;
    std::optional<index::Row> self_;
    std::string_view text_;
    std::vector<float> moved_;
    std::span<const float> vector_;          // Steered, and less the ignored concepts. Empty in a keyword search.
    std::optional<DirectedQuery> directed_;  // If set, it gives the reasons.
    mutable compute::SparseVector code_;
    mutable std::optional<Subject> subject_;
    std::optional<KeywordQuery> keywords_;
    double keyword_scale_ = 1;
    std::vector<Scored> matches_;  // Of the keywords, with scaled scores.
  };

  const Selection& selection() const { return selection_; }
  const Paging& paging() const { return paging_; }

  // Makes the hits of these rows. explain(hit, i) is called for each if the options ask for reasons.
  std::vector<Hit> hits_of(std::span<const Scored> rows, const std::function<void(Hit&, std::size_t)>& explain) const;

 private:
  bool ignores() const { return !snapshot_.spaces.ignored.empty() && &index_ == &snapshot_; }
  bool steers() const { return !steering_.empty(); }
  bool is_plain() const {
    return options_.mode == SearchMode::kVector && examples_.empty() && paging_.is_first_page() && !ignores();
  }
  Request request(std::size_t k) const { return {k, options_.exact ? 1 : options_.recall}; }
  void check_mode() const;
  Selection select(std::string_view filter, std::size_t query) const;
  SearchResult run(const Query& query) const;
  void run_on_gpu(compute::MatrixView queries, std::span<const std::string> filters, std::size_t first,
                  const compute::Job& job, std::span<SearchResult> results) const;
  std::vector<Hit> bare_hits(std::span<const Scored> rows) const;
  void finish(Hit& hit, index::Row row) const;
  std::vector<Hit> explained_hits(std::span<const Scored> rows, const Query& query) const;

  const index::Snapshot& snapshot_;
  const index::VectorIndex& index_;
  const SearchOptions& options_;
  Filter filter_;
  Selection selection_;
  Paging paging_;
  FieldChoice field_choice_;
  Examples examples_;
  Steering steering_;
  std::vector<std::string> keyword_fields_;
};

// Throws kInvalidArgument if the options use more than a filter, steering and reasons. `who` cannot serve those.
void require_basic_options(const SearchOptions& options, std::string_view who);

}  // namespace whyvec::query
