#pragma once

#include <cstddef>
#include <cstdint>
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

// Explains vectors without a store. Immutable, cheap to copy, and safe to share between threads.
class Explainer {
 public:
  // `means` holds the mean activation of each dictionary concept, and then of each own concept. They are the units of
  // boosts. If it is empty, the means are taken over the vectors that are re-ranked. `ignored` is as in
  // Store::ignore().
  Explainer(Dictionary dictionary, Metric metric, std::span<const ConceptName> names = {},
            std::vector<OwnConcept> own_concepts = {}, std::vector<float> means = {},
            std::span<const std::uint32_t> ignored = {});

  const Dictionary& dictionary() const;

  // Returns the vector's concepts, strongest first.
  std::vector<Activation> encode(std::span<const float> vector) const;
  Code code(std::span<const float> vector) const;

  // Returns whether each of `vectors`, [n, dimensions], passes a filter on concepts. Percentiles are not allowed.
  std::vector<bool> filter(std::span<const float> vectors, std::string_view where) const;

  // Searches `vectors` exactly, with a filter, steering and reasons. Without `ids`, a hit's id is its position.
  SearchResult rerank(std::span<const float> query, std::span<const float> vectors, const SearchOptions& options = {},
                      std::span<const std::string> ids = {}) const;

  Explanation explain(std::span<const float> a, std::span<const float> b, std::size_t reasons = kMainReasons) const;

  // Explains a custom similarity by removing each concept and calling `similarity` again. An arbitrary function cannot
  // be split into a sum, so contributions are 0 and the remainder is the whole score.
  Explanation explain(std::span<const float> a, std::span<const float> b, const Similarity& similarity,
                      std::size_t reasons = kMainReasons) const;

 private:
  friend class Store;
  struct State;
  explicit Explainer(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

}  // namespace whyvec
