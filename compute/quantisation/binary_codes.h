// Rows at one bit a dimension. They rule most rows out, at a quarter of the bytes that SQ4 codes take.
//
// Sixteen rows make a tile: for every eight dimensions a byte of each row, then their steps, and then their biases.
// A bit stands for one step up or down. A row's width is a multiple of 128.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "compute/matrix.h"

namespace whyvec::compute {

inline constexpr std::size_t kTileRows = 16;

// For bell-shaped values: the error of a sign, in steps.
inline constexpr float kBinaryNoise = 0.603F;

constexpr std::size_t tile_bytes(std::size_t width) { return kTileRows * (width / 8 + 2 * sizeof(float)); }
constexpr std::size_t binary_code_bytes(std::size_t rows, std::size_t width) {
  return ceil_div(rows, kTileRows) * tile_bytes(width);
}

// Writes a row whose estimate for a query q is about q . x + bias. It is exact where q is `origin`, and has no bias
// elsewhere. Threads may write different rows of one tile at once.
void put_binary_code(std::span<const float> x, std::span<const float> origin, float bias, std::size_t row,
                     std::uint8_t* tiles);

class BinaryQuery {
 public:
  explicit BinaryQuery(std::span<const float> query);

  // The standard deviation that the query's rounding adds to an estimate, in the row's steps.
  float noise() const { return noise_; }

  // Writes each row's estimate, plus `headroom` of its steps. The tiles at `next` are prefetched as these run out.
  void bound(std::span<const std::uint8_t> tiles, float headroom, float* out,
             std::span<const std::uint8_t> next = {}) const;

 private:
  // For every four dimensions, the product with each pattern of binary codes, in units above the least.
  AlignedVector<std::uint8_t> tables_;
  float unit_ = 0;
  float least_ = 0;
  float noise_ = 0;
};

}  // namespace whyvec::compute
