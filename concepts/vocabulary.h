#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compute/matrix.h"
#include "compute/quantisation/byte_matrix.h"
#include "whyvec/options.h"

namespace whyvec::concepts {

// Words in the items' embedding space. Words and items are each centred on their own mean, to close the modality gap.
class Vocabulary {
 public:
  // Throws kInvalidArgument unless there are two words or more, all of these dimensions.
  Vocabulary(std::span<const Word> words, std::size_t dimensions);

  // The number of words assigned to each item: one in a small vocabulary, up to five in a large one with synonyms.
  std::size_t borne() const { return borne_; }

  // For each direction from the items' mean, returns the positions of the `count` best-aligned words, best first.
  std::vector<std::uint32_t> nearest(compute::MatrixView ways, std::size_t count) const;

 private:
  compute::ByteMatrix words_;
  std::size_t borne_;
};

}  // namespace whyvec::concepts
