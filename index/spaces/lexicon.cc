#include "index/spaces/lexicon.h"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <numeric>
#include <ranges>

#include "compute/dense.h"
#include "index/spaces/own_space.h"

namespace whyvec::index {

Lexicon::Lexicon(storage::Phrases record, Metric metric, std::size_t concepts)
    : record_(std::move(record)), metric_(metric), slots_(std::bit_ceil(2 * size() + 1)), offsets_(size()) {
  const auto is_listed = [&](const storage::Phrases::Candidate& candidate) { return candidate.phrase < size(); };
  if (record_.candidates.size() != concepts || record_.directions.size() != size() * record_.item_mean.size() ||
      !std::ranges::all_of(record_.candidates | std::views::join, is_listed))
    throw Error(ErrorCode::kCorruption, "the store's phrases do not match its dictionary: restore a backup");
  std::vector<PhraseNumber> all(size());
  std::ranges::iota(all, PhraseNumber{0});
  compute::dot_rows(bytes(), all, record_.item_mean, record_.item_mean, offsets_.data(), offsets_.data());
  for (const PhraseNumber phrase : all) {
    const concepts::PhraseKey key = concepts::key_of(record_.phrases[phrase].text);
    slots_[slot_of(key)] = {key, phrase};
  }
}

std::size_t Lexicon::slot_of(concepts::PhraseKey key) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = (key ^ key >> 32U) & mask;
  while (slots_[slot].key != 0 && slots_[slot].key != key) slot = (slot + 1) & mask;
  return slot;
}

std::optional<PhraseNumber> Lexicon::find(concepts::PhraseKey key) const {
  const Slot& slot = slots_[slot_of(key)];
  return slot.key != 0 ? std::optional(slot.phrase) : std::nullopt;
}

std::vector<float> Lexicon::direction(PhraseNumber phrase) const {
  const std::size_t dimensions = record_.item_mean.size();
  std::vector<float> values(std::from_range, std::span(bytes() + phrase * dimensions, dimensions));
  compute::scale(values, record_.phrases[phrase].step);
  return values;
}

void Lexicon::similarities(std::span<const PhraseNumber> phrases, std::span<const float> a, std::span<const float> b,
                           float* out_a, float* out_b) const {
  compute::dot_rows(bytes(), phrases, a, b, out_a, out_b);
  const std::array sides = {std::pair(a, out_a), std::pair(b, out_b)};
  for (const auto& [embedding, out] : std::span(sides).first(out_a == out_b ? 1 : 2)) {
    const float scale = concepts::input_scale(embedding, metric_ == Metric::kCosine ? 1 : 0);
    for (std::size_t i = 0; i < phrases.size(); ++i)
      out[i] = (scale * out[i] - offsets_[phrases[i]]) * record_.phrases[phrases[i]].step / record_.spread;
  }
}

void Lexicon::products(std::span<const PhraseNumber> phrases, std::span<const float> vector, float* out) const {
  compute::dot_rows(bytes(), phrases, vector, vector, out, out);
  for (std::size_t i = 0; i < phrases.size(); ++i) out[i] *= record_.phrases[phrases[i]].step;
}

bool Lexicon::is_across_gap(std::span<const float> vector) const {
  const auto along = [&](std::span<const float> mean) {
    return compute::dot(vector, mean) * concepts::input_scale(mean, 1);
  };
  return record_.for_photos && along(record_.model_mean) > along(record_.item_mean);
}

std::shared_ptr<const ConceptSpace> Lexicon::space_of(PhraseNumber phrase) const {
  return space_of(record_.phrases[phrase].text,
                  [&] { return Learned{direction(phrase), record_.phrases[phrase].threshold}; });
}

std::shared_ptr<const ConceptSpace> Lexicon::space_of(const std::string& words,
                                                      const std::function<Learned()>& learn) const {
  constexpr std::size_t kMostCached = 64;
  // A photo has only a small part of a word's direction, so steering must go further to have the same effect.
  constexpr float kPhotoGain = 5;
  std::unique_lock lock(mutex_);
  if (const auto known = std::ranges::find(spaces_, words, [](const auto& entry) { return entry.first; });
      known != spaces_.end()) {
    std::rotate(known, known + 1, spaces_.end());
    return spaces_.back().second;
  }
  lock.unlock();
  const auto [way, threshold] = learn();
  OwnConcept own{words, way, way, -compute::dot(way, record_.item_mean), threshold * record_.spread};
  if (record_.for_photos) compute::scale(own.direction, kPhotoGain);
  auto space = std::make_shared<OwnSpace>(std::vector{own}, metric_, kPhraseSpace);
  lock.lock();
  if (spaces_.size() == kMostCached) spaces_.erase(spaces_.begin());
  return spaces_.emplace_back(words, std::move(space)).second;
}

Fit::Fit(std::span<float> similarities, float share, bool for_photos) {
  const auto passing = static_cast<std::size_t>(std::clamp(share, for_photos ? 0.15F : 0.1F, 0.99F) *
                                                static_cast<float>(similarities.size()));
  const auto upper = similarities.first(passing + 1);
  std::ranges::nth_element(similarities, upper.end() - 1, std::greater{});
  const float quantile = upper.back();
  const auto best = upper.first(std::min(std::max(3UZ, similarities.size() / 400), upper.size()));
  std::ranges::nth_element(upper, best.end() - 1, std::greater{});
  peak = std::ranges::fold_left(best, 0.0F, std::plus{}) / static_cast<float>(best.size());
  threshold = std::max({quantile, (for_photos ? 0.3F : 0.45F) * peak, 0.1F});
}

}  // namespace whyvec::index
