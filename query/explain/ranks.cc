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
  const Search search(snapshot, options);
  const Search::Query query(search, vector, self);
  const Subject item(snapshot, row);
  const std::size_t count = options.reasons > 0 ? options.reasons : kMainReasons;
  QueryExplanation result;
  if (const auto& directed = query.directed()) {
    result = {directed->explain(item, count)};
    result.lacks = directed->lacking(item);
  } else {
    const concepts::Breakdown breakdown = break_down(snapshot, query.subject(), item);
    result = {explanation_of(snapshot, query.subject(), item, breakdown, count)};
    result.lacks = lacking(snapshot, query.subject(), item, breakdown);
  }
  result.rank = 1;
  result.failed = failed_conditions(snapshot, options.where, row);

  const ExactScore score(snapshot.manifest.metric, query.vector());
  const Scored asked{score(item.encoded().embedding), row};
  search.selection().for_each([&](const index::Segment& segment, Row local) {
    const Row other = segment.first_row + local;
    if (other == self) return;
    ++result.matches;
    if (BetterRow{&snapshot}({score(Stripped(snapshot, other).get().embedding), other}, asked)) ++result.rank;
  });
  return result;
}

}  // namespace whyvec::query
