// The inputs for defining a concept from examples or from a direction. Under cosine, all rows have unit length.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "compute/matrix.h"
#include "whyvec/dictionary.h"

namespace whyvec::concepts {

struct Evidence {
  compute::MatrixView items;     // A sample of all items.
  compute::MatrixView examples;  // Empty if `direction` is given.
  std::span<const float> direction;
  compute::MatrixView counter_examples;  // May be empty.
  double odds = 1;                       // The ratio of examples to counter-examples, before sampling.
  std::optional<double> share;           // The share of the items that should get the concept.
};

// Leaves the name empty.
OwnConcept define(const Evidence& evidence);

// Converts own concepts to a dictionary with no limit on active concepts. `own` must not be empty.
Dictionary dictionary_of(std::span<const OwnConcept> own, bool unit_length);

}  // namespace whyvec::concepts
