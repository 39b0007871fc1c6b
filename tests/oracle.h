// The definitions, computed slowly in float64. Every fast path is held against these.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "whyvec/whyvec.h"

namespace whyvec::oracle {

using Vector = std::vector<double>;
using Sparse = std::map<std::uint32_t, double>;  // By position in the dictionary.

Vector widen(std::span<const float> vector);
double dot(const Vector& a, const Vector& b);
double score(Metric metric, const Vector& a, const Vector& b);

Sparse encode(const Dictionary& dictionary, std::span<const float> embedding);

// a, less one concept.
Vector without(const Dictionary& dictionary, const Vector& a, std::uint32_t k, double activation);

// By removing each concept and scoring again.
Sparse importances(const Dictionary& dictionary, Metric metric, std::span<const float> a, const Sparse& code_a,
                   std::span<const float> b, const Sparse& code_b);
Sparse importances(const Dictionary& dictionary, Metric metric, std::span<const float> a, std::span<const float> b);

double cosine(const Sparse& a, const Sparse& b);

struct Ranked {
  std::string id;
  double score = 0;
};

// The items that pass, best first.
std::vector<Ranked> search(std::span<const Item> items, Metric metric, std::span<const float> query,
                           const std::function<bool(const Item&)>& passes);

// The share of the first k that were found, where a tie with the kth counts.
double recall(const SearchResult& found, const std::vector<Ranked>& truth, std::size_t k);

}  // namespace whyvec::oracle
