#include "query/explain.h"

#include <fmt/format.h>

#include <vector>

#include "concepts/groups.h"
#include "query/selection.h"

namespace whyvec::query {

using index::Row;

concepts::Breakdown break_down(const index::Snapshot& snapshot, Row a, Row b) {
  const concepts::Autoencoder& autoencoder = snapshot.sae().autoencoder();
  return concepts::break_down(autoencoder, snapshot.settings.metric, snapshot.encoded(a), snapshot.encoded(b));
}

void explain_pairs(const index::Snapshot& snapshot, std::span<const IdPair> pairs, std::size_t reasons,
                   std::span<Explanation> out) {
  const concepts::Space& space = snapshot.sae();
  // In separate passes, the items' cache misses overlap.
  std::vector<Row> rows;
  for (const auto& [a, b] : pairs) rows.insert(rows.end(), {snapshot.require(a), snapshot.require(b)});
  std::vector<concepts::Encoded> items(rows.size());
  std::ranges::transform(rows, items.begin(), [&](Row row) { return snapshot.encoded(row); });
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    for (std::size_t next = 2 * i + 2; next < std::min(items.size(), 2 * i + 4); ++next) items[next].prefetch();
    out[i] = space.explanation(
        concepts::break_down(space.autoencoder(), snapshot.settings.metric, items[2 * i], items[2 * i + 1]), reasons);
  }
}

GroupExplanation explain_group(const index::Snapshot& snapshot, std::string_view group, const GroupOptions& options,
                               const compute::Job& job) {
  const concepts::Space& space = snapshot.sae();
  if (!options.with.empty() && !options.against.empty()) {
    throw Error(ErrorCode::kInvalidArgument, "give a group `with` or `against`, not both");
  }
  const std::string_view other = options.with.empty() ? options.against : options.with;
  const std::vector<Row> members = Selection(snapshot, group).rows();
  const std::vector<Row> others = other.empty() ? std::vector<Row>() : Selection(snapshot, other).rows();

  const auto across = [&](const std::vector<Row>& second, std::string_view second_filter) {
    if (members.empty() || second.empty() || (members.size() == 1 && members == second)) {
      const bool first_is_short = members.empty() || !second.empty();
      throw Error(ErrorCode::kNotFound, fmt::format("there is no pair to explain: {} passes `{:.200}`",
                                                    members.empty() || second.empty() ? "no item" : "only one item",
                                                    first_is_short ? group : second_filter));
    }
    const auto item_at = [&](Row row) { return snapshot.encoded(row); };
    return concepts::break_down_groups(space.autoencoder(), snapshot.settings.metric, members, second, item_at, job);
  };
  concepts::GroupBreakdown breakdown = options.with.empty() ? across(members, group) : across(others, other);
  if (!options.against.empty()) breakdown = concepts::contrast(breakdown, across(others, other));
  return {space.explanation(breakdown, options.reasons), members.size(), others.size(), breakdown.sampled,
          breakdown.standard_error};
}

}  // namespace whyvec::query
