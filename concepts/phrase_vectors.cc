#include "concepts/phrase_vectors.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <ranges>
#include <tuple>
#include <unordered_map>

#include "compute/dense.h"
#include "compute/linear_algebra.h"
#include "compute/text.h"

namespace whyvec::concepts {
namespace {

using compute::Matrix;
using compute::MatrixView;

// Rows of a sparse matrix.
struct WeightedRows {
  std::vector<std::vector<std::uint16_t>> columns;
  std::vector<std::vector<float>> weights;

  explicit WeightedRows(std::size_t rows) : columns(rows), weights(rows) {}

  void add(std::size_t row, std::size_t column, float weight) {
    columns[row].push_back(static_cast<std::uint16_t>(column));
    weights[row].push_back(weight);
  }

  void multiply(MatrixView dense, Matrix& out, const compute::Job& job) const {
    job.parallel_for(columns.size(), 64, [&](std::size_t first, std::size_t end) {
      for (std::size_t row = first; row < end; ++row) {
        std::ranges::fill(out[row], 0.0F);
        compute::add_rows(dense, columns[row], weights[row].data(), out[row]);
      }
    });
  }
};

// The standard deviation of the product of two random items.
float chance_deviation(MatrixView items) {
  constexpr std::size_t kPairs = 4000;
  double squares = 0;
  for (std::size_t i = 0; i < kPairs; ++i) {
    const std::size_t a = i % items.rows;
    squares += std::pow(compute::dot(items[a], items[(a + 1 + i * 7919 % (items.rows - 1)) % items.rows]), 2);
  }
  return static_cast<float>(std::sqrt(squares / kPairs));
}

}  // namespace

std::vector<CountedPhrase> recurring_phrases(std::span<const std::string> texts, std::size_t most) {
  assert(texts.size() <= 1U << 16U);
  struct Tally {
    std::string_view spelling;
    int votes = 0;  // For the spelling, as in Boyer and Moore's majority vote.
    std::uint32_t items = 0;
    std::uint32_t last_item = ~0U;
    std::uint32_t kept = ~0U;
  };
  std::unordered_map<PhraseKey, Tally> tallies;
  std::vector<std::pair<Tally*, std::uint16_t>> occurrences;
  for (std::uint32_t item = 0; item < texts.size(); ++item) {
    for_each_phrase(texts[item], [&](PhraseKey key, std::string_view spelling) {
      Tally& tally = tallies[key];
      if (tally.votes == 0) tally.spelling = spelling;
      tally.votes += compute::equal_ignoring_case(tally.spelling, spelling) ? 1 : -1;
      if (std::exchange(tally.last_item, item) == item) return;
      ++tally.items;
      occurrences.emplace_back(&tally, item);
    });
  }
  const std::size_t least = texts.size() < 500 ? 3 : 4;
  std::vector<std::tuple<std::uint32_t, PhraseKey, Tally*>> common;
  for (auto& [key, tally] : tallies) {
    if (tally.items >= least && tally.items < texts.size() * 3 / 4) common.emplace_back(tally.items, key, &tally);
  }
  std::ranges::sort(common, std::greater{});
  std::vector<CountedPhrase> phrases;
  for (const auto& [items, key, tally] : common | std::views::take(most)) {
    tally->kept = static_cast<std::uint32_t>(phrases.size());
    phrases.push_back({key, compute::lower_case(tally->spelling)});
  }
  for (const auto& [tally, item] : occurrences) {
    if (tally->kept < phrases.size()) phrases[tally->kept].items.push_back(item);
  }
  return phrases;
}

void keep_predictable(std::vector<CountedPhrase>& phrases, MatrixView items, const compute::Job& job) {
  constexpr float kLeastDeviations = 2.5F;
  constexpr float kLeastLikeness = 0.01F;
  if (phrases.empty()) return;
  const float chance = chance_deviation(items);
  std::vector<float> squared_lengths(items.rows);
  for (std::size_t i = 0; i < items.rows; ++i) squared_lengths[i] = compute::dot(items[i], items[i]);
  const std::vector<float> ones(items.rows, 1);
  job.parallel_for(phrases.size(), 16, [&](std::size_t first, std::size_t end) {
    for (CountedPhrase& phrase : std::span(phrases).subspan(first, end - first)) {
      // This is the mean product of each item with the mean of the others, so each item is held out in turn.
      std::vector<float> sum(items.columns);
      compute::add_rows(items, phrase.items, ones.data(), sum);
      float products = compute::dot(sum, sum);
      for (const std::uint16_t item : phrase.items) products -= squared_lengths[item];
      const auto pairs = static_cast<float>(phrase.items.size() * (phrase.items.size() - 1));
      if (products / pairs < std::max(kLeastLikeness, kLeastDeviations * chance / std::sqrt(pairs / 2)))
        phrase.items.clear();
    }
  });
  std::erase_if(phrases, [](const CountedPhrase& phrase) { return phrase.items.empty(); });
}

Matrix inferred_directions(std::span<const CountedPhrase> phrases, MatrixView items, const compute::Job& job) {
  constexpr float kRidge = 1;
  constexpr int kSteps = 4;
  if (phrases.empty()) return {};
  // An item's phrases are weighted to a length of 1. Each phrase is then scaled to a length of 1 too, ridge included,
  // which makes the solver converge in a few steps and changes only the lengths of the results.
  std::vector<float> counts(items.rows);
  for (const std::uint16_t item : phrases | std::views::transform(&CountedPhrase::items) | std::views::join)
    ++counts[item];
  WeightedRows by_phrase(phrases.size());
  WeightedRows by_item(items.rows);
  std::vector<float> ridges(phrases.size());
  for (std::size_t p = 0; p < phrases.size(); ++p) {
    float squares = kRidge;
    for (const std::uint16_t item : phrases[p].items) squares += 1 / counts[item];
    ridges[p] = kRidge / squares;
    for (const std::uint16_t item : phrases[p].items) {
      by_phrase.add(p, item, 1 / std::sqrt(counts[item] * squares));
      by_item.add(item, p, by_phrase.weights[p].back());
    }
  }
  Matrix of_phrases(phrases.size(), items.columns);
  Matrix of_items(items.rows, items.columns);
  by_phrase.multiply(items, of_phrases, job);
  const std::vector<float> target(std::from_range, of_phrases.values());
  const auto apply = [&](std::span<const float> x, std::span<float> out) {
    const MatrixView directions{x.data(), phrases.size(), items.columns};
    by_item.multiply(directions, of_items, job);
    by_phrase.multiply(of_items.view(), of_phrases, job);
    for (std::size_t p = 0; p < phrases.size(); ++p)
      compute::combine(1, of_phrases[p], ridges[p], directions[p], out.subspan(p * items.columns, items.columns));
  };
  return Matrix({compute::solve_symmetric(apply, target, kSteps).data(), phrases.size(), items.columns});
}

}  // namespace whyvec::concepts
