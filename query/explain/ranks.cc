#include "query/explain/ranks.h"

#include <string>
#include <string_view>
#include <vector>

#include "compute/misuse.h"
#include "query/search/search.h"

namespace whyvec::query {
namespace {

using index::Row;

// The conditions are the parts that the filter joins with AND, outside any parentheses.
std::vector<std::string> failed_conditions(const index::Snapshot& snapshot, std::string_view where, Row row) {
  const Filter filter = parse_filter(where);
  const bool is_list = filter.kind == Filter::Kind::kAll && filter.length == 0;
  std::vector<std::string> failed;
  for (const Filter& condition : is_list ? std::span(filter.children) : std::span(&filter, 1)) {
    if (!Selection(snapshot, condition).contains(row))
      failed.emplace_back(condition.length > 0 ? where.substr(condition.offset, condition.length) : where);
  }
  return failed;
}

}  // namespace

QueryExplanation explain_rank(const index::Snapshot& snapshot, std::span<const float> vector, std::optional<Row> self,
                              Row row, const SearchOptions& options) {
  require(options.distinct.empty(), "a rank is counted over all matches: drop `distinct`");
  require(options.diverse == 0, "a rank is that of the score alone: drop `diverse`");
  const Search search(snapshot, options);
  const index::Documents documents(snapshot);

  // The item may fail the filter, so the scores are not limited to it.
  const Selection everything(snapshot, Filter{});
  const Search::Query query(search, everything, vector, self, options.query_text);
  const BetterRow is_better{&snapshot};
  const auto scored = [&](Row other) { return Scored{query.score(other).value_or(0), other}; };
  const std::vector<Row> passages = documents.id(row).number == 1 ? documents.passages(row) : std::vector{row};
  const Row best = std::ranges::min(passages, [&](Row a, Row b) {
    const bool passes = search.selection().contains(a);
    return passes != search.selection().contains(b) ? passes : is_better(scored(a), scored(b));
  });

  QueryExplanation result = query.explain(best, options.reasons > 0 ? options.reasons : kMainReasons);
  result.failed = failed_conditions(snapshot, options.where, best);
  result.passage = documents.has_passages() ? documents.id(best).number : 0;
  const Scored asked = scored(best);
  const std::vector<Row> excluded = documents.with_passages(query.excluded());
  std::vector<Row> matches;
  std::vector<Row> better;
  for (const Row other : search.selection().rows()) {
    const std::optional<float> score = std::ranges::binary_search(excluded, other) ? std::nullopt : query.score(other);
    if (score) matches.push_back(other);
    if (score && is_better({*score, other}, asked) && documents.first(other) != documents.first(row))
      better.push_back(other);
  }
  result.matches = documents.firsts(std::move(matches)).size();
  result.rank = documents.firsts(std::move(better)).size() + 1;
  return result;
}

}  // namespace whyvec::query
