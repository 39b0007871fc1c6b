#include "query/explain/evaluation.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <set>

#include "compute/dense.h"
#include "compute/random.h"
#include "concepts/batches.h"
#include "concepts/recoverability.h"
#include "query/explain/reasons.h"
#include "query/filter/selection.h"
#include "query/search/ranking.h"
#include "whyvec/limits.h"

namespace whyvec::query {
namespace {

using concepts::Part;
using index::Row;
using index::Snapshot;
using Ends = index::Pairs::Ends;

constexpr std::size_t kLeastPairs = 25;

std::vector<float> without(const Snapshot& snapshot, Row row, std::span<const Part> parts) {
  const concepts::Autoencoder& autoencoder = snapshot.sae().autoencoder();
  const auto [embedding, code] = snapshot.encoded(row);
  const auto scale = static_cast<float>(autoencoder.output_scale(compute::dot(embedding, embedding)));
  std::vector<float> left(embedding.begin(), embedding.end());
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (std::ranges::contains(parts, code.numbers[i], &Part::number))
      compute::combine(1, left, -scale * code.values[i], autoencoder.directions()[code.numbers[i]], left);
  }
  return left;
}

double score_without(const Snapshot& snapshot, Ends ends, std::span<const Part> parts) {
  const float score =
      ExactScore(snapshot.manifest.metric, without(snapshot, ends[0], parts))(without(snapshot, ends[1], parts));
  return std::isnan(score) ? 0 : score;
}

// Sums over the first reasons of pairs.
struct Readability {
  double contribution = 0;
  double explainable = 0;  // The score less its baseline.
  double reasons = 0;
  double named = 0;
  double fitting = 0;
};

Readability readability_of(const Snapshot& snapshot, Ends ends, std::size_t count) {
  const Subject a(snapshot, ends[0]);
  const Subject b(snapshot, ends[1]);
  const Explanation explanation =
      explanation_of(snapshot, a, b, break_down(snapshot, a, b), std::max(count, kMainReasons));
  Readability sums{.explainable = std::abs(explanation.score - explanation.baseline)};
  const auto counts = [](const Reason& one) { return one.importance > 0 && one.space == concepts::kDefaultSpace; };
  for (const Reason& reason : explanation.reasons | std::views::filter(counts) | std::views::take(count)) {
    const concepts::Space& space = snapshot.sae();
    const ConceptName& name = space.describe(space.position_of(reason.number, ErrorCode::kInvalidArgument));
    // A user's name is shown even if it fits only one item.
    const bool is_one_sided = name.origin == NameOrigin::kUser && reason.phrase == name.name &&
                              std::ranges::min(reason.activations) <= name.threshold;
    sums.contribution += reason.contribution;
    sums.reasons += 1;
    sums.named += name.name.empty() ? 0 : 1;
    sums.fitting += reason.phrase.empty() || is_one_sided ? 0 : 1;
  }
  return sums;
}

Evaluation::Pairs judge(const Snapshot& snapshot, std::span<const Ends> pairs, const EvaluationOptions& options,
                        const compute::Job& job) {
  if (pairs.size() < kLeastPairs) return {};
  std::vector<Evaluation::Pairs> each(pairs.size());
  std::vector<compute::SparseVector> explanations(pairs.size());
  std::vector<float> scores(pairs.size());
  std::vector<Readability> readability(pairs.size());
  const auto take = [&](std::size_t i, const concepts::Breakdown& breakdown) {
    explanations[i] = concepts::explanation_vector(breakdown);
    scores[i] = static_cast<float>(breakdown.score);
    double remainder = breakdown.score;
    for (const Part& part : breakdown.parts) remainder -= part.contribution;
    std::vector<Part> parts = breakdown.parts;
    const auto drop = [&] {
      return breakdown.score -
             score_without(snapshot, pairs[i], std::span(parts).first(std::min(options.reasons, parts.size())));
    };
    each[i] = {.remainder_share = std::abs(remainder), .unexplained_share = std::abs(remainder - breakdown.baseline)};
    compute::Random(options.seed + i).shuffle(parts);
    each[i].random_drop = drop();
    std::ranges::sort(parts, std::greater{}, &Part::importance);
    each[i].top_drop = drop();
    readability[i] = readability_of(snapshot, pairs[i], options.reasons);
  };
  concepts::break_down_each(
      snapshot.sae().autoencoder(), snapshot.manifest.metric, pairs.size(),
      [&](std::size_t i) { return std::array{snapshot.encoded(pairs[i][0]), snapshot.encoded(pairs[i][1])}; }, take,
      job);
  job.report("evaluating", 0, 0);

  const auto count = static_cast<double>(pairs.size());
  double size = 1e-300;
  for (const float score : scores) size += std::abs(score);
  Evaluation::Pairs all{.pairs = pairs.size()};
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    all.score += scores[i] / count;
    all.remainder_share += each[i].remainder_share / size;
    all.unexplained_share += each[i].unexplained_share / size;
    all.top_drop += each[i].top_drop / count;
    all.random_drop += each[i].random_drop / count;
  }
  const auto ratio = [&](double Readability::* above, double Readability::* below) {
    const auto sum = [&](auto member) {
      return std::ranges::fold_left(readability | std::views::transform(member), 0.0, std::plus{});
    };
    return sum(below) > 0 ? sum(above) / sum(below) : 0;
  };
  all.top_share = ratio(&Readability::contribution, &Readability::explainable);
  all.named_share = ratio(&Readability::named, &Readability::reasons);
  all.fitting_share = ratio(&Readability::fitting, &Readability::reasons);
  all.recoverability = concepts::recoverability(explanations, scores, snapshot.sae().size());
  return all;
}

