#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "compute/dense.h"
#include "compute/select.h"
#include "concepts/formulas.h"
#include "index/vector_index.h"
#include "query/search/scan_rules.h"

namespace whyvec::query {

// Keeps the k values that come first under `Before`.
template <class T, class Before>
class TopK {
 public:
  TopK(std::size_t k, Before before) : k_(k), before_(std::move(before)) {
    heap_.reserve(std::min<std::size_t>(k, 128));
  }

  bool full() const { return heap_.size() == k_; }
  const T& last() const { return heap_.front(); }
  std::span<const T> unsorted() const { return heap_; }

  void offer(const T& value) {
    if (!full()) {
      heap_.push_back(value);
      std::ranges::push_heap(heap_, before_);
      return;
    }
    if (k_ > 0 && before_(value, last())) replace_top(heap_.data(), k_, value, before_);
  }

  std::vector<T> sorted() && {
    std::ranges::sort_heap(heap_, before_);
    return std::move(heap_);
  }

 private:
  std::size_t k_;
  Before before_;
  std::vector<T> heap_;
};

// The order of all results: by falling score, and ties by id.
struct BetterRow {
  const index::VectorIndex* index;

  bool operator()(const Scored& a, const Scored& b) const {
    return a.score != b.score ? a.score > b.score : index->id(a.row) < index->id(b.row);
  }
};

using BestRows = TopK<Scored, BetterRow>;

// The score that users see.
class ExactScore {
 public:
  ExactScore(Metric metric, std::span<const float> query)
      : metric_(metric), query_(query), squared_length_(compute::dot(query, query)) {}

  float operator()(std::span<const float> x) const { return static_cast<float>(unrounded(x)); }

  // As explanations give it.
  double unrounded(std::span<const float> x) const {
    concepts::PairTerms terms{.aa = squared_length_};
    if (metric_ == Metric::kL2) {
      terms.distance = compute::squared_distance(query_, x);
    } else if (metric_ == Metric::kDot) {
      terms.ab = compute::dot(query_, x);
    } else {
      const auto [ab, bb] = compute::dot_and_square(query_, x);
      terms = {.ab = ab, .aa = squared_length_, .bb = bb};
    }
    return concepts::score(metric_, terms);
  }

 private:
  Metric metric_;
  std::span<const float> query_;
  float squared_length_;
};

}  // namespace whyvec::query
