#include "compute/quantisation/byte_matrix.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "compute/dense.h"
#include "compute/select.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/quantisation/byte_matrix.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// This must follow the two lines above.
#include "compute/quantisation/byte_products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace whyvec::compute::HWY_NAMESPACE {
namespace {

constexpr std::size_t kPanel = ByteMatrix::kPanel;

// Narrow sums cover a run of kRun dimensions. Inputs and weights are scaled so that no run's norm exceeds kLongestRun
// steps, so the sum fits.
constexpr std::size_t kRun = 64;
constexpr float kLongestRun = 177;  // Rounding adds 4 at most, and 181 squared is below 2^15.

float largest_kernel(std::span<const float> x) {
  auto largest = hn::Set(kFloats, 1e-30F);
  for (std::size_t i = 0; i < x.size(); i += kLanes) {
    largest = hn::Max(largest, hn::Abs(hn::LoadN(kFloats, &x[i], x.size() - i)));
  }
  return hn::ReduceMax(kFloats, largest);
}

// The smallest step that keeps values within `levels` and runs within kLongestRun, and is exact for the maximum.
float step_kernel(std::span<const float> x, float levels) {
  const float step = largest_kernel(x) / levels;
  float longest = kLongestRun * kLongestRun;
  for (std::size_t first = 0; first < x.size(); first += kRun) {
    auto squares = hn::Zero(kFloats);
    for (std::size_t i = first; i < std::min(first + kRun, x.size()); i += kLanes) {
      const auto steps = hn::Mul(hn::LoadN(kFloats, &x[i], x.size() - i), hn::Set(kFloats, 1 / step));
      squares = hn::MulAdd(steps, steps, squares);
    }
    longest = std::max(longest, hn::ReduceSum(kFloats, squares));
  }
  return step * (levels / std::floor(levels * kLongestRun / std::sqrt(longest)));
}

void round_kernel(std::span<const float> x, float step, std::int8_t* out) {
  const hn::Rebind<std::int8_t, decltype(kFloats)> bytes;
  for (std::size_t i = 0; i < x.size(); i += kLanes) {
    const auto steps = hn::NearestInt(hn::Mul(hn::LoadN(kFloats, &x[i], x.size() - i), hn::Set(kFloats, 1 / step)));
    hn::StoreN(hn::DemoteTo(bytes, steps), bytes, out + i, x.size() - i);
  }
}

struct Product {
  std::size_t quads;
  std::size_t stride;
  const std::uint8_t* weights;
  const float* steps;
  const float* biases;
  const std::int32_t* inputs;  // [rows, quads], four bytes each
  const float* input_steps;
  float* out;
  std::size_t run_quads = kNarrow ? kRun / 4 : quads;
  std::size_t runs = ceil_div(quads, run_quads);
  const std::int32_t* starts = nullptr;  // [rows, runs]
};

// Tile sizes are chosen so that all sums stay in registers.
constexpr std::size_t kTileVectors = kLanes == 16 ? 4 : 2;
constexpr std::size_t kRowVectors = kLanes == 16 ? 4 : 8;
constexpr std::size_t kMostRows = 6;

template <std::size_t kRows, std::size_t kVectors>
HWY_NOINLINE void multiply_block(const Product& HWY_RESTRICT p, std::size_t row, std::size_t column) {
  const auto* weights =
      reinterpret_cast<const std::int32_t*>(p.weights) + column / kPanel * p.quads * kPanel + column % kPanel;
  const std::int32_t* inputs = p.inputs + row * p.quads;
  Sums totals[kRows * kVectors];
  HWY_UNROLL(24)
  for (std::size_t i = 0; i < kRows * kVectors; ++i) totals[i] = hn::Zero(kInts);
  for (std::size_t run = 0; run < (kNarrow ? p.runs : 1); ++run) {
    Sums sums[kRows * kVectors];
    HWY_UNROLL(24)
    for (std::size_t i = 0; i < kRows * kVectors; ++i)
      sums[i] = hn::Set(kInts, p.starts[(row + i / kVectors) * p.runs + run]);
    std::size_t quad = run * p.run_quads;
    const std::size_t end = std::min(quad + p.run_quads, p.quads);
    do {
      HWY_UNROLL(24)
      for (std::size_t i = 0; i < kRows * kVectors; ++i)
        sums[i] = add_products(hn::Load(kInts, weights + quad * kPanel + i % kVectors * kLanes),
                               hn::Set(kInts, inputs[i / kVectors * p.quads + quad]), sums[i]);
    } while (++quad < end);
    HWY_UNROLL(24)
    for (std::size_t i = 0; i < kRows * kVectors; ++i) totals[i] = hn::Add(totals[i], widened(sums[i]));
  }
  HWY_UNROLL(24)
  for (std::size_t i = 0; i < kRows * kVectors; ++i) {
    const std::size_t r = row + i / kVectors;
    const std::size_t c = column + i % kVectors * kLanes;
    const auto step = hn::Mul(hn::LoadU(kFloats, p.steps + c), hn::Set(kFloats, p.input_steps[r]));
    const auto result = hn::MulAdd(hn::ConvertTo(kFloats, totals[i]), step, hn::LoadU(kFloats, p.biases + c));
    hn::StoreU(result, kFloats, p.out + r * p.stride + c);
  }
}

void multiply_kernel(std::size_t rows, std::size_t quads, std::size_t stride, const std::uint8_t* weights,
                     const float* steps, const float* biases, const std::int32_t* inputs, const float* input_steps,
                     float* out) {
  Product product{quads, stride, weights, steps, biases, inputs, input_steps, out};
  thread_local std::vector<std::int32_t> starts;
  starts.clear();
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t first = 0; first < quads; first += product.run_quads)
      starts.push_back(start_of({inputs + row * quads + first, std::min(product.run_quads, quads - first)}, 128));
  }
  product.starts = starts.data();
  const std::size_t tiled = rows / kMostRows * kMostRows;
  for (std::size_t panel = 0; panel < stride; panel += kPanel) {
    for (std::size_t column = panel; column < panel + kPanel; column += kTileVectors * kLanes) {
      for (std::size_t row = 0; row < tiled; row += kMostRows)
        multiply_block<kMostRows, kTileVectors>(product, row, column);
    }
    for (std::size_t column = panel; column < panel + kPanel; column += kRowVectors * kLanes) {
      for (std::size_t row = tiled; row < rows; ++row) multiply_block<1, kRowVectors>(product, row, column);
    }
  }
}

}  // namespace
}  // namespace whyvec::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace whyvec::compute {

