#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "whyvec/dictionary.h"
#include "whyvec/item.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec {

using Similarity = std::function<double(std::span<const double> a, std::span<const double> b)>;

// Explains vectors that are in no store. Immutable, cheap to copy, and safe to share between threads.
class Explainer {
 public:
  Explainer(Dictionary dictionary, Metric metric, std::span<const ConceptName> names = {});

  const Dictionary& dictionary() const;

  // The vector's concepts, strongest first.
  std::vector<Activation> encode(std::span<const float> vector) const;

  Explanation explain(std::span<const float> a, std::span<const float> b, std::size_t reasons = kAll) const;

  // Removes each concept and calls `similarity` again. An arbitrary function has no shares, so contributions
  // are 0 and the remainder is the whole score.
  Explanation explain(std::span<const float> a, std::span<const float> b, const Similarity& similarity,
                      std::size_t reasons = kAll) const;

 private:
  friend class Store;
  struct State;
  explicit Explainer(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

}  // namespace whyvec
