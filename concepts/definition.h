// Makes a concept of examples, or of a direction. All rows are as the metric sees them: at unit length, under cosine.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "compute/matrix.h"
#include "whyvec/dictionary.h"

namespace whyvec::concepts {

struct Evidence {
  compute::MatrixView items;     // A sample of all.
  compute::MatrixView examples;  // Or none, where there is a direction.
  std::span<const float> direction;
  compute::MatrixView counter_examples;  // Or none.
  double odds = 1;                       // Examples for each counter-example, before either was sampled.
  std::optional<double> share;           // Of the items that are to pass.
};

// Leaves the name empty.
OwnConcept define(const Evidence& evidence);

// The concepts as a dictionary without a limit on active ones. There must be one.
Dictionary dictionary_of(std::span<const OwnConcept> own, bool unit_length);

}  // namespace whyvec::concepts
