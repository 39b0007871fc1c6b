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

// The weighted sum of explanations. Each term's weight is in Share::pairs.
GroupExplanation sum_of(const std::vector<Share>& terms, std::size_t reasons = kAll) {
  GroupExplanation sum;
  std::map<std::uint32_t, Reason> by_number;
  for (const auto& [term, factor] : terms) {
    sum.score += factor * term.score;
    sum.remainder += factor * term.remainder;
    sum.baseline += factor * term.baseline;
    sum.sampled = sum.sampled || term.sampled;
    sum.standard_error = std::hypot(sum.standard_error, factor * term.standard_error);
    for (const Reason& reason : term.reasons) {
      Reason& total = by_number.try_emplace(reason.number, reason.space, reason.number, reason.name).first->second;
      total.importance += factor * reason.importance;
      total.contribution += factor * reason.contribution;
    }
  }
  for (auto& [number, reason] : by_number) sum.reasons.push_back(std::move(reason));
  std::ranges::stable_sort(sum.reasons, std::greater{},
                           [](const Reason& reason) { return std::abs(reason.importance); });
  sum.reasons.resize(std::min(reasons, sum.reasons.size()));
  return sum;
}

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

GroupExplanation across(const auto& state, const Group& first, const Group& second) {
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
  for (Share& share : shares) share.pairs /= pairs;
  return sum_of(shares);
}

}  // namespace

Explanation Shards::explain(std::string_view a, std::string_view b, std::size_t reasons) const {
  const std::vector<Item> ends = state_->require({std::string(a), std::string(b)});
  const Explain request{{ends[0].vector, ends[1].vector}, {0, 1}};
  return sum_of({state_->ask_each(std::vector{std::optional(request)})[0]}, reasons);
}

GroupExplanation Shards::explain_group(std::string_view group, const GroupOptions& options) const {
  const std::string_view other = query::other_group(options);
  require(options.sample == kAll, "shards explain a whole group, and take no sample");
  if (!options.dictionary.empty()) list({.limit = 0, .dictionary = options.dictionary});
  const Group members(*state_, group);
  const Group others = other.empty() ? members : Group(*state_, other);
  std::vector<Share> terms = {{across(*state_, members, options.with.empty() ? members : others), 1}};
  if (!options.against.empty()) terms.push_back({across(*state_, members, others), -1});
  GroupExplanation result = sum_of(terms, options.reasons);
  result.items = members.whole.items;
  result.other_items = other.empty() ? 0 : others.whole.items;
  return result;
}

}  // namespace whyvec
