#include "methods/ingest/anchors.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "compute/dense.h"
#include "compute/linear_algebra.h"
#include "ingest/input.h"
#include "ingest/media/encoder_state.h"
#include "methods/ingest/study.h"

namespace whyvec::ingest {
namespace {

using compute::Matrix;

std::size_t cell_of(double share, std::size_t cells) {
  return std::min(cells - 1, static_cast<std::size_t>(std::max(0.0, share) * static_cast<double>(cells)));
}

// Calls take(position, the mean of value_at(x, y) over it), where the regions together cover `crop`.
template <class ValueAt, class Take>
void average(const Regions& regions, const Region& crop, const ValueAt& value_at, const Take& take) {
  constexpr std::size_t kSteps = 6;
  const auto place = [](std::size_t cell, std::size_t step, std::size_t cells) {
    return (static_cast<double>(cell * kSteps + step) + 0.5) / static_cast<double>(cells * kSteps);
  };
  for (std::size_t p = 0; p < regions.rows * regions.columns; ++p) {
    float sum = 0;
    for (std::size_t i = 0; i < kSteps * kSteps; ++i) {
      sum += value_at(std::lerp(crop.left, crop.right, place(p % regions.columns, i % kSteps, regions.columns)),
                      std::lerp(crop.top, crop.bottom, place(p / regions.columns, i / kSteps, regions.rows)));
    }
    take(p, sum / (kSteps * kSteps));
  }
}

std::size_t side_of(const Anchor& anchor) { return static_cast<std::size_t>(std::sqrt(anchor.map.size())); }

Matrix at_unit_length(Matrix rows) {
  for (std::size_t i = 0; i < rows.rows(); ++i)
    compute::scale(rows[i], 1 / std::max(1e-20F, std::sqrt(compute::dot(rows[i], rows[i]))));
  return rows;
}

Photo circled(Photo photo, double across, double down) {
  const auto width = static_cast<double>(photo.width);
  for (std::size_t i = 0; i < photo.width * photo.height; ++i) {
    const std::size_t row = i / photo.width;
    const double distance = std::hypot(static_cast<double>(i % photo.width) - across * width,
                                       static_cast<double>(row) - down * static_cast<double>(photo.height));
    if (std::abs(distance - width / 12) < std::max(0.7, width / 150))
      std::ranges::copy(std::array<std::uint8_t, 3>{255, 0, 0}, &photo.pixels[3 * i]);
  }
  return photo;
}

}  // namespace

void check_anchor(const Anchor& anchor) {
  const std::string place = std::format("the anchor of '{:.100}' in '{:.200}'", anchor.word, anchor.id);
  if ((anchor.box ? 1 : 0) + (anchor.mask.empty() ? 0 : 1) + (anchor.map.empty() ? 0 : 1) > 1)
    reject(place, "give one of a box, a mask and a map");
  const auto is_share = [](double value) { return value >= 0 && value <= 1; };
  const auto [left, top, right, bottom] = anchor.box.value_or(Region{});
  if (!std::ranges::all_of(std::array{left, top, right, bottom}, is_share) || left >= right || top >= bottom)
    reject(place, "a box runs from its left and top to its right and bottom, in shares of the photo from 0 to 1");
  if (side_of(anchor) * side_of(anchor) != anchor.map.size() || !std::ranges::all_of(anchor.map, is_share))
    reject(place, "a map is a square number of values from 0 to 1");
}

void paint(const Anchor& anchor, const Regions& regions, std::size_t word, Matrix& anchors) {
  const Region box = anchor.box.value_or(Region{});
  const Photo mask = anchor.mask.empty() ? Photo() : read_photo(anchor.mask, 256);
  // Masks mark the object with either 1 or 255, so scale by the maximum.
  const float brightest = mask.pixels.empty() ? 1 : std::max<float>(1, std::ranges::max(mask.pixels));
  const std::size_t side = side_of(anchor);
  const auto value_at = [&](double x, double y) -> float {
    if (side > 0) return anchor.map[cell_of(y, side) * side + cell_of(x, side)];
    if (mask.pixels.empty()) return x >= box.left && x < box.right && y >= box.top && y < box.bottom ? 1 : 0;
    return static_cast<float>(
               std::ranges::max(std::span(mask.pixels)
                                    .subspan(3 * (cell_of(y, mask.height) * mask.width + cell_of(x, mask.width)), 3))) /
           brightest;
  };
  average(regions, regions.crop, value_at,
          [&](std::size_t p, float share) { anchors[p][word] = std::max(anchors[p][word], share); });
}

ClipAnchors::ClipAnchors(const WordOptions& options, std::span<const std::string> words, int threads)
    : clip_(options.clip, threads), one_pass_(options.one_pass) {
  const ModelRecord record = clip_.record();
  require(!record.photo_probe.empty() && !record.text_probe.empty(),
          std::format("{} is no CLIP: it must embed both photos and text", record.folder));
  std::vector<std::string> prompts;
  prompts.reserve(words.size());
  for (const std::string& word : words) prompts.push_back("a photo of " + word);
  const auto vectors = clip_.embed_texts(prompts);
  words_ = at_unit_length(compute::gather(vectors.size(), [&](std::size_t i) { return vectors[i]; }));
}

Regions ClipAnchors::by_red_circles(const Regions& regions) const {
  constexpr std::size_t kMostSide = 14;
  const auto& tower = Encoder::State::of(clip_).tower<ImageTower>(true);
  Regions seen{.rows = std::min(kMostSide, regions.rows), .columns = std::min(kMostSide, regions.columns)};
  const auto middle = [](std::size_t cell, std::size_t cells) {
    return (static_cast<double>(cell) + 0.5) / static_cast<double>(cells);
  };
  for (std::size_t p = 0; p < seen.rows * seen.columns; ++p)
    std::ranges::copy(
        tower.embed(circled(regions.view, middle(p % seen.columns, seen.columns), middle(p / seen.columns, seen.rows))),
        std::back_inserter(seen.features));
  return seen;
}

Matrix ClipAnchors::cosines(const Regions& regions) const {
  const Regions seen = one_pass_ ? clip_.regions(regions.view, Locating::kPatches) : by_red_circles(regions);
  Matrix own(seen.rows * seen.columns, words_.rows());
  compute::multiply_transposed(at_unit_length(Matrix(features_of(seen))).view(), words_.view(), own.values().data());
  Matrix result(regions.rows * regions.columns, words_.rows());
  const Region& crop = seen.crop;
  for (std::size_t word = 0; word < words_.rows(); ++word) {
    const auto value_at = [&](double x, double y) {
      return own[cell_of((y - crop.top) / (crop.bottom - crop.top), seen.rows) * seen.columns +
                 cell_of((x - crop.left) / (crop.right - crop.left), seen.columns)][word];
    };
    average(regions, {}, value_at, [&](std::size_t p, float cosine) { result[p][word] = cosine; });
  }
  return result;
}

}  // namespace whyvec::ingest