// Draws pairs without repeats, so that no pair is both fitted and held out.
template <class Draw>
std::vector<Ends> distinct_pairs(std::size_t count, const Draw& draw) {
  std::set<std::pair<Row, Row>> seen;
  std::vector<Ends> pairs;
  for (std::size_t tries = 0; tries < 20 * count && pairs.size() < count; ++tries) {
    const auto [a, b] = draw();
    if (a != b && seen.insert(std::minmax(a, b)).second) pairs.push_back({a, b});
  }
  return pairs;
}

}  // namespace

Evaluation evaluate(const Snapshot& snapshot, const EvaluationOptions& options, const compute::Job& job) {
  snapshot.sae();
  if (options.pairs < kLeastPairs || options.pairs > kMaxEvaluatedPairs || options.reasons == 0) {
    throw Error(ErrorCode::kInvalidArgument,
                std::format("an evaluation takes {} to {} pairs, and removes 1 reason or more", kLeastPairs,
                            kMaxEvaluatedPairs));
  }
  const std::vector<Row> rows = Selection(snapshot, Filter{}).rows();
  if (rows.size() < 8) throw Error(ErrorCode::kInvalidArgument, "an evaluation needs 8 items or more");
  compute::Random random(options.seed);
  const auto any_row = [&] { return rows[random.below(rows.size())]; };
  const auto any_two = [&] { return Ends{any_row(), any_row()}; };
  std::size_t stored = 0;
  for (const index::Segment& segment : snapshot.segments) stored += segment.pairs->size();
  const auto any_stored = [&] {
    std::size_t position = random.below(stored);
    const index::Segment* segment = snapshot.segments.data();
    while (position >= segment->pairs->size()) position -= segment++->pairs->size();
    return snapshot.is_live(*segment, static_cast<index::PairNumber>(position)) ? segment->pairs->ends()[position]
                                                                                : Ends{};
  };
  return {.reasons = options.reasons,
          .random = judge(snapshot, distinct_pairs(options.pairs, any_two), options, job),
          .stored = judge(snapshot, distinct_pairs(stored > 0 ? options.pairs : 0, any_stored), options, job)};
}

}  // namespace whyvec::query
