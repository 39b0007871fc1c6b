// Binary codes: one bit per dimension. They are a prefilter that rejects most rows, at a quarter of SQ4's size.
//
// A tile holds 16 rows: one byte per row for every eight dimensions, then the rows' steps, then their biases. A bit
// stands for plus or minus one step. A row's width is a multiple of 128.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "compute/matrix.h"

namespace whyvec::compute {

inline constexpr std::size_t kTileRows = 16;

// The standard deviation of the quantisation error for Gaussian values, in steps.
inline constexpr float kBinaryNoise = 0.603F;

constexpr std::size_t tile_bytes(std::size_t width) { return kTileRows * (width / 8 + 2 * sizeof(float)); }
constexpr std::size_t binary_code_bytes(std::size_t rows, std::size_t width) {
  return ceil_div(rows, kTileRows) * tile_bytes(width);
}

// Encodes a row so that its estimate for a query q approximates q . x + bias. The estimate is exact at q = `origin`,
// and unbiased elsewhere. Threads may write different rows of one tile at once.
void put_binary_code(std::span<const float> x, std::span<const float> origin, float bias, std::size_t row,
                     std::uint8_t* tiles);

class BinaryQuery {
 public:
  explicit BinaryQuery(std::span<const float> query);

  // The standard deviation that the query's rounding adds to an estimate, in the row's steps.
  float noise() const { return noise_; }

  // Writes each row's estimate plus `headroom` times its step. Prefetches the tiles at `next` towards the end.
  void bound(std::span<const std::uint8_t> tiles, float headroom, float* out,
             std::span<const std::uint8_t> next = {}) const;

 private:
  // A lookup table for every four dimensions: the query's product with each 4-bit pattern, in units above the minimum.
  AlignedVector<std::uint8_t> tables_;
  float unit_ = 0;
  float least_ = 0;
  float noise_ = 0;
};

}  // namespace whyvec::compute
