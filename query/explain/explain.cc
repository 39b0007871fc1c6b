#include "query/explain/explain.h"

#include <format>
#include <vector>

#include "concepts/batches.h"
#include "concepts/groups.h"
#include "query/filter/selection.h"

namespace whyvec::query {

using index::Row;

concepts::Breakdown break_down(const index::Snapshot& snapshot, Row a, Row b) {
  const concepts::Autoencoder& autoencoder = snapshot.sae().autoencoder();
  return concepts::break_down(autoencoder, snapshot.manifest.metric, snapshot.encoded(a), snapshot.encoded(b));
}

std::vector<Explanation> explain_pairs(const index::Snapshot& snapshot, std::span<const IdPair> pairs,
                                       std::size_t reasons, const compute::Job& job) {
  const concepts::Space& space = snapshot.sae();
  std::vector<std::array<Row, 2>> rows(pairs.size());
  job.parallel_for(pairs.size(), 256, [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i)
      rows[i] = {snapshot.require(pairs[i].first), snapshot.require(pairs[i].second)};
  });
  std::vector<Explanation> results(pairs.size());
  concepts::break_down_each(
      space.autoencoder(), snapshot.manifest.metric, pairs.size(),
      [&](std::size_t i) { return std::array{snapshot.encoded(rows[i][0]), snapshot.encoded(rows[i][1])}; },
      [&](std::size_t i, const concepts::Breakdown& breakdown) { results[i] = space.explanation(breakdown, reasons); },
      job);
  return results;
}

Explanation explain_in_space(const index::Snapshot& snapshot, std::string_view title, std::string_view a,
                             std::string_view b, std::size_t reasons) {
  const std::array rows = {snapshot.require(a), snapshot.require(b)};
  const index::ConceptSpace* space = snapshot.spaces.find(title);
  if (space == nullptr || !space->concepts().has_directions())
    throw Error(
        ErrorCode::kInvalidArgument,
        std::format(
            "the store has no space '{:.40}' that gives reasons: sae does, and word after `whyvec vocabulary fit`",
            title));
  const auto code_of = [&](Row row) {
    const index::Segment& segment = snapshot.segment_of(row);
    return space->code_of(segment, row - segment.first_row);
  };
  return space->concepts().explanation(concepts::break_down(space->concepts().autoencoder(), snapshot.manifest.metric,
                                                            {snapshot.vector(rows[0]), code_of(rows[0]).view()},
                                                            {snapshot.vector(rows[1]), code_of(rows[1]).view()}),
                                       reasons);
}

std::string_view other_group(const GroupOptions& options) {
  if (options.with.empty() || options.against.empty()) return options.with.empty() ? options.against : options.with;
  throw Error(ErrorCode::kInvalidArgument, "give a group `with` or `against`, not both");
}

void reject_group(std::string_view filter, bool empty) {
  throw Error(ErrorCode::kNotFound, std::format("there is no pair to explain: {} passes `{:.200}`",
                                                empty ? "no item" : "only one item", filter));
}

GroupExplanation explain_group(const index::Snapshot& snapshot, std::string_view group, const GroupOptions& options,
                               const compute::Job& job) {
  const concepts::Space& space = snapshot.sae();
  const std::string_view other = other_group(options);
  constexpr std::size_t kLeastSample = 100;
  if (options.sample < kLeastSample)
    throw Error(ErrorCode::kInvalidArgument, std::format("a sample has {} pairs or more", kLeastSample));
  const std::vector<Row> members = Selection(snapshot, group).rows();
  const std::vector<Row> others = other.empty() ? std::vector<Row>() : Selection(snapshot, other).rows();

  const auto across = [&](const std::vector<Row>& second, std::string_view second_filter) {
    if (members.empty() || second.empty()) reject_group(members.empty() ? group : second_filter, true);
    if (members.size() == 1 && members == second) reject_group(group, false);
    const auto item_at = [&](Row row) { return snapshot.encoded(row); };
    return concepts::break_down_groups(space.autoencoder(), snapshot.manifest.metric, members, second, options.sample,
                                       item_at, job);
  };
  concepts::GroupBreakdown breakdown = options.with.empty() ? across(members, group) : across(others, other);
  if (!options.against.empty()) breakdown = concepts::contrast(breakdown, across(others, other));
  return {space.explanation(breakdown, options.reasons), members.size(), others.size(), breakdown.sampled,
          breakdown.standard_error};
}

}  // namespace whyvec::query
