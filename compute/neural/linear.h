// A neural network's linear layer in integers of 8 or 16 bits.
//
// Plain rounding would lose too much, because a transformer's activations have a few huge channels. So each input
// channel is first centred and scaled to balance it with its weights, a Hadamard transform then spreads what is left of
// the outliers, and each run of 64 bytes gets its own step. The weights undo the first two.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "compute/job.h"
#include "compute/matrix.h"

namespace whyvec::compute {

// Output j is weights[j] . x + bias[j]. A row's result depends neither on the other rows nor on the number of threads.
// Safe to share between threads.
class Linear {
 public:
  // The error is about 1.5% of the outputs' spread with 8 bits. With 16 it is negligible, and the time doubles.
  enum class Bits : std::uint8_t { k8, k16 };

  // `typical` has a sample of inputs. Other inputs work too, but with larger errors.
  Linear(MatrixView weights, std::span<const float> bias, MatrixView typical, Bits bits, const Job& job);

  std::size_t outputs() const { return outputs_; }

  // Calls take(row, outputs) once for each row of `inputs`, on the job's threads. It may change the outputs.
  using Take = std::function<void(std::size_t row, std::span<float> outputs)>;
  void apply(MatrixView inputs, const Take& take, const Job& job) const;

  static constexpr std::size_t kQuads = 16;  // In a run. A quad is four bytes: four values, or two.
  static constexpr std::size_t kPanel = 16;

  // The weights of kPanel outputs for one run of inputs.
  struct alignas(kCacheLine) Block {
    std::array<std::array<std::int32_t, kPanel>, kQuads> quads;
    std::array<std::int32_t, kPanel> starts;  // They cancel the offset that makes the inputs unsigned.
    std::array<float, kPanel> steps;
  };

 private:
  std::size_t outputs_;
  Bits bits_;
  std::vector<float> mean_;
  std::vector<float> factors_;  // With random signs, and padded with zeros for the Hadamard transform.
  std::vector<float> biases_;
  std::vector<Block> blocks_;  // [panel, run]
};

}  // namespace whyvec::compute
