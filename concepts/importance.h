#pragma once

#include <span>
#include <vector>

#include "compute/floats.h"
#include "compute/sparse.h"
#include "concepts/autoencoder.h"
#include "whyvec/explainer.h"
#include "whyvec/item.h"

namespace whyvec::concepts {

struct Encoded {
  compute::Floats embedding;
  compute::SparseView code;

  void prefetch() const {
    code.prefetch();
    compute::prefetch<float>(embedding);
  }
};

struct Part {
  compute::ConceptNumber number = 0;
  double importance = 0;
  double contribution = 0;
};

// A score, split by concept.
struct Breakdown {
  double score = 0;
  double baseline = 0;
  std::vector<Part> parts;  // By rising number.
};

// The sorted union of two codes' concepts, and the position in it of each entry of either code.
struct MergedCodes {
  std::vector<compute::ConceptNumber> numbers;
  std::vector<std::uint32_t> of_a;
  std::vector<std::uint32_t> of_b;

  void assign(compute::SparseView a, compute::SparseView b);
  std::vector<Part> parts() const;
};

// In closed form, at two dot products for each concept of the two codes.
Breakdown break_down(const Autoencoder& autoencoder, Metric metric, const Encoded& a, const Encoded& b);

// By removing each concept and scoring again, in float64. Gives importances only.
Breakdown break_down(const Autoencoder& autoencoder, const Similarity& similarity, const Encoded& a, const Encoded& b);

compute::SparseVector explanation_vector(const Breakdown& breakdown);

// The cosine between two pairs' importances, or 0 if either has none.
double agreement(const Breakdown& a, const Breakdown& b);

}  // namespace whyvec::concepts
