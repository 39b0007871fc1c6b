// Explains pairs and groups whose items lie in several shards.

#include "concepts/groups.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <map>
#include <ranges>

#include "compute/misuse.h"
#include "query/explain/explain.h"
#include "shards/shards_state.h"

namespace whyvec {
namespace {

using namespace engine::shard;

// The items of all shards that pass a filter.
struct Group {
  Group(const auto& state, std::string_view its_filter) : filter(its_filter) {
    state.check_filter(filter);
    for (const Sum::Answer& part : state.ask_all(Sum{filter})) {
      starts.push_back(whole.items);
      whole.items += part.items;
      whole.sum.resize(std::max(whole.sum.size(), part.sum.size()));
      std::ranges::transform(part.sum, whole.sum, whole.sum.begin(), std::plus{});
    }
  }

  // Fetches the items at these positions, which must be ascending.
  std::vector<Item> members(const auto& state, const std::vector<std::size_t>& positions) const {
    assert(std::ranges::is_sorted(positions));
    std::vector<std::optional<Members>> requests(starts.size());
    for (const std::size_t position : positions) {
      const auto shard = static_cast<std::size_t>(std::ranges::upper_bound(starts, position) - starts.begin() - 1);
      auto& request = requests[shard];
      if (!request) request = Members{filter};
      request->positions.push_back(static_cast<std::uint32_t>(position - starts[shard]));
    }
    std::vector<Item> items;
    for (Members::Answer& answer : state.ask_each(requests)) std::ranges::move(answer, std::back_inserter(items));
    return items;
  }

  std::string filter;
  Sum::Answer whole;
  std::vector<std::size_t> starts;  // The position of each shard's first item.
};

// L2 scores cannot be computed from sums, so one shard gets the vectors of the sampled pairs and explains each pair.
std::vector<Share> pair_by_pair(const auto& state, const Group& first, const Group& second) {
  constexpr std::size_t kSample = 5000;
  const concepts::Draw draw = concepts::draw_pairs(first.whole.items, second.whole.items, kSample);
  Explain request{.sampled = draw.sampled};
  std::map<std::string, std::uint32_t> by_id;
  std::array<std::map<std::size_t, std::uint32_t>, 2> by_position;
  for (const std::size_t side : {0U, 1U}) {
    for (const auto& pair : draw.pairs) by_position[side][pair[side]] = 0;
    const auto positions = std::views::keys(by_position[side]) | std::ranges::to<std::vector>();
    auto position = positions.begin();
    for (Item& item : (side == 0 ? first : second).members(state, positions)) {
      const auto [entry, is_new] = by_id.try_emplace(item.id, request.vectors.size());
      if (is_new) request.vectors.push_back(std::move(item.vector));
      by_position[side][*position++] = entry->second;
    }
  }
  for (const auto& [a, b] : draw.pairs) {
    if (by_position[0][a] != by_position[1][b])
      request.ends.insert(request.ends.end(), {by_position[0][a], by_position[1][b]});
  }
  return state.ask_each(std::vector{std::optional(std::move(request))});
}

Share across(const auto& state, const Group& first, const Group& second) {
  for (const Group* group : {&first, &second}) {
    if (group->whole.items == 0) query::reject_group(group->filter, true);
  }
  std::vector<Share> shares;
  if (state.whole().metric == Metric::kL2) {
    shares = pair_by_pair(state, first, second);
  } else {
    shares = state.ask_all(Halves{first.filter, second.filter, second.whole});
    if (&first != &second)
      std::ranges::move(state.ask_all(Halves{second.filter, first.filter, first.whole}), std::back_inserter(shares));
  }
  std::erase_if(shares, [](const Share& share) { return share.pairs == 0; });
  if (shares.empty()) query::reject_group(first.filter, false);
  double pairs = 0;
  for (const Share& share : shares) pairs += share.pairs;
  Share mean;
  for (const Share& share : shares) mean = concepts::combined(mean, share.pairs / pairs, share);
  return mean;
}

template <class Asked>
Asked::Answer ask_first(const auto& state, Asked request) {
  return std::move(state.ask_each(std::vector{std::optional(std::move(request))})[0]);
}

}  // namespace

Explanation Shards::explain(std::string_view a, std::string_view b, std::size_t reasons) const {
  const std::vector<Item> ends = state_->require({std::string(a), std::string(b)});
  return ask_first(*state_, ExplainPair{ends[0], ends[1], reasons});
}

GroupExplanation Shards::explain_group(std::string_view group, const GroupOptions& options) const {
  const std::string_view other = query::other_group(options);
  require(options.sample == kAll, "shards explain a whole group, and take no sample");
  if (!options.dictionary.empty()) list({.limit = 0, .dictionary = options.dictionary});
  const Group members(*state_, group);
  const Group others = other.empty() ? members : Group(*state_, other);
  Share mean = across(*state_, members, options.with.empty() ? members : others);
  if (!options.against.empty()) mean = concepts::combined(mean, -1, across(*state_, members, others));
  const auto profile = [&](std::string_view filter) {
    return query::mean_of(state_->ask_all(Summarise{std::string(filter)}));
  };
  const auto of_group = profile(group.empty() ? "id IS NOT NULL" : group);
  const Present request{options.with.empty() ? of_group : query::mean_of({of_group, profile(other)}, true),
                        profile(options.against), mean, options.reasons};
  return {ask_first(*state_, request), members.whole.items, other.empty() ? 0 : others.whole.items, mean.sampled,
          mean.standard_error};
}

}  // namespace whyvec
