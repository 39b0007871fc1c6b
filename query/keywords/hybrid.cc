#include "query/keywords/hybrid.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "compute/matrix.h"

namespace whyvec::query {

double keyword_scale(const index::VectorIndex& index, std::span<const float> query, const KeywordQuery& keywords) {
  constexpr double kDeviations = 3;  // Chosen on WordNet and on Python's docstrings.
  constexpr std::size_t kSample = 128;
  if (keywords.full_score() == 0) return 0;
  const ExactScore score(index.metric(), query);
  double count = 0;
  double mean = 0;
  double squares = 0;
  const std::size_t step = compute::ceil_div(index.rows(), kSample);
  for (std::size_t first = 0; first < index.rows(); first += step) {
    const auto rows =
        std::views::iota(static_cast<index::Row>(first), static_cast<index::Row>(std::min(first + step, index.rows())));
    const auto live = std::ranges::find_if(rows, [&](index::Row row) { return index.is_live(row); });
    if (live == rows.end()) continue;
    const double value = score(index.vector(*live));
    const double before = std::exchange(mean, mean + (value - mean) / ++count);
    squares += (value - before) * (value - mean);
  }
  // If all items score alike, any scale gives the same order.
  return kDeviations * (squares > 0 ? std::sqrt(squares / count) : 0.1) / keywords.full_score();
}

float score_among(std::span<const Scored> matches, index::Row row) {
  const auto found = std::ranges::lower_bound(matches, row, {}, &Scored::row);
  return found != matches.end() && found->row == row ? found->score : 0;
}

std::vector<Scored> fuse(const index::VectorIndex& index, std::span<const Scored> nearest,
                         std::span<const Scored> matches, std::size_t k,
                         const std::function<float(index::Row)>& score_of) {
  BestRows best(k, {&index});
  for (const auto [score, row, visit] : nearest) best.offer({score + score_among(matches, row), row});
  if (nearest.empty() || !best.full()) return std::move(best).sorted();

  // No other row's vector scores above the last of the nearest, so only strong keywords can lift one among the best.
  const auto may_enter = [&](const Scored& match) { return nearest.back().score + match.score >= best.last().score; };
  std::vector candidates(std::from_range, matches | std::views::filter(may_enter));
  std::vector scored(std::from_range, nearest | std::views::transform(&Scored::row));
  std::ranges::sort(scored);
  std::ranges::make_heap(candidates, {}, &Scored::score);
  for (; !candidates.empty() && may_enter(candidates[0]); candidates.pop_back()) {
    std::ranges::pop_heap(candidates, {}, &Scored::score);
    const auto [score, row, visit] = candidates.back();
    if (!std::ranges::binary_search(scored, row)) best.offer({score_of(row) + score, row});
  }
  return std::move(best).sorted();
}

}  // namespace whyvec::query
