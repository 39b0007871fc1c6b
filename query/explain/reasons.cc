#include "query/explain/reasons.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "compute/select.h"
#include "query/explain/wording.h"

namespace whyvec::query {
namespace {

using concepts::Breakdown;
using concepts::Part;
using index::Snapshot;

// As a share of the first reason's importance. A minor reason is weak too, unless there are good words for it.
constexpr double kWeak = 0.04;

// Returns the positions of the parts in the low 16 bits of each key, by descending weight(part), which is 0 or more.
template <class Weight>
std::span<const std::uint64_t> ordered(std::span<const Part> parts, const Weight& weight) {
  thread_local std::vector<std::uint64_t> keys;
  keys.resize(parts.size());
  // Non-negative doubles sort like their bits.
  for (std::size_t i = 0; i < parts.size(); ++i)
    keys[i] = (~std::bit_cast<std::uint64_t>(weight(parts[i])) & ~0xFFFFUL) | i;
  compute::sort(keys);
  return keys;
}

double size_of(const Part& part) { return std::abs(part.importance); }

// Calls add(part, is_minor) in order, for up to `most` parts that are not weak. It returns whether it took the part.
template <class Weight, class Add>
Explanation choose_parts(const Breakdown& breakdown, std::size_t most, const Weight& weight, const Add& add) {
  Explanation result{.score = breakdown.score, .remainder = breakdown.score, .baseline = breakdown.baseline};
  const auto order = ordered(breakdown.parts, weight);
  result.reasons.reserve(std::min(most, order.size()));
  double first_positive = 0;
  for (const std::uint64_t key : order) {
    const Part& part = breakdown.parts[key & 0xFFFFU];
    // A positive reason is compared with the first positive one, or else a distant pair would have none.
    if (first_positive == 0 && part.importance > 0) first_positive = part.importance;
    const double first = part.importance > 0 ? first_positive : size_of(breakdown.parts[order[0] & 0xFFFFU]);
    const auto is_below = [&](double share) { return most <= kMainReasons && size_of(part) < share * first; };
    const bool taken = (part.importance != 0 || most > kMainReasons) && result.reasons.size() < most &&
                       !is_below(kWeak) && add(part, is_below(kMinorReason), result.reasons);
    (taken ? result.remainder : result.weak) += taken ? -part.contribution : part.contribution;
  }
  return result;
}

// The number of reasons to choose, so that the remainder does not depend on how many of them are shown.
std::size_t all_for(std::size_t count) { return count <= kMainReasons ? kMainReasons : kAll; }

Explanation cut(Explanation explanation, std::size_t count, std::string_view subject = kOfPair) {
  explanation.reasons.resize(std::min(count, explanation.reasons.size()));
  explanation.summary = summary_of(explanation.reasons, subject);
  return explanation;
}

// An own concept overlaps the dictionary's, whose contributions include its part of the score already.
void add_own_reasons(const Snapshot& snapshot, const Subject& a, const Subject& b, std::vector<Reason>& reasons) {
  const index::ConceptSpace* own = snapshot.spaces.find("own");
  if (own == nullptr) return;
  const concepts::Autoencoder& autoencoder = own->concepts().autoencoder();
  const std::array codes = {autoencoder.encode(a.whole().embedding), autoencoder.encode(b.whole().embedding)};
  const Breakdown breakdown =
      concepts::break_down(autoencoder, snapshot.manifest.metric, {a.encoded().embedding, codes[0].view()},
                           {b.encoded().embedding, codes[1].view()});
  const double least = reasons.empty() ? 0 : kWeak * std::abs(reasons[0].importance);
  for (Reason& reason : explanation_in(own->concepts(), {codes[0].view(), codes[1].view()}, breakdown, kAll).reasons) {
    reason.contribution = 0;
    const auto weaker = std::ranges::find_if(
        reasons, [&](const Reason& other) { return std::abs(other.importance) < std::abs(reason.importance); });
    if (std::abs(reason.importance) >= least && (reason.shared || reason.importance < 0))
      reasons.insert(weaker, std::move(reason));
  }
}

Explanation reasons_of(const Snapshot& snapshot, const Subject& a, const Subject& b, const Breakdown& breakdown,
                       std::size_t most) {
  const concepts::Space& space = snapshot.sae();
  Wording wording(snapshot, a, b);
  Explanation result = choose_parts(breakdown, most, size_of, [&](const Part& part, bool minor, auto& reasons) {
    Reason reason = reason_for(space, part, {a.whole().code.at(part.number), b.whole().code.at(part.number)});
    if (reasons.size() < kMainReasons) {
      const std::size_t stronger = reason.activations[1] > reason.activations[0] ? 1 : 0;
      const auto only = part.importance < 0 ? std::optional(stronger) : std::nullopt;
      const bool is_of_words =
          snapshot.spaces.lexicon && !snapshot.spaces.lexicon->record().candidates[part.number].empty();
      if (!wording.choose(part.number, only, minor, reason) && minor && is_of_words && reason.name.empty())
        return false;
      wording.finish(part.number, reason);
    }
    reasons.push_back(std::move(reason));
    return true;
  });
  add_own_reasons(snapshot, a, b, result.reasons);
  return result;
}

bool reads_text(const Snapshot& snapshot) { return snapshot.spaces.lexicon && snapshot.spaces.lexicon->size() > 0; }

}  // namespace

Reason reason_for(const concepts::Space& space, const Part& part, std::array<float, 2> activations) {
  const ConceptName& known = space.describe(part.number);
  Reason reason{.space = space.title(),
                .number = known.number,
                .importance = part.importance,
                .contribution = part.contribution,
                .activations = activations,
                .shared = activations[0] > 0 && activations[1] > 0};
  if (std::max(activations[0], activations[1]) > known.threshold && !known.name.empty()) reason.name = known.name;
  return reason;
}

Explanation explanation_by(const Breakdown& breakdown, std::size_t count, const ReasonOf& reason_of) {
  const auto add = [&](const Part& part, bool minor, std::vector<Reason>& reasons) {
    std::optional<Reason> reason = reason_of(part, minor);
    if (!reason) return false;
    reasons.push_back(*std::move(reason));
    return true;
  };
  return cut(choose_parts(breakdown, all_for(count), size_of, add), count);
}

std::string text_of(const Snapshot& snapshot, index::Row row) {
  if (!reads_text(snapshot)) return {};
  return concepts::text_of(snapshot.id(row), snapshot.meta(row), snapshot.background->model.text_field);
}

Subject::Subject(const Snapshot& snapshot, concepts::Encoded whole, std::string text)
    : whole_(std::move(whole)), stripped_(snapshot.spaces, snapshot.manifest.metric, whole_), text_(std::move(text)) {
  if (!reads_text(snapshot)) return;
  text_.resize(std::min(text_.size(), concepts::kMostTextBytes + 1));
  concepts::for_each_phrase(text_, [&](concepts::PhraseKey key, std::string_view spelt) {
    if (const auto phrase = snapshot.spaces.lexicon->find(key)) {
      mentions_.push_back(
          {*phrase, static_cast<std::uint16_t>(spelt.data() - text_.data()), static_cast<std::uint16_t>(spelt.size())});
      seen_.set(*phrase % seen_.size());
    }
  });
}

Subject::Subject(const Snapshot& snapshot, index::Row row)
    : Subject(snapshot, snapshot.encoded(row), text_of(snapshot, row)) {}

Subject::Subject(const Snapshot& snapshot, index::Row row, const Hit& hit)
    : Subject(snapshot, snapshot.encoded(row),
              reads_text(snapshot) ? concepts::text_of(hit.id, hit.meta, snapshot.background->model.text_field) : "") {}

std::string_view Subject::spelling(index::PhraseNumber phrase) const {
  if (!seen_.test(phrase % seen_.size())) return {};
  const auto found = std::ranges::find(mentions_, phrase, &Mention::phrase);
  return found == mentions_.end() ? "" : std::string_view(text_).substr(found->offset, found->length);
}

Explanation explanation_of(const Snapshot& snapshot, const Subject& a, const Subject& b, const Breakdown& breakdown,
                           std::size_t count) {
  return cut(reasons_of(snapshot, a, b, breakdown, all_for(count)), count);
}

Breakdown break_down(const Snapshot& snapshot, const Subject& a, const Subject& b) {
  return concepts::break_down(snapshot.sae().autoencoder(), snapshot.manifest.metric, a.encoded(), b.encoded());
}

void add_reasons(const Snapshot& snapshot, const Subject& a, const Subject& b, const Breakdown& breakdown,
                 std::size_t count, Hit& hit) {
  Explanation explanation = cut(reasons_of(snapshot, a, b, breakdown, count), count);
  hit.reasons = std::move(explanation.reasons);
  hit.summary = std::move(explanation.summary);
}

Explanation explanation_in(const concepts::Space& space, std::array<compute::SparseView, 2> codes,
                           const Breakdown& breakdown, std::size_t count) {
  return explanation_by(breakdown, count, [&](const Part& part, bool /*minor*/) {
    Reason reason = reason_for(space, part, {codes[0].at(part.number), codes[1].at(part.number)});
    reason.phrase = reason.name = space.describe(part.number).name;
    if (!reason.name.empty() && space.title() != "own") reason.phrase = space.title() + ':' + reason.name;
    return reason;
  });
}

Explanation explanation_of(const Snapshot& snapshot, const Profile& group, const Profile& reference,
                           const Breakdown& breakdown, std::size_t count) {
  // A positive reason counts only for the share of its activation that is above the reference's. The other reasons
  // follow in their own order.
  const auto weight = [&](const Part& part) {
    const double mean = group.activations[part.number];
    const double excess = mean > 0 && part.importance > 0 ? 1 - reference.activations[part.number] / mean : 0;
    return size_of(part) * std::max(excess, 1e-9);
  };
  const Subject mean(snapshot, {group.embedding}, "");
  Wording wording(snapshot, mean, mean);
  const auto add = [&](const Part& part, bool /*minor*/, std::vector<Reason>& reasons) {
    Reason& reason = reasons.emplace_back(
        reason_for(snapshot.sae(), part, {group.activations[part.number], reference.activations[part.number]}));
    reason.name = snapshot.sae().describe(part.number).name;
    if (reasons.size() > kMainReasons) return true;
    if (!wording.choose_for_group(part.number, reason)) reason.examples = snapshot.examples_of(part.number);
    return true;
  };
  return cut(choose_parts(breakdown, all_for(count), weight, add), count, "the group is");
}

std::vector<Reason> lacking(const Snapshot& snapshot, const Subject& a, const Subject& b, const Breakdown& breakdown) {
  constexpr std::size_t kMost = 3;
  constexpr float kMain = 0.25F;     // Of a's largest activation.
  constexpr float kLacking = 0.25F;  // Of a's activation of the same concept.
  const auto activation = [&](const Part& part) { return double{a.whole().code.at(part.number)}; };
  Wording wording(snapshot, a, b);
  std::vector<Reason> reasons;
  double largest = 0;
  for (const std::uint64_t key : ordered(breakdown.parts, activation)) {
    const Part& part = breakdown.parts[key & 0xFFFFU];
    largest = std::max(largest, activation(part));
    if (reasons.size() == kMost || activation(part) <= kMain * largest) break;
    Reason reason = reason_for(snapshot.sae(), part, {a.whole().code.at(part.number), b.whole().code.at(part.number)});
    if (reason.activations[1] >= kLacking * reason.activations[0]) continue;
    // If the store has words, a concept whose words all fit both sides, or neither, explains nothing.
    if (!wording.choose(part.number, 0, true, reason) && reads_text(snapshot) && reason.name.empty()) continue;
    wording.finish(part.number, reason);
    reasons.push_back(std::move(reason));
  }
  return reasons;
}

}  // namespace whyvec::query
