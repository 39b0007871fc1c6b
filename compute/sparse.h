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
    const auto found = std::ranges::lower_bound(numbers, number);
    return found != numbers.end() && *found == number ? values[static_cast<std::size_t>(found - numbers.begin())] : 0;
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