HWY_EXPORT(largest_kernel);
HWY_EXPORT(step_kernel);
HWY_EXPORT(round_kernel);
HWY_EXPORT(multiply_kernel);

constexpr float kByteLevels = 127;
constexpr float kInputLevels = 63;  // So that two products never saturate 16 bits.

float quantise_bytes(std::span<const float> x, std::int8_t* out) {
  const float step = HWY_DYNAMIC_DISPATCH(largest_kernel)(x) / kByteLevels;
  HWY_DYNAMIC_DISPATCH(round_kernel)(x, step, out);
  return step;
}

ByteMatrix::ByteMatrix(std::size_t outputs, std::size_t dimensions)
    : quads_(ceil_div(dimensions, 4)),
      weights_(round_up(outputs, kPanel) * quads_ * 4),
      steps_(round_up(outputs, kPanel)),
      biases_(steps_.size(), kNoScore),
      largest_step_(ceil_div(outputs, kPanel)),
      largest_length_(largest_step_.size()) {}

void ByteMatrix::set(std::size_t output, std::span<const float> weights, float bias) {
  thread_local std::vector<std::uint32_t> scratch;
  scratch.assign(quads_, 0);
  const std::span quads = scratch;
  const std::size_t panel = output / kPanel;
  steps_[output] = HWY_DYNAMIC_DISPATCH(step_kernel)(weights, kByteLevels);
  HWY_DYNAMIC_DISPATCH(round_kernel)(weights, steps_[output], reinterpret_cast<std::int8_t*>(quads.data()));
  biases_[output] = bias;
  largest_step_[panel] = std::max(largest_step_[panel], steps_[output]);
  largest_length_[panel] = std::max(largest_length_[panel], std::sqrt(dot(weights, weights)));
  std::uint8_t* column = &weights_[(panel * quads_ * kPanel + output % kPanel) * 4];
  for (std::size_t i = 0; i < quads.size(); ++i) {
    const std::uint32_t raised = quads[i] ^ 0x8080'8080U;
    std::memcpy(column + i * kPanel * 4, &raised, 4);
  }
}

void ByteMatrix::multiply(MatrixView inputs, float* out) const {
  thread_local std::vector<std::int32_t> quads;
  thread_local std::vector<float> input_steps;
  quads.assign(inputs.rows * quads_, 0);
  input_steps.resize(inputs.rows);
  for (std::size_t row = 0; row < inputs.rows; ++row) {
    input_steps[row] = HWY_DYNAMIC_DISPATCH(step_kernel)(inputs[row], kInputLevels);
    HWY_DYNAMIC_DISPATCH(round_kernel)(inputs[row], input_steps[row],
                                       reinterpret_cast<std::int8_t*>(&quads[row * quads_]));
  }
  HWY_DYNAMIC_DISPATCH(multiply_kernel)(inputs.rows, quads_, stride(), weights_.data(), steps_.data(), biases_.data(),
                                        quads.data(), input_steps.data(), out);
}

float ByteMatrix::noise(std::span<const float> input) const {
  const float from_input = HWY_DYNAMIC_DISPATCH(step_kernel)(input, kInputLevels) * std::ranges::max(largest_length_);
  const float from_weights = std::ranges::max(largest_step_) * std::sqrt(dot(input, input));
  return kRoundingNoise * std::hypot(from_input, from_weights);
}

}  // namespace whyvec::compute
#endif
