#pragma once

#include <cstdint>

#include "compute/gpu/warp.h"

namespace whyvec::index {

// 64 blocks of a concept's directory.
struct DirectoryWord {
  std::uint64_t blocks = 0;  // Those that have the concept.
  std::uint64_t before = 0;  // How many such blocks the earlier words have.

  WHYVEC_ON_GPU bool lists(std::uint32_t block) const { return (blocks >> (block % 64) & 1U) != 0; }

  // Among all the blocks that are listed.
  WHYVEC_ON_GPU std::uint64_t position_of(std::uint32_t block) const {
    return before + compute::Warp::count_bits(blocks & ((std::uint64_t{1} << (block % 64)) - 1));
  }
};

}  // namespace whyvec::index
