#include "concepts/naming.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <format>
#include <functional>
#include <map>
#include <utility>

#include "compute/text.h"
#include "concepts/words.h"
#include "whyvec/limits.h"

namespace whyvec::concepts {
namespace {

constexpr double kLeastShare = 0.4;    // The minimum share of the strongest items that must have the term.
constexpr double kLeastEvidence = 12;  // The minimum log-likelihood ratio against chance, in nats.

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// The KL divergence between Bernoulli distributions with these two probabilities.
double divergence(double share, double chance) {
  return share * std::log(share / chance) + (share < 1 ? (1 - share) * std::log((1 - share) / (1 - chance)) : 0);
}

}  // namespace

bool is_valid_name(std::string_view name) {
  return name.size() <= kMaxNameBytes && !std::ranges::all_of(name, is_digit);
}

void for_each_word(const Value& value, const VisitTerm& visit) {
  compute::for_each_scalar(value, [&]<class T>(const T& held) {
    if constexpr (std::is_same_v<T, std::string>) {
      for_each_token(held, [&](std::string_view word, char /*joint*/) {
        if (word.size() > 2 && !is_function_word(word)) visit(compute::lower_case(word));
      });
    }
  });
}

void for_each_value(std::string_view field, const Value& value, const VisitTerm& visit) {
  compute::for_each_scalar(value, [&]<class T>(const T& held) {
    if constexpr (std::is_same_v<T, std::string>) {
      visit(held);
    } else {
      visit(std::format("{} {}", field, held));
    }
  });
}

void Terms::add(const std::string& text, NameOrigin origin) {
  if (!is_valid_name(text)) return;
  const auto [entry, is_new] = numbers_.try_emplace(text, static_cast<std::uint32_t>(terms_.size()));
  if (is_new) terms_.push_back({text, origin});
  borne_.push_back(entry->second);
}

void Terms::finish_item() {
  const auto first = borne_.begin() + static_cast<std::ptrdiff_t>(starts_.back());
  std::sort(first, borne_.end());
  borne_.erase(std::unique(first, borne_.end()), borne_.end());
  for (std::size_t i = starts_.back(); i < borne_.size(); ++i) ++terms_[borne_[i]].items;
  starts_.push_back(borne_.size());
}

std::span<const std::uint32_t> Terms::of(std::uint32_t item) const {
  return std::span(borne_).subspan(starts_[item], starts_[item + 1] - starts_[item]);
}

std::optional<ConceptName> Terms::name_for(const Members& members, std::string_view only) const {
  // Most activations are weak, so the strongest items say what the concept is.
  const std::size_t strongest = std::min(members.size(), std::clamp<std::size_t>(members.size() / 20, 20, 500));
  std::map<std::uint32_t, std::size_t> counts;
  for (const Member& member : std::span(members).first(strongest)) {
    for (const std::uint32_t term : of(member.item)) ++counts[term];
  }
  std::optional<std::uint32_t> best;
  double best_share = 0;
  double best_evidence = kLeastEvidence;
  for (const auto& [term, count] : counts) {
    if (!only.empty() && terms_[term].text != only) continue;
    const double share = static_cast<double>(count) / static_cast<double>(strongest);
    const double chance = static_cast<double>(terms_[term].items) / static_cast<double>(starts_.size() - 1);
    if (share < kLeastShare || share < (1 + chance) / 2 * std::min(1.0, 4 * chance)) continue;
    const double evidence = static_cast<double>(strongest) * divergence(share, chance);
    if (evidence <= best_evidence) continue;
    best = term;
    best_share = share;
    best_evidence = evidence;
  }
  if (!best) return std::nullopt;
  return ConceptName{
      .name = terms_[*best].text, .origin = terms_[*best].origin, .strength = static_cast<float>(best_share)};
}

// Coordinate descent: cuts each concept where the items that only it adds stop having the term often enough.
void Terms::set_thresholds(std::span<ConceptName* const> names, std::span<const Members> members) const {
  assert(!names.empty() && names.size() == members.size());
  const std::uint32_t term = numbers_.at(names[0]->name);
  const double chance = static_cast<double>(terms_[term].items) / static_cast<double>(starts_.size() - 1);
  std::vector<std::uint32_t> passes(starts_.size());  // For each item, the number of concepts that it passes.
  std::vector<std::size_t> kept(names.size());
  for (std::size_t turn = 0; turn < 3 * names.size(); ++turn) {
    const std::size_t c = turn % names.size();
    const std::span all = members[c];
    for (const Member& member : all.first(kept[c])) --passes[member.item];
    const double often_enough = (std::min(names[c]->strength, 0.8F) + chance) / 2;
    double gain = 0;
    double best_gain = 0;
    kept[c] = 1;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (passes[all[i].item] > 0) continue;
      gain += (std::ranges::binary_search(of(all[i].item), term) ? 1 : 0) - often_enough;
      if (gain <= best_gain) continue;
      best_gain = gain;
      kept[c] = i + 1;
    }
    while (kept[c] < all.size() && all[kept[c]].activation == all[kept[c] - 1].activation) ++kept[c];
    for (const Member& member : all.first(kept[c])) ++passes[member.item];
    names[c]->threshold = kept[c] < all.size() ? all[kept[c]].activation : 0;
  }
}

}  // namespace whyvec::concepts
