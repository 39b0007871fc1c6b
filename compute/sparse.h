#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compute/matrix.h"

namespace whyvec::compute {

using ConceptNumber = std::uint16_t;

// A value for each of a few concepts, sorted by number: an item's code, or a pair's explanation vector.
struct SparseView {
  std::span<const ConceptNumber> numbers;
  std::span<const float> values;

  std::size_t size() const { return numbers.size(); }

  void prefetch() const {
    compute::prefetch(numbers);
    compute::prefetch(values);
  }

  // The value for a concept, or 0.
  float at(ConceptNumber number) const {
    if (numbers.empty()) return 0;
    std::size_t last = 0;  // A binary search without branches, half of which would be mispredicted.
    for (std::size_t left = size(); left > 1; left -= left / 2)
      last += left / 2 * static_cast<std::size_t>(numbers[last + left / 2] <= number);
    return numbers[last] == number ? values[last] : 0;
  }
};

struct SparseVector {
  std::vector<ConceptNumber> numbers;
  std::vector<float> values;

  std::size_t size() const { return numbers.size(); }
  SparseView view() const { return {numbers, values}; }

  void push_back(ConceptNumber number, float value) {
    numbers.push_back(number);
    values.push_back(value);
  }
  void clear() {
    numbers.clear();
    values.clear();
  }
};

}  // namespace whyvec::compute
