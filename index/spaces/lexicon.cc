#include "index/spaces/lexicon.h"

#include <algorithm>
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
  for (const auto& [embedding, out] : {std::pair(a, out_a), std::pair(b, out_b)}) {
    const float scale = concepts::input_scale(embedding, metric_ == Metric::kCosine ? 1 : 0);
    for (std::size_t i = 0; i < phrases.size(); ++i)
      out[i] = (scale * out[i] - offsets_[phrases[i]]) * record_.phrases[phrases[i]].step / record_.spread;
  }
}

std::shared_ptr<const ConceptSpace> Lexicon::space_of(PhraseNumber phrase) const {
  constexpr std::size_t kMostCached = 64;
  const std::scoped_lock lock(mutex_);
  if (const auto known = std::ranges::find(spaces_, phrase, [](const auto& entry) { return entry.first; });
      known != spaces_.end()) {
    std::rotate(known, known + 1, spaces_.end());
    return spaces_.back().second;
  }
  if (spaces_.size() == kMostCached) spaces_.erase(spaces_.begin());
  const storage::Phrases::Phrase& entry = record_.phrases[phrase];
  const OwnConcept own{entry.text, direction(phrase), direction(phrase), -offsets_[phrase] * entry.step,
                       entry.threshold * record_.spread};
  return spaces_.emplace_back(phrase, std::make_shared<OwnSpace>(std::vector{own}, metric_, kPhraseSpace)).second;
}

}  // namespace whyvec::index
