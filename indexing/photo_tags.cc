#include "indexing/photo_tags.h"

#include <algorithm>
#include <ranges>

#include "compute/dense.h"
#include "compute/linear_algebra.h"
#include "compute/misuse.h"
#include "concepts/autoencoder.h"

namespace whyvec::indexing {
namespace {

void to_unit_rows(compute::Matrix& rows) {
  for (std::size_t i = 0; i < rows.rows(); ++i) concepts::normalise(rows[i]);
}

// Returns the mean that it subtracts.
std::vector<float> centre_unit_rows(compute::Matrix& rows) {
  to_unit_rows(rows);
  std::vector<float> mean(rows.columns());
  for (std::size_t i = 0; i < rows.rows(); ++i)
    compute::combine(1, mean, 1 / static_cast<float>(rows.rows()), rows[i], mean);
  for (std::size_t i = 0; i < rows.rows(); ++i) compute::combine(1, rows[i], -1, mean, rows[i]);
  return mean;
}

}  // namespace

std::vector<std::vector<std::uint16_t>> tag_photos(compute::MatrixView photos, std::span<const float> mean,
                                                   compute::MatrixView words, const compute::Job& job) {
  constexpr std::size_t kTags = 8;
  std::vector<float> levels(words.rows);  // Centring hides what all the photos show, so this puts it back.
  for (std::size_t w = 0; w < words.rows; ++w) levels[w] = compute::dot(words[w], mean);
  compute::Matrix scores = compute::product({photos}, compute::transposed(words), job);
  std::vector<std::vector<std::uint16_t>> tagged(words.rows);
  std::vector<std::size_t> best(std::min(kTags, words.rows));
  for (std::size_t i = 0; i < photos.rows; ++i) {
    compute::combine(1, scores[i], 1, levels, scores[i]);
    const auto score = [row = scores[i]](std::size_t w) { return row[w]; };
    std::ranges::partial_sort_copy(std::views::iota(0UZ, words.rows), best, std::greater{}, score, score);
    for (const std::size_t w : best) tagged[w].push_back(static_cast<std::uint16_t>(i));
  }
  return tagged;
}

std::vector<concepts::CountedPhrase> tags_of(std::span<const std::vector<float>> photos, std::span<const Word> words,
                                             const compute::Job& job) {
  constexpr std::size_t kLeastPhotos = 4;
  std::vector<std::uint16_t> read;
  for (std::size_t i = 0; i < photos.size(); ++i) {
    if (!photos[i].empty()) read.push_back(static_cast<std::uint16_t>(i));
  }
  require(!read.empty(), "`names_model` needs photos, and no item has a `photo_path` that can be read");
  const auto is_wide = [&](std::span<const float> vector) { return vector.size() == photos[read[0]].size(); };
  require(std::ranges::all_of(words, is_wide, &Word::vector) &&
              std::ranges::all_of(read, [&](std::size_t i) { return is_wide(photos[i]); }),
          "the phrase encoder's words and photos must have the same dimensions");
  compute::Matrix seen = compute::gather(read.size(), [&](std::size_t i) { return std::span(photos[read[i]]); });
  compute::Matrix directions = compute::gather(words.size(), [&](std::size_t w) { return std::span(words[w].vector); });
  const std::vector<float> mean = centre_unit_rows(seen);
  centre_unit_rows(directions);
  to_unit_rows(directions);
  std::vector<concepts::CountedPhrase> tags;
  for (auto&& [word, tagged] : std::views::zip(words, tag_photos(seen.view(), mean, directions.view(), job))) {
    for (std::uint16_t& position : tagged) position = read[position];
    if (tagged.size() >= kLeastPhotos) tags.push_back({concepts::key_of(word.text), word.text, std::move(tagged)});
  }
  return tags;
}

}  // namespace whyvec::indexing
