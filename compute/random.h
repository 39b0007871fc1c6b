#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

namespace whyvec::compute {

// Random numbers that are identical with every standard library, unlike those of <random>'s distributions.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::size_t below(std::size_t bound) { return engine_() % bound; }

  // In [-1, 1).
  float symmetric() { return static_cast<float>(engine_() >> 40U) * 0x1p-23F - 1; }

  // Approximately Gaussian, with a standard deviation of 1.
  float bell() { return symmetric() + symmetric() + symmetric(); }

  template <class T>
  void shuffle(std::vector<T>& values) {
    for (std::size_t i = values.size(); i > 1; --i) std::swap(values[i - 1], values[below(i)]);
  }

  std::vector<std::uint32_t> permutation(std::size_t count) {
    std::vector<std::uint32_t> values(count);
    std::iota(values.begin(), values.end(), 0U);
    shuffle(values);
    return values;
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace whyvec::compute
