#pragma once

#include <cstdint>

#include "compute/gpu/warp.h"

namespace whyvec::index {

// A concept's directory tells which blocks contain it. Each word covers 64 blocks.
struct DirectoryWord {
  std::uint64_t blocks = 0;  // A bit for each block that has the concept.
  std::uint64_t before = 0;  // The number of such blocks in earlier words.

  WHYVEC_ON_GPU bool lists(std::uint32_t block) const { return (blocks >> (block % 64) & 1U) != 0; }

  // The block's position among the blocks that have the concept.
  WHYVEC_ON_GPU std::uint64_t position_of(std::uint32_t block) const {
    return before + compute::Warp::count_bits(blocks & ((std::uint64_t{1} << (block % 64)) - 1));
  }
};

}  // namespace whyvec::index
