#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compute/matrix.h"
#include "compute/quantisation/byte_matrix.h"
#include "whyvec/options.h"

namespace whyvec::concepts {

// Words in the items' space. Each side is taken from its own mean, since photos and text lie apart there.
class Vocabulary {
 public:
  // Throws kInvalidArgument unless there are two words or more, all of these dimensions.
  Vocabulary(std::span<const Word> words, std::size_t dimensions);

  // How many words an item bears: one in a small vocabulary, and up to five in a large one, which has synonyms.
  std::size_t borne() const { return borne_; }

  // For each way from the items' mean, the positions of the `count` words that point most that way, best first.
  std::vector<std::uint32_t> nearest(compute::MatrixView ways, std::size_t count) const;

 private:
  compute::ByteMatrix words_;
  std::size_t borne_;
};

}  // namespace whyvec::concepts
