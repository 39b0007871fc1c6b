#include "query/search/search.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>

#include "compute/misuse.h"
#include "concepts/batches.h"
#include "query/gpu/gpu_search.h"
#include "query/names.h"
#include "query/search/exact.h"
#include "query/search/planner.h"
#include "storage/coding.h"
#include "whyvec/limits.h"

namespace whyvec::query {
namespace {

using index::Row;

}  // namespace

void require_basic_options(const SearchOptions& options, std::string_view who) {
  const std::array<std::pair<bool, std::string_view>, 8> used = {
      {{options.mode != SearchMode::kVector || !options.keywords.empty(), "keywords"},
       {!options.like.empty(), "`like`"},
       {!options.unlike.empty(), "`unlike`"},
       {options.offset > 0, "`offset`"},
       {options.min_score.has_value(), "`min_score`"},
       {options.diverse != 0, "`diverse`"},
       {!options.fields.empty(), "`fields`"},
       {options.with_vectors, "`with_vectors`"}}};
  for (const auto& [is_used, name] : used) {
    if (is_used) misuse(std::format("{} cannot search with {}", who, name));
  }
}

Search::Search(const index::Snapshot& snapshot, const index::VectorIndex& index, const SearchOptions& options,
               const MeanOf& mean_of)
    : snapshot_(snapshot),
      index_(index),
      options_(options),
      filter_(parse_filter(options.where)),
      selection_(snapshot, index, filter_),
      paging_(snapshot, index, options),
      field_choice_(snapshot, options.fields),
      examples_(snapshot, options),
      steering_(snapshot, options, mean_of) {
  check_mode();
  if (options.mode != SearchMode::kVector)
    keyword_fields_ = keyword_fields(snapshot, options.keywords, ErrorCode::kInvalidArgument);
  if (std::isnan(options.recall) || options.recall <= 0 || options.recall > 1) {
    throw Error(ErrorCode::kInvalidArgument,
                std::format("the recall target is above 0 and at most 1, not {}", options.recall));
  }
  if (options.reasons > 0 && options.mode == SearchMode::kVector) snapshot.sae();
}

void Search::check_mode() const {
  constexpr double kLargestWeight = 1e6;
  const SearchMode mode = options_.mode;
  if (&index_ != &snapshot_ && (mode != SearchMode::kVector || !examples_.empty()))
    misuse("a search by place takes neither keywords nor examples");
  if (mode == SearchMode::kVector && !options_.keywords.empty())
    misuse("`keywords` goes with `mode=keyword` or `mode=hybrid`");
  if (mode != SearchMode::kHybrid && options_.keyword_weight != 1) misuse("`keyword_weight` goes with `mode=hybrid`");
  if (std::isnan(options_.keyword_weight) || options_.keyword_weight < 0 || options_.keyword_weight > kLargestWeight)
    misuse("`keyword_weight` is from 0 to a million");
  if (mode == SearchMode::kKeyword && (steers() || !examples_.empty()))
    misuse("`boost`, `without`, `like` and `unlike` change the vector, so they need `mode=hybrid`");
}

void Search::prepare_for(std::size_t queries, const compute::Job& job) {
  if (job.gpu() == nullptr) selection_.prepare_for(queries);
}

Selection Search::select(std::string_view filter, std::size_t query) const {
  try {
    if (!selection_.filtered()) return {snapshot_, index_, parse_filter(filter)};
    return {snapshot_, index_, Filter{.children = {filter_, parse_filter(filter)}}};
  } catch (const Error& error) {
    throw Error(error.code(), std::format("query {}: {}", query, error.what()));
  }
}

std::vector<Hit> Search::bare_hits(std::span<const Scored> rows) const {
  // Taking the records in two passes lets their cache misses overlap.
  std::vector<std::string_view> records(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) __builtin_prefetch((records[i] = index_.record(rows[i].row)).data());
  std::vector<Hit> hits;
  hits.reserve(rows.size());
  for (const auto [row, record] : std::views::zip(rows, records))
    hits.push_back({std::string(storage::decode_id(record)), row.score, storage::decode_metadata(record)});
  return hits;
}

// The reasons read all of a hit's fields, so this comes after them.
void Search::finish(Hit& hit, Row row) const {
  field_choice_.apply(hit.meta);
  if (options_.with_vectors)
    hit.vector.assign_range(snapshot_.vector(&index_ == &snapshot_ ? row : snapshot_.require(hit.id)));
  if (const index::Documents documents(snapshot_); documents.has_passages()) {
    const auto [document, number] = documents.parse(hit.id);
    hit.passage = number;
    hit.id.resize(document.size());
  }
}

std::vector<Hit> Search::hits_of(std::span<const Scored> rows,
                                 const std::function<void(Hit&, std::size_t)>& explain) const {
  std::vector<Hit> hits = bare_hits(rows);
  for (std::size_t i = 0; i < hits.size(); ++i) {
    if (options_.reasons > 0 && i + 1 < hits.size()) index_.code(rows[i + 1].row).prefetch();
    if (options_.reasons > 0) explain(hits[i], i);
    finish(hits[i], rows[i].row);
  }
  return hits;
}

std::vector<Hit> Search::explained_hits(std::span<const Scored> rows, const Query& query) const {
  return hits_of(rows, [&](Hit& hit, std::size_t i) { query.add_reasons_to(hit, rows[i].row, options_.reasons); });
}

SearchResult Search::run(std::span<const float> query, std::optional<Row> self) const {
  return run(Query(*this, selection_, query, self, options_.query_text));
}

SearchResult Search::run(const Query& query) const {
  SearchResult result;
  const auto rank = [&](std::size_t n) { return query.rank(n, result.plan); };
  result.hits = explained_hits(paging_.page(rank, query.excluded()), query);
  return result;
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
  for (std::size_t wanted = paging_.rows_for(options_.k); !open.empty(); wanted *= 4) {
    nearest_on_gpu(open, request(wanted), job);
    job.parallel_for(open.size(), 16, [&](std::size_t begin, std::size_t end) {
      for (GpuQuery*& query : std::span(open).subspan(begin, end - begin)) {
        if (!paging_.keep(query->rows, wanted, options_.k)) continue;
        results[static_cast<std::size_t>(query - asked.data())] = {
            options_.reasons == 0 ? hits_of(query->rows, {}) : bare_hits(query->rows), query->plan};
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
      results[i].hits =
          explained_hits(asked[i].rows, {*this, selection_, queries[i], std::nullopt, options_.query_text});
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
    finish(found, asked[i].rows[rank].row);
  };
  concepts::break_down_each(space.autoencoder(), snapshot_.manifest.metric, hits.size(), pair_at, take, job);
}

std::vector<SearchResult> Search::run(compute::MatrixView queries, std::span<const std::string> filters,
                                      std::size_t first, const compute::Job& job,
                                      std::span<const std::string> texts) const {
  std::vector<SearchResult> results(queries.rows);
  if (job.gpu() != nullptr && is_plain()) {
    for (std::size_t begin = 0; begin < queries.rows; begin += kGpuBatch) {
      const std::size_t end = std::min(begin + kGpuBatch, queries.rows);
      run_on_gpu(queries.slice(begin, end), filters.empty() ? filters : filters.subspan(begin, end - begin),
                 first + begin, job, std::span(results).subspan(begin));
      job.report("searching", end, queries.rows);
    }
    return results;
  }
  const std::size_t share = compute::ceil_div(queries.rows, static_cast<std::size_t>(job.threads()));
  const bool together = is_exact(index_, request(options_.k)) && options_.k > 0 && paging_.rows_for(1) == 1 &&
                        is_plain() && !steers() && filters.empty();
  const auto query_at = [&](std::size_t i, const Selection& selection) {
    return Query(*this, selection, queries[i], std::nullopt, texts.empty() ? options_.query_text : texts[i]);
  };
  const auto search = [&](std::size_t begin, std::size_t end) {
    if (!filters.empty()) {
      results[begin] = run(query_at(begin, select(filters[begin], first + begin)));
    } else if (end - begin == 1) {
      results[begin] = run(query_at(begin, selection_));
    } else {
      Plan plan;
      auto found = nearest_exactly(selection_, queries.slice(begin, end), options_.k, plan);
      for (std::size_t i = begin; i < end; ++i) {
        paging_.keep(found[i - begin], options_.k, options_.k);
        results[i] = {explained_hits(found[i - begin], query_at(i, selection_)), plan};
      }
    }
  };
  job.parallel_for(queries.rows, together ? std::clamp<std::size_t>(share, 1, 256) : 1, search, "searching");
  return results;
}

}  // namespace whyvec::query
