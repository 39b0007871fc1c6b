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
  // `means` has each concept's mean activation, and then each own concept's. Without them, a boost's unit is the mean
  // among the vectors that are re-ranked.
  Explainer(Dictionary dictionary, Metric metric, std::span<const ConceptName> names = {},
            std::vector<OwnConcept> own_concepts = {}, std::vector<float> means = {});

  const Dictionary& dictionary() const;

  // The vector's concepts, strongest first.
  std::vector<Activation> encode(std::span<const float> vector) const;
  Code code(std::span<const float> vector) const;

  // Whether each of `vectors`, which is [n, dimensions], passes a filter on concepts. It may hold no percentile.
  std::vector<bool> filter(std::span<const float> vectors, std::string_view where) const;

  // An exact search among these vectors, with a filter, steering and reasons. Without `ids`, theirs are their
  // positions.
  SearchResult rerank(std::span<const float> query, std::span<const float> vectors, const SearchOptions& options = {},
                      std::span<const std::string> ids = {}) const;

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
