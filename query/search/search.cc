#include "query/search/search.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <set>

#include "compute/dense.h"
#include "concepts/batches.h"
#include "query/names.h"
#include "query/search/exact.h"
#include "query/search/gpu_search.h"
#include "query/search/planner.h"
#include "storage/coding.h"
#include "whyvec/limits.h"

namespace whyvec::query {
namespace {

using index::Row;

}  // namespace

void check_k(std::size_t k) {
  if (k > kMaxK) throw Error(ErrorCode::kInvalidArgument, std::format("k is at most {}, not {}", kMaxK, k));
}

Search::Search(const index::Snapshot& snapshot, const index::VectorIndex& index, const SearchOptions& options,
               const MeanOf& mean_of)
    : snapshot_(snapshot),
      index_(index),
      options_(options),
      filter_(parse_filter(options.where)),
      selection_(snapshot, index, filter_),
      sameness_(index,
                options.distinct.empty() ? "" : find_field(snapshot, options.distinct, ErrorCode::kInvalidArgument)),
      steering_(snapshot, options, mean_of) {
  check_k(options.k);
  if (std::isnan(options.recall) || options.recall <= 0 || options.recall > 1) {
    throw Error(ErrorCode::kInvalidArgument,
                std::format("the recall target is above 0 and at most 1, not {}", options.recall));
  }
  if (options.reasons > 0) snapshot.sae();
}

void Search::prepare_for(std::size_t queries, const compute::Job& job) {
  if (job.gpu() == nullptr) selection_.prepare_for(queries, job);
}

Selection Search::select(std::string_view filter, std::size_t query) const {
  try {
    if (!selection_.filtered()) return {snapshot_, index_, parse_filter(filter)};
    return {snapshot_, index_, Filter{.children = {filter_, parse_filter(filter)}}};
  } catch (const Error& error) {
    throw Error(error.code(), std::format("query {}: {}", query, error.what()));
  }
}

bool Search::deduplicate(std::vector<Scored>& rows, std::size_t wanted, std::optional<Row> self) const {
  const bool exhausted = rows.size() < wanted;
  std::set<std::string> seen;
  const auto is_repeat = [&](Row row) {
    auto value = sameness_.value(row);
    return value && !seen.insert(*std::move(value)).second;
  };
  if (self) is_repeat(*self);
  std::erase_if(rows, [&](const Scored& hit) { return hit.row == self || is_repeat(hit.row); });
  rows.resize(std::min(options_.k, rows.size()));
  return rows.size() == options_.k || exhausted;
}

std::vector<Hit> Search::hits_of(std::span<const Scored> rows) const {
  // Taking the records in two passes lets their cache misses overlap.
  std::vector<std::string_view> records(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) __builtin_prefetch((records[i] = index_.record(rows[i].row)).data());
  std::vector<Hit> hits;
  hits.reserve(rows.size());
  for (const auto [row, record] : std::views::zip(rows, records))
    hits.push_back({std::string(storage::decode_id(record)), row.score, storage::decode_metadata(record)});
  return hits;
}

Search::Query::Query(const Search& search, std::span<const float> vector, std::optional<Row> self)
    : search_(search), self_(self), vector_(vector) {
  if (search.steers()) vector_ = steered_ = search.steering_(vector);
  const index::Snapshot& snapshot = search.snapshot_;
  const index::Lexicon* lexicon = &search.index_ == &snapshot ? snapshot.spaces.lexicon.get() : nullptr;
  if (const std::string& change = search.options_.change; !change.empty()) {
    const bool has_mean = snapshot.manifest.metric == Metric::kL2;
    directed_.emplace(snapshot, vector_,
                      has_mean ? snapshot.spaces.lexicon->record().item_mean : std::span<const float>(), change);
  } else if (lexicon != nullptr && lexicon->is_across_gap(vector)) {
    std::vector<float> origin = lexicon->record().model_mean;
    compute::scale(origin, std::sqrt(compute::dot(vector, vector)));
    directed_.emplace(snapshot, vector_, origin, search.options_.query_text);
  } else if (search.ignores()) {
    vector_ = subject().encoded().embedding;
  }
}

const Subject& Search::Query::subject() const {
  const index::Snapshot& snapshot = search_.snapshot_;
  if (subject_) return *subject_;
  if (self_ && !search_.steers()) return subject_.emplace(snapshot, *self_);
  code_ = snapshot.sae().autoencoder().encode(vector_);
  return subject_.emplace(snapshot, concepts::Encoded{vector_, code_.view()},
                          self_ ? text_of(snapshot, *self_) : search_.options_.query_text);
}

std::vector<Hit> Search::explained_hits(std::span<const Scored> rows, const Query& query) const {
  std::vector<Hit> hits = hits_of(rows);
  for (std::size_t i = 0; i < rows.size() && options_.reasons > 0; ++i) {
    const Subject found(snapshot_, rows[i].row, hits[i]);
    if (const auto& directed = query.directed()) {
      Explanation explanation = directed->explain(found, options_.reasons);
      hits[i].reasons = std::move(explanation.reasons);
      hits[i].summary = std::move(explanation.summary);
    } else {
      add_reasons(snapshot_, query.subject(), found, break_down(snapshot_, query.subject(), found), options_.reasons,
                  hits[i]);
    }
  }
  return hits;
}

SearchResult Search::run(std::span<const float> query, std::optional<Row> self) const {
  return run(selection_, query, self);
}

SearchResult Search::run(const Selection& selection, std::span<const float> query, std::optional<Row> self) const {
  const Query asked(*this, query, self);
  const auto find = ignores() ? nearest_ignoring : nearest;
  SearchResult result;
  for (std::size_t wanted = first_wanted() + (self ? 1 : 0);; wanted *= 4) {
    std::vector<Scored> rows = find(selection, asked.vector(), request(wanted), result.plan);
    if (!deduplicate(rows, wanted, self)) continue;
    result.hits = explained_hits(rows, asked);
    return result;
  }
}

void Search::run_on_gpu(compute::MatrixView queries, std::span<const std::string> filters, std::size_t first,
                        const compute::Job& job, std::span<SearchResult> results) const {
  std::vector<std::optional<Selection>> selections(filters.size());
  std::vector<std::vector<float>> steered(steers() ? queries.rows : 0);
  std::vector<GpuQuery> asked(queries.rows);
  job.parallel_for(queries.rows, 16, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      if (steers()) steered[i] = steering_(queries[i]);
      asked[i] = {steers() ? steered[i] : queries[i],
                  filters.empty() ? &selection_ : &selections[i].emplace(select(filters[i], first + i))};
    }
  });
  std::vector<GpuQuery*> open = pointers_to(asked);
  for (std::size_t wanted = first_wanted(); !open.empty(); wanted *= 4) {
    nearest_on_gpu(open, request(wanted), job);
    job.parallel_for(open.size(), 16, [&](std::size_t begin, std::size_t end) {
      for (GpuQuery*& query : std::span(open).subspan(begin, end - begin)) {
        if (!deduplicate(query->rows, wanted, std::nullopt)) continue;
        results[static_cast<std::size_t>(query - asked.data())] = {hits_of(query->rows), query->plan};
        query = nullptr;
      }
    });
    std::erase(open, nullptr);
  }
  if (options_.reasons == 0) return;
  if (const auto& lexicon = snapshot_.spaces.lexicon;
      lexicon && (lexicon->record().for_photos || !options_.change.empty())) {
    // The GPU has no kernel for the reasons of directed queries.
    job.parallel_for(asked.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
      results[i].hits = explained_hits(asked[i].rows, Query(*this, queries[i], std::nullopt));
    });
    return;
  }

  const concepts::Space& space = snapshot_.sae();
  std::vector<compute::SparseVector> codes(asked.size());
  concepts::encode_each(space.autoencoder(), [&](std::size_t i) { return asked[i].vector; }, codes, job);
  std::vector<std::pair<std::size_t, std::size_t>> hits;  // A query, and a rank.
  for (std::size_t i = 0; i < asked.size(); ++i) {
    for (std::size_t rank = 0; rank < asked[i].rows.size(); ++rank) hits.emplace_back(i, rank);
  }
  const auto pair_at = [&](std::size_t hit) {
    const auto [i, rank] = hits[hit];
    return std::array{concepts::Encoded{asked[i].vector, codes[i].view()}, snapshot_.encoded(asked[i].rows[rank].row)};
  };
  const auto take = [&](std::size_t hit, const concepts::Breakdown& breakdown) {
    const auto [i, rank] = hits[hit];
    Hit& found = results[i].hits[rank];
    add_reasons(snapshot_, {snapshot_, pair_at(hit)[0], options_.query_text},
                {snapshot_, asked[i].rows[rank].row, found}, breakdown, options_.reasons, found);
  };
  concepts::break_down_each(space.autoencoder(), snapshot_.manifest.metric, hits.size(), pair_at, take, job);
}

