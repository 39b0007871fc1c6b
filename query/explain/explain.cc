#include "query/explain/explain.h"

#include <format>
#include <ranges>
#include <vector>

#include "compute/dense.h"
#include "concepts/batches.h"
#include "concepts/groups.h"
#include "query/filter/selection.h"
#include "query/names.h"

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
  const auto explain = [&](std::size_t i, const concepts::Breakdown* known) {
    for (const Row next : rows[std::min(i + 1, rows.size() - 1)]) __builtin_prefetch(snapshot.record(next).data());
    const Subject a(snapshot, rows[i][0]);
    const Subject b(snapshot, rows[i][1]);
    results[i] = explanation_of(snapshot, a, b, known != nullptr ? *known : break_down(snapshot, a, b), reasons);
  };
  if (!snapshot.spaces.ignored.empty()) {
    job.parallel_for(pairs.size(), 1, [&](std::size_t i, std::size_t /*end*/) { explain(i, nullptr); });
    return results;
  }
  concepts::break_down_each(
      space.autoencoder(), snapshot.manifest.metric, pairs.size(),
      [&](std::size_t i) { return std::array{snapshot.encoded(rows[i][0]), snapshot.encoded(rows[i][1])}; },
      [&](std::size_t i, const concepts::Breakdown& breakdown) { explain(i, &breakdown); }, job);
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
  const std::array codes = {code_of(rows[0]), code_of(rows[1])};
  const auto breakdown =
      concepts::break_down(space->concepts().autoencoder(), snapshot.manifest.metric,
                           {snapshot.vector(rows[0]), codes[0].view()}, {snapshot.vector(rows[1]), codes[1].view()});
  return explanation_in(space->concepts(), {codes[0].view(), codes[1].view()}, breakdown, reasons);
}

concepts::ItemAt stripped_items(const index::Snapshot& snapshot) {
  if (snapshot.spaces.ignored.empty()) return [&snapshot](Row row) { return snapshot.encoded(row); };
  return [&snapshot](Row row) {
    thread_local std::array<Stripped, 2> latest;
    std::swap(latest[0], latest[1]);
    return (latest[0] = Stripped(snapshot, row)).get();
  };
}

Profile profile_of(const index::Snapshot& snapshot, std::span<const Row> rows, std::size_t most) {
  constexpr std::size_t kMostEmbeddings = 2000;
  const auto sample = [&](std::size_t count) {
    return rows | std::views::stride(static_cast<std::ptrdiff_t>(1 + rows.size() / count));
  };
  const auto mean = [](const std::vector<double>& sums, std::size_t count) {
    const auto divided = [&](double sum) {
      return static_cast<float>(sum / static_cast<double>(std::max(1UZ, count)));
    };
    return std::vector(std::from_range, sums | std::views::transform(divided));
  };
  std::vector<double> activations(snapshot.sae().size());
  for (const Row row : sample(most)) {
    const auto [numbers, values] = snapshot.code(row);
    for (std::size_t i = 0; i < numbers.size(); ++i) activations[numbers[i]] += values[i];
  }
  std::vector<double> embedding(snapshot.manifest.dimensions);
  for (const Row row : sample(kMostEmbeddings)) {
    const auto vector = snapshot.vector(row);
    const double scale = concepts::input_scale(vector, snapshot.manifest.metric == Metric::kCosine ? 1 : 0);
    for (std::size_t i = 0; i < vector.size(); ++i) embedding[i] += scale * vector[i];
  }
  return {rows.size(), mean(embedding, sample(kMostEmbeddings).size()), mean(activations, sample(most).size())};
}

Profile mean_of(const std::vector<Profile>& parts, bool equally) {
  Profile all{0, std::vector<float>(parts[0].embedding.size()), std::vector<float>(parts[0].activations.size())};
  for (const Profile& part : parts) all.items += part.items;
  for (const Profile& part : parts) {
    const float weight = equally ? 1 / static_cast<float>(parts.size())
                                 : static_cast<float>(part.items) / static_cast<float>(std::max(1UZ, all.items));
    compute::combine(1, all.embedding, weight, part.embedding, all.embedding);
    compute::combine(1, all.activations, weight, part.activations, all.activations);
  }
  return all;
}

Profile profile_of_all(const index::Snapshot& snapshot) {
  Profile profile{snapshot.items()};
  for (const Tally& tally : tallies(snapshot, snapshot.spaces.sae()))
    profile.activations.push_back(static_cast<float>(tally.sum / static_cast<double>(std::max(1UZ, profile.items))));
  return profile;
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
    return concepts::break_down_groups(space.autoencoder(), snapshot.manifest.metric, members, second, options.sample,
                                       stripped_items(snapshot), job);
  };
  concepts::GroupBreakdown breakdown = options.with.empty() ? across(members, group) : across(others, other);
  if (!options.against.empty()) breakdown = concepts::combined(breakdown, -1, across(others, other));
  const auto profile = [&](std::span<const Row> rows) { return profile_of(snapshot, rows, options.sample); };
  const Profile group_profile =
      options.with.empty() ? profile(members) : mean_of({profile(members), profile(others)}, true);
  const Profile reference = options.against.empty() ? profile_of_all(snapshot) : profile(others);
  return {explanation_of(snapshot, group_profile, reference, breakdown, options.reasons), members.size(), others.size(),
          breakdown.sampled, breakdown.standard_error};
}

}  // namespace whyvec::query
