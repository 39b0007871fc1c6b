#include "concepts/vocabulary.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "compute/dense.h"
#include "compute/select.h"
#include "concepts/autoencoder.h"
#include "whyvec/error.h"

namespace whyvec::concepts {

Vocabulary::Vocabulary(std::span<const Word> words, std::size_t dimensions)
    : words_(words.size(), dimensions), borne_(std::clamp<std::size_t>(words.size() / 50, 1, 5)) {
  if (words.size() < 2) throw Error(ErrorCode::kInvalidArgument, "a vocabulary has two words or more");
  std::vector<float> mean(dimensions);
  for (const auto& [text, vector] : words) {
    if (vector.size() != dimensions || !std::isfinite(compute::dot(vector, vector))) {
      throw Error(ErrorCode::kInvalidArgument,
                  std::format("the word '{:.100}' needs a finite vector of {} dimensions", text, dimensions));
    }
    compute::combine(1, mean, input_scale(vector, 1) / static_cast<float>(words.size()), vector, mean);
  }
  std::vector<float> way(dimensions);
  for (std::size_t i = 0; i < words.size(); ++i) {
    compute::combine(input_scale(words[i].vector, 1), words[i].vector, -1, mean, way);
    normalise(way);
    words_.set(i, way, 0);
  }
}

std::vector<std::uint32_t> Vocabulary::nearest(compute::MatrixView ways, std::size_t count) const {
  compute::Matrix products(ways.rows, words_.stride());
  words_.multiply(ways, products.values().data());
  std::vector<std::uint32_t> all;
  std::vector<std::uint32_t> best;
  for (std::size_t i = 0; i < ways.rows; ++i) {
    compute::select_largest(products[i], count, compute::kNoScore, 0, best);
    all.insert(all.end(), best.begin(), best.begin() + static_cast<std::ptrdiff_t>(count));
  }
  return all;
}

}  // namespace whyvec::concepts
