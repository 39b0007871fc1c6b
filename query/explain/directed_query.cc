#include "query/explain/directed_query.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compute/dense.h"
#include "concepts/formulas.h"
#include "query/explain/wording.h"

namespace whyvec::query {

using index::PhraseNumber;

namespace {

// The query is evidence for its words too, so they need to fit an item less well than a pair's words do.
constexpr float kOfThreshold = 0.6F;

}  // namespace

DirectedQuery::DirectedQuery(const index::Snapshot& snapshot, std::span<const float> vector,
                             std::span<const float> origin, std::string_view words)
    : snapshot_(snapshot),
      lexicon_(*snapshot.spaces.lexicon),
      vector_(vector),
      direction_(std::from_range, vector),
      is_words_(lexicon_.is_across_gap(vector)) {
  if (!origin.empty()) compute::combine(1, vector, -1, origin, direction_);
  constexpr std::size_t kMostMentioned = 32;
  concepts::for_each_phrase(
      words.substr(0, concepts::kMostTextBytes), [&](concepts::PhraseKey key, std::string_view /*spelt*/) {
        const auto phrase = lexicon_.find(key);
        if (phrase && mentioned_.size() < kMostMentioned && !std::ranges::contains(mentioned_, *phrase))
          mentioned_.push_back(*phrase);
      });
}

double DirectedQuery::slope_for(std::span<const float> item) const {
  const Metric metric = snapshot_.manifest.metric;
  if (metric == Metric::kDot) return 1;
  const double square = metric == Metric::kL2 ? compute::squared_distance(vector_, item)
                                              : double{compute::dot(vector_, vector_)} * compute::dot(item, item);
  return 1 / std::max(1e-12, std::sqrt(square));
}

double DirectedQuery::least_share(std::span<const float> item) const {
  constexpr double kLeastCosine = 0.03;
  const float scale = concepts::input_scale(item, snapshot_.manifest.metric == Metric::kCosine ? 1 : 0);
  std::vector<float> centred(item.size());
  compute::combine(1, item, -1 / scale, lexicon_.record().item_mean, centred);
  return kLeastCosine * slope_for(item) *
         std::sqrt(double{compute::dot(centred, centred)} * compute::dot(direction_, direction_));
}

concepts::Breakdown DirectedQuery::break_down(const concepts::Encoded& item) const {
  const concepts::Autoencoder& autoencoder = snapshot_.sae().autoencoder();
  const Metric metric = snapshot_.manifest.metric;
  const concepts::PairTerms terms{compute::dot(vector_, item.embedding), compute::dot(vector_, vector_),
                                  compute::dot(item.embedding, item.embedding),
                                  compute::squared_distance(vector_, item.embedding)};
  concepts::Breakdown result{.score = concepts::score(metric, terms)};
  const double slope = slope_for(item.embedding);
  const double scale = autoencoder.output_scale(terms.bb);
  for (const auto [k, activation] : std::views::zip(item.code.numbers, item.code.values)) {
    const double share = slope * scale * activation * compute::dot(autoencoder.directions()[k], direction_);
    result.parts.push_back({k, share, share});
  }
  result.baseline = result.score - slope * (compute::dot(item.embedding, direction_) -
                                            scale * compute::dot(autoencoder.dictionary().bias, direction_));
  return result;
}

std::optional<PhraseNumber> DirectedQuery::words_for(compute::ConceptNumber k, const Subject& item, bool minor) const {
  constexpr float kLeastWithConcept = 0.08F;
  // What a changed item keeps is a small part of the query.
  const float least_with_query = minor || is_words_ ? 0.15F : 0.05F;
  constexpr float kMentioned = 1.6F;  // The query's own words are preferred by this factor.
  std::vector<PhraseNumber> phrases = mentioned_;
  phrases.append_range(lexicon_.record().candidates[k] | std::views::take(index::kRatedCandidates) |
                       std::views::transform(&storage::Phrases::Candidate::phrase));
  const std::span<const float> way = snapshot_.sae().autoencoder().directions()[k];
  compute::Matrix found(3, phrases.size());
  lexicon_.products(phrases, way, found[0].data());
  lexicon_.products(phrases, direction_, found[1].data());
  lexicon_.similarities(phrases, item.whole().embedding, item.whole().embedding, found[2].data(), found[2].data());
  compute::scale(found[0], concepts::input_scale(way, 1));
  compute::scale(found[1], concepts::input_scale(direction_, 1));
  std::optional<PhraseNumber> best;
  float best_rating = 0;
  for (std::size_t i = 0; i < phrases.size(); ++i) {
    const float rating = found[0][i] * found[1][i] * (i < mentioned_.size() ? kMentioned : 1);
    if (found[0][i] < kLeastWithConcept || found[1][i] < least_with_query || rating <= best_rating ||
        found[2][i] <= (i < mentioned_.size() ? kOfThreshold : 1) * lexicon_[phrases[i]].threshold)
      continue;
    best = phrases[i];
    best_rating = rating;
  }
  return best;
}

Explanation DirectedQuery::explain(const Subject& item, std::size_t count) const {
  const concepts::Space& space = snapshot_.sae();
  const Subject no_text(snapshot_, {vector_}, "");
  Wording wording(snapshot_, no_text, item);
  const double least = least_share(item.encoded().embedding);
  const auto reason_of = [&](const concepts::Part& part, bool minor) -> std::optional<Reason> {
    if (std::abs(part.importance) < least) return std::nullopt;
    Reason reason = reason_for(space, part, {0, item.whole().code.at(part.number)});
    if (part.importance > 0) {
      reason.activations[0] = compute::dot(space.autoencoder().directions()[part.number], direction_);
      reason.shared = true;
    }
    const auto phrase = reason.shared ? words_for(part.number, item, minor) : std::nullopt;
    if (!reason.name.empty() && space.describe(part.number).origin == NameOrigin::kUser) {
      reason.phrase = reason.name;
    } else if (phrase) {
      wording.take_for_query(*phrase, reason);
    } else if (minor || (!reason.shared && !wording.choose(part.number, 1, true, reason))) {
      return std::nullopt;
    }
    // The concept's name is true of the item alone, so the query must not count as its stronger side.
    if (reason.phrase.empty()) reason.activations[0] = std::min(reason.activations[0], reason.activations[1] / 2);
    wording.finish(part.number, reason);
    return reason;
  };
  Explanation result = explanation_by(
      break_down(item.encoded()), std::max(count, kMainReasons), [&](const concepts::Part& part, bool minor) {
        const std::optional<Reason> reason = reason_of(part, minor);
        return reason || count <= kMainReasons ? reason
                                               : reason_for(space, part, {0, item.whole().code.at(part.number)});
      });
  add_own_words(item, result);
  result.reasons.resize(std::min(count, result.reasons.size()));
  result.summary = summary_of(result.reasons);
  return result;
}

void DirectedQuery::add_own_words(const Subject& item, Explanation& explanation) const {
  const concepts::Autoencoder& autoencoder = snapshot_.sae().autoencoder();
  const auto [embedding, code] = item.encoded();
  std::vector<float> residual = autoencoder.dictionary().bias;
  compute::add_rows(autoencoder.directions(), code.numbers, code.values.data(), residual);
  compute::combine(1, embedding, static_cast<float>(-autoencoder.output_scale(compute::dot(embedding, embedding))),
                   residual, residual);
  std::vector<Reason>& reasons = explanation.reasons;
  for (const PhraseNumber phrase : mentioned_) {
    const std::string& text = lexicon_[phrase].text;
    float similarity = 0;
    lexicon_.similarities({&phrase, 1}, item.whole().embedding, item.whole().embedding, &similarity, &similarity);
    if (similarity <= lexicon_[phrase].threshold || std::ranges::contains(reasons, text, &Reason::phrase)) continue;
    const std::vector<float> way = lexicon_.direction(phrase);
    const std::array lengths = {compute::dot(way, direction_), compute::dot(way, residual)};
    const double share = slope_for(embedding) * lengths[0] * lengths[1];
    if (std::ranges::min(lengths) <= 0 || share < least_share(embedding)) continue;
    compute::combine(1, residual, -lengths[1], way, residual);
    explanation.remainder -= share;
    reasons.insert(
        std::ranges::find_if(reasons, [&](const Reason& other) { return std::abs(other.importance) < share; }),
        {std::string(index::kPhraseSpace), 0, text, share, share, text, {}, lengths, true});
  }
}

std::vector<Reason> DirectedQuery::lacking(const Subject& item) const {
  std::vector<float> similarities(mentioned_.size());
  lexicon_.similarities(mentioned_, item.whole().embedding, item.whole().embedding, similarities.data(),
                        similarities.data());
  std::vector<Reason> reasons;
  for (const auto [phrase, similarity] : std::views::zip(mentioned_, similarities)) {
    const std::string& text = lexicon_[phrase].text;
    if (similarity <= kOfThreshold * lexicon_[phrase].threshold)
      reasons.push_back({.space = std::string(index::kPhraseSpace), .name = text, .phrase = text});
  }
  return reasons;
}

}  // namespace whyvec::query
