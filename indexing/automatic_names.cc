#include "indexing/automatic_names.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>
#include <string>

#include "compute/dense.h"
#include "concepts/naming.h"

namespace whyvec::indexing {
namespace {

class Namer {
 public:
  Namer(const index::Snapshot& snapshot, ItemSample sample, std::span<const Proposal> proposals,
        const storage::Phrases& record)
      : snapshot_(snapshot), rows_(sample.rows), items_(sample.embeddings), proposals_(proposals), record_(record) {}

  std::vector<ConceptName> run(const compute::Job& job) {
    constexpr int kMostRounds = 10;
    const concepts::Space& space = snapshot_.sae();
    std::vector<concepts::Terms::Members> members(space.size());
    for (std::uint32_t i = 0; i < rows_.size() && !proposals_.empty(); ++i) {
      const auto [numbers, values] = snapshot_.code(rows_[i]);
      for (const auto [k, activation] : std::views::zip(numbers, values)) members[k].push_back({activation, i});
    }
    std::vector<ConceptName> names(space.size());
    for (int round = 0; round < kMostRounds; ++round) {
      job.parallel_for(space.size(), 8, [&](std::size_t first, std::size_t end) {
        for (std::size_t k = first; k < end; ++k) {
          const ConceptName& known = space.describe(static_cast<compute::ConceptNumber>(k));
          if (known.name.empty() && names[k].name.empty() && !members[k].empty())
            (names[k] = name_for(k, members[k])).number = known.number;
        }
      });
      if (!withdraw_narrow(names, members)) break;
    }
    std::erase_if(names, [](const ConceptName& name) { return name.name.empty(); });
    return names;
  }

 private:
  // A name hides its phrase from filters, so it must not miss most of the items that have the words. Empties the names
  // that do, and returns whether there were any.
  bool withdraw_narrow(std::span<ConceptName> names, std::span<const concepts::Terms::Members> members) {
    constexpr std::size_t kEnoughToJudge = 10;
    constexpr double kLeastRecall = 0.4;
    std::map<std::string, std::set<std::uint32_t>> passing;
    for (const auto& [name, all] : std::views::zip(names, members)) {
      for (const auto& member : all) {
        if (!name.name.empty() && member.activation > name.threshold) passing[name.name].insert(member.item);
      }
    }
    const std::size_t before = too_narrow_.size();
    for (const Proposal& one : proposals_) {
      const auto found = passing.find(one.phrase.text);
      if (found == passing.end() || one.items.size() < kEnoughToJudge) continue;
      const auto passed =
          std::ranges::count_if(one.items, [&](std::uint16_t item) { return found->second.contains(item); });
      if (static_cast<double>(passed) < kLeastRecall * static_cast<double>(one.items.size()))
        too_narrow_.insert(one.phrase.text);
    }
    for (ConceptName& name : names) {
      if (too_narrow_.contains(name.name)) name.name.clear();
    }
    return too_narrow_.size() > before;
  }

  // Ranks the candidates on half of the concept's strongest items, and takes the first that fits most of the other
  // half.
  ConceptName name_for(std::size_t k, concepts::Terms::Members& members) const {
    constexpr std::size_t kMostStrongest = 40;
    constexpr float kLeastStrength = 0.6F;
    std::ranges::stable_sort(members, std::greater{}, &concepts::Terms::Member::activation);
    const auto weak =
        std::ranges::find_if(members, [&](auto one) { return one.activation < members[0].activation / 2; });
    const std::size_t strong =
        std::clamp<std::size_t>(static_cast<std::size_t>(weak - members.begin()), 4, kMostStrongest);
    const auto strongest = std::span(members).first(std::min(strong, members.size()));
    const auto choosing = strongest | std::views::stride(2);
    const auto held_out = strongest.subspan(1) | std::views::stride(2);
    std::vector<float> mean(items_.columns);
    for (const auto& member : choosing)
      compute::combine(1, mean, 1 / static_cast<float>(choosing.size()), items_[member.item], mean);

    std::vector<std::pair<float, std::size_t>> rated;
    for (const auto [p, alignment] : record_.candidates[k] | std::views::take(index::kRatedCandidates)) {
      const Proposal& one = proposals_[p];
      const auto literal =
          std::ranges::count_if(choosing, [&](auto m) { return std::ranges::binary_search(one.items, m.item); });
      rated.emplace_back(index::rating(one.phrase, alignment, compute::dot(one.direction, mean),
                                       static_cast<float>(literal) / static_cast<float>(choosing.size())),
                         p);
    }
    std::ranges::sort(rated, std::greater{});
    for (const Proposal& one :
         rated | std::views::values |
             std::views::transform([&](std::size_t p) -> const Proposal& { return proposals_[p]; })) {
      const auto fits = [&](auto m) { return compute::dot(one.direction, items_[m.item]) > one.phrase.threshold; };
      if (held_out.empty() || snapshot_.sae().has_name(one.phrase.text) || too_narrow_.contains(one.phrase.text))
        continue;
      const float strength =
          static_cast<float>(std::ranges::count_if(held_out, fits)) / static_cast<float>(held_out.size());
      if (strength >= kLeastStrength)
        return {0, one.phrase.text, threshold_for(members, fits), NameOrigin::kAutomatic, strength};
    }
    return {};
  }

  // The activation below which the name no longer fits most items.
  template <class Fits>
  static float threshold_for(const concepts::Terms::Members& members, const Fits& fits) {
    constexpr float kMost = 0.6F;
    constexpr float kGiveUp = 10;
    float gain = 0;
    float best_gain = 0;
    std::size_t kept = 1;
    for (std::size_t i = 0; i < members.size() && gain > best_gain - kGiveUp; ++i) {
      gain += (fits(members[i]) ? 1 : 0) - kMost;
      if (gain <= best_gain) continue;
      best_gain = gain;
      kept = i + 1;
    }
    // It equals no activation, so that rounding cannot decide.
    const float lowest = members[kept - 1].activation;
    return std::midpoint(lowest, kept < members.size() ? std::min(members[kept].activation, 0.999F * lowest) : 0);
  }

  const index::Snapshot& snapshot_;
  std::span<const index::Row> rows_;
  compute::MatrixView items_;
  std::span<const Proposal> proposals_;
  const storage::Phrases& record_;
  std::set<std::string> too_narrow_;
};

}  // namespace

std::vector<ConceptName> automatic_names(const index::Snapshot& snapshot, ItemSample sample,
                                         std::span<const Proposal> proposals, const storage::Phrases& record,
                                         const compute::Job& job) {
  return Namer(snapshot, sample, proposals, record).run(job);
}

}  // namespace whyvec::indexing