std::vector<SearchResult> Search::run(compute::MatrixView queries, std::span<const std::string> filters,
                                      std::size_t first, const compute::Job& job) const {
  std::vector<SearchResult> results(queries.rows);
  if (job.gpu() != nullptr && !ignores()) {
    for (std::size_t begin = 0; begin < queries.rows; begin += kGpuBatch) {
      const std::size_t end = std::min(begin + kGpuBatch, queries.rows);
      run_on_gpu(queries.slice(begin, end), filters.empty() ? filters : filters.subspan(begin, end - begin),
                 first + begin, job, std::span(results).subspan(begin));
      job.report("searching", end, queries.rows);
    }
    return results;
  }
  const std::size_t share = compute::ceil_div(queries.rows, static_cast<std::size_t>(job.threads()));
  const bool together = is_exact(index_, request(options_.k)) && options_.k > 0 && options_.distinct.empty() &&
                        !steers() && !ignores() && filters.empty();
  const auto search = [&](std::size_t begin, std::size_t end) {
    if (!filters.empty()) {
      results[begin] = run(select(filters[begin], first + begin), queries[begin], std::nullopt);
    } else if (end - begin == 1) {
      results[begin] = run(queries[begin]);
    } else {
      Plan plan;
      const auto found = nearest_exactly(selection_, queries.slice(begin, end), options_.k, plan);
      for (std::size_t i = begin; i < end; ++i)
        results[i] = {explained_hits(found[i - begin], Query(*this, queries[i], std::nullopt)), plan};
    }
  };
  job.parallel_for(queries.rows, together ? std::clamp<std::size_t>(share, 1, 256) : 1, search, "searching");
  return results;
}

}  // namespace whyvec::query
