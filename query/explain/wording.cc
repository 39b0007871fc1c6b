#include "query/explain/wording.h"

#include <algorithm>
#include <ranges>

#include "compute/dense.h"

namespace whyvec::query {
namespace {

using compute::ConceptNumber;
using index::PhraseNumber;
using PhraseCandidate = storage::Phrases::Candidate;

constexpr std::size_t kAtOnce = index::kRatedCandidates;
constexpr float kSynonyms = 0.6F;  // The cosine between two phrases that say the same.

constexpr float kLeastRating = 0.3F;  // No phrase below this is shown.
constexpr float kGoodRating = 0.34F;  // Most phrases below this are only loosely related to the pair.
constexpr float kSureRating = 0.45F;  // Among photos, a second-best phrase below this is mostly a wrong kind of thing.
constexpr float kBestRating = 0.6F;   // This ends the search for a better phrase.

// Whether the shorter phrase adds nothing to the longer: each of its words is there, or a form of it is.
bool nested(std::string_view a, std::string_view b) {
  constexpr std::size_t kLeastStem = 4;
  if (a.size() > b.size()) std::swap(a, b);
  bool all = true;
  concepts::for_each_token(a, [&](std::string_view word, char /*joint*/) {
    bool found = false;
    concepts::for_each_token(b, [&](std::string_view other, char /*joint*/) {
      const std::size_t stem = std::max(kLeastStem, std::min(word.size(), other.size()) * 3 / 4);
      found |= word.substr(0, stem) == other.substr(0, stem) || concepts::key_of(word) == concepts::key_of(other);
    });
    all &= found;
  });
  return all;
}

}  // namespace

template <class Rate>
std::vector<Wording::Rated> Wording::best_first(ConceptNumber k, const Rate& rate) const {
  std::vector<Rated> fitting;
  if (lexicon_ == nullptr) return fitting;
  fitting.reserve(kAtOnce);
  // The first candidates suit items that are strong in the concept. Distant pairs need the broader ones that follow.
  float best = 0;
  for (const auto some : lexicon_->record().candidates[k] | std::views::chunk(kAtOnce)) {
    if (best >= kBestRating) break;
    std::array<PhraseNumber, kAtOnce> phrases{};
    std::array<std::array<float, kAtOnce>, 2> similarities{};
    std::ranges::transform(some, phrases.begin(), &PhraseCandidate::phrase);
    lexicon_->similarities(std::span(phrases).first(some.size()), sides_[0]->whole().embedding,
                           sides_[1]->whole().embedding, similarities[0].data(), similarities[1].data());
    for (const auto& [candidate, a, b] : std::views::zip(some, similarities[0], similarities[1])) {
      const std::optional<float> rating = rate(candidate, std::array{a, b});
      if (!rating) continue;
      fitting.push_back({*rating, candidate.phrase});
      if (!std::ranges::contains(used_, candidate.phrase)) best = std::max(best, *rating);
    }
  }
  std::ranges::sort(fitting, std::greater{}, [](Rated one) { return std::pair(one.rating, one.phrase); });
  return fitting;
}

std::optional<PhraseNumber> Wording::repeat_of(PhraseNumber phrase) const {
  if (used_.empty()) return std::nullopt;
  const std::vector<float> direction = lexicon_->direction(phrase);
  for (const auto& [earlier, way] : std::views::zip(used_, used_directions_)) {
    if (compute::dot(way, direction) > kSynonyms || nested((*lexicon_)[earlier].text, (*lexicon_)[phrase].text))
      return earlier;
  }
  return std::nullopt;
}

// A photo of shorts is fairly similar to "underwear", only because that word is near "shorts". Returns an earlier
// phrase that accounts for most of a photo's similarity to this one.
std::optional<PhraseNumber> Wording::rival_of(PhraseNumber phrase) const {
  constexpr float kOwnPart = 0.6F;  // Of the phrase's threshold.
  if (!lexicon_->record().for_photos) return std::nullopt;
  for (const PhraseNumber earlier : joining_) {
    float overlap = 0;
    lexicon_->products({&phrase, 1}, lexicon_->direction(earlier), &overlap);
    std::array<std::array<float, 2>, 2> sides{};
    lexicon_->similarities(std::array{phrase, earlier}, sides_[0]->whole().embedding, sides_[1]->whole().embedding,
                           sides[0].data(), sides[1].data());
    for (const auto [own, other] : sides) {
      if (overlap > 0 && own - overlap * other < kOwnPart * (*lexicon_)[phrase].threshold) return earlier;
    }
  }
  return std::nullopt;
}

// A filter takes a phrase that is also a name as that name, and must still find the items that it was shown for.
bool Wording::filter_passes(std::string_view phrase, std::optional<std::size_t> only) const {
  const index::ConceptSpace* own = snapshot_.spaces.find("own");
  if (own != nullptr && own->concepts().has_name(phrase)) return false;
  const auto members = snapshot_.sae().named(phrase);
  const auto passes = [&](std::size_t side) {
    return std::ranges::any_of(members, [&](auto one) { return sides_[side]->whole().code.at(one.k) > one.threshold; });
  };
  return members.empty() || (passes(only.value_or(0)) && passes(only.value_or(1)));
}

bool Wording::take(PhraseNumber phrase, Reason& reason) {
  reason.phrase = (*lexicon_)[phrase].text;
  used_.push_back(phrase);
  if (reason.importance > 0) joining_.push_back(phrase);
  used_directions_.push_back(lexicon_->direction(phrase));
  return true;
}

bool Wording::take_name(Reason& reason) {
  if (const auto phrase = lexicon_ != nullptr ? lexicon_->find(concepts::key_of(reason.name)) : std::nullopt) {
    used_.push_back(*phrase);
    used_directions_.push_back(lexicon_->direction(*phrase));
  }
  reason.phrase = reason.name;
  return true;
}

bool Wording::choose(ConceptNumber k, std::optional<std::size_t> only, bool must_be_good, Reason& reason) {
  const ConceptName& name = snapshot_.sae().describe(k);
  const std::array<std::size_t, 2> side = {only.value_or(0), only.value_or(1)};
  const bool name_fits =
      !reason.name.empty() && std::min(reason.activations[side[0]], reason.activations[side[1]]) > name.threshold;
  if (!reason.name.empty() && name.origin == NameOrigin::kUser) return take_name(reason);
  if (name_fits && (name.origin != NameOrigin::kAutomatic || lexicon_ == nullptr)) return take_name(reason);

  const auto rate = [&](PhraseCandidate candidate, std::array<float, 2> similarity) -> std::optional<float> {
    const storage::Phrases::Phrase& phrase = (*lexicon_)[candidate.phrase];
    const float least = std::min(similarity[side[0]], similarity[side[1]]);
    if (least <= phrase.threshold || (only && similarity[1 - *only] > phrase.threshold)) return std::nullopt;
    const bool literal =
        std::ranges::none_of(side, [&](std::size_t i) { return sides_[i]->spelling(candidate.phrase).empty(); });
    return index::rating(phrase, candidate.alignment, least, literal ? 1 : 0);
  };
  // If the best words repeat an earlier reason's, this concept is likely a part of the same idea. Other words must then
  // be good, or else the reason takes the earlier phrase, and tables add the two up.
  std::optional<PhraseNumber> repeated;
  for (const auto [rating, phrase] : best_first(k, rate)) {
    if (rating < (repeated || must_be_good ? kGoodRating : kLeastRating)) break;
    const std::optional<PhraseNumber> earlier =
        repeat_of(phrase).or_else([&] { return only ? std::nullopt : rival_of(phrase); });
    if (repeated && lexicon_->record().for_photos && rating < kSureRating) break;
    if (!earlier && filter_passes((*lexicon_)[phrase].text, only)) return take(phrase, reason);
    if (!repeated && !only && earlier && std::ranges::contains(joining_, *earlier)) repeated = earlier;
  }
  return repeated && take(*repeated, reason);
}

bool Wording::choose_for_group(ConceptNumber k, Reason& reason) {
  const ConceptName& name = snapshot_.sae().describe(k);
  reason.name = name.name;
  if (!name.name.empty() && (name.origin != NameOrigin::kAutomatic || lexicon_ == nullptr)) return take_name(reason);
  // Only a part of the group may have the concept, so its words count for more than the group's mean.
  const auto rate = [&](PhraseCandidate candidate, std::array<float, 2> similarity) {
    return std::optional(index::rating((*lexicon_)[candidate.phrase], 4 * candidate.alignment, similarity[0], 0));
  };
  for (const auto [rating, phrase] : best_first(k, rate)) {
    if (rating >= kGoodRating && !repeat_of(phrase)) return take(phrase, reason);
  }
  return false;
}

void Wording::finish(ConceptNumber k, Reason& reason) const {
  constexpr std::size_t kMostWords = 3;
  constexpr std::size_t kMostTried = 80;
  constexpr float kLeastAlignment = 0.25F;
  if (reason.phrase.empty()) reason.examples = snapshot_.examples_of(k);
  for (std::size_t side = 0; side < 2 && lexicon_ != nullptr; ++side) {
    std::vector<std::string>& words = reason.evidence[side];
    const auto add = [&](PhraseNumber phrase) {
      concepts::for_each_token(sides_[side]->spelling(phrase), [&](std::string_view word, char /*joint*/) {
        const auto is_it = [&](std::string_view known) { return concepts::key_of(known) == concepts::key_of(word); };
        if (!concepts::is_function_word(word) && std::ranges::none_of(words, is_it)) words.emplace_back(word);
      });
    };
    if (!used_.empty() && (*lexicon_)[used_.back()].text == reason.phrase) add(used_.back());
    for (const auto [phrase, alignment] : lexicon_->record().candidates[k] | std::views::take(kMostTried)) {
      if (words.size() >= kMostWords || reason.activations[side] == 0) break;
      if (alignment >= kLeastAlignment && !sides_[side]->spelling(phrase).empty()) add(phrase);
    }
  }
}

std::string listed_in_words(std::span<const std::string_view> parts) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i)
    (text += i == 0 ? "" : i + 1 < parts.size() ? ", " : " and ") += parts[i];
  return text;
}

std::string summary_of(std::span<const Reason> reasons, std::string_view subject) {
  constexpr std::size_t kMost = 3;
  auto joining = reasons | std::views::filter([&](const Reason& reason) {
                   return reason.importance > 0 && (reason.shared || subject != kOfPair);
                 });
  if (joining.empty()) return reasons.empty() ? "" : "no main concept is in both";
  std::vector<std::string_view> parts;
  for (const Reason& reason : joining | std::views::take(kMost)) {
    // A minor reason's phrase is often wrong, unless both texts have words for the concept.
    const bool is_sure = reason.importance >= kMinorReason * joining.front().importance ||
                         std::ranges::none_of(reason.evidence, &std::vector<std::string>::empty);
    if (!reason.phrase.empty() && is_sure && !std::ranges::contains(parts, reason.phrase))
      parts.emplace_back(reason.phrase);
  }
  if (!parts.empty()) return std::string(subject).append(" about ").append(listed_in_words(parts));
  // A name without a phrase means that the concept's typical items are true of one side only.
  if (joining.front().name.empty()) parts.assign_range(joining.front().examples);
  return parts.empty() ? "no words fit both" : std::string(subject).append(" like ").append(listed_in_words(parts));
}

}  // namespace whyvec::query
