#include "compute/byte_matrix.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "compute/dense.h"
#include "compute/select.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/byte_matrix.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace whyvec::compute::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<float, 16> kFloats;
constexpr hn::RebindToSigned<decltype(kFloats)> kInts;
constexpr std::size_t kLanes = hn::MaxLanes(kFloats);
constexpr std::size_t kPanel = ByteMatrix::kPanel;

float byte_step_kernel(std::span<const float> x, int levels) {
  auto largest = hn::Set(kFloats, 1e-30F);
  for (std::size_t i = 0; i < x.size(); i += kLanes) {
    largest = hn::Max(largest, hn::Abs(hn::LoadN(kFloats, &x[i], x.size() - i)));
  }
  return hn::ReduceMax(kFloats, largest) / static_cast<float>(levels);
}

float quantise_bytes_kernel(std::span<const float> x, int levels, std::int8_t* out) {
  const float step = byte_step_kernel(x, levels);
  const hn::Rebind<std::int8_t, decltype(kFloats)> bytes;
  for (std::size_t i = 0; i < x.size(); i += kLanes) {
    const auto steps = hn::NearestInt(hn::Mul(hn::LoadN(kFloats, &x[i], x.size() - i), hn::Set(kFloats, 1 / step)));
    hn::StoreN(hn::DemoteTo(bytes, steps), bytes, out + i, x.size() - i);
  }
  return step;
}

struct Product {
  std::size_t quads;
  std::size_t stride;
  const std::int8_t* weights;
  const std::int32_t* offsets;
  const float* steps;
  const float* biases;
  const std::int32_t* inputs;  // [rows, quads], four unsigned bytes each
  const float* input_steps;
  float* out;
};

// As many sums as the registers hold.
constexpr std::size_t kTileVectors = kLanes == 16 ? 4 : 2;
constexpr std::size_t kRowVectors = kLanes == 16 ? 4 : 8;
constexpr std::size_t kMostRows = kLanes == 16 ? 6 : 4;

template <std::size_t kRows, std::size_t kVectors>
HWY_NOINLINE void multiply_block(const Product& p, std::size_t row, std::size_t column) {
  const hn::Repartition<std::int8_t, decltype(kInts)> signed_bytes;
  const hn::Repartition<std::uint8_t, decltype(kInts)> unsigned_bytes;
  const std::int8_t* weights = p.weights + (column / kPanel * p.quads * kPanel + column % kPanel) * 4;
  const std::int32_t* inputs = p.inputs + row * p.quads;
  hn::Vec<decltype(kInts)> sums[kRows * kVectors];
  HWY_UNROLL(24)
  for (std::size_t i = 0; i < kRows * kVectors; ++i)
    sums[i] = hn::LoadU(kInts, p.offsets + column + i % kVectors * kLanes);
  std::size_t quad = 0;
  do {
    HWY_UNROLL(24)
    for (std::size_t i = 0; i < kRows * kVectors; ++i) {
      const auto x = hn::BitCast(unsigned_bytes, hn::Set(kInts, inputs[i / kVectors * p.quads + quad]));
      const auto w = hn::Load(signed_bytes, weights + (quad * kPanel + i % kVectors * kLanes) * 4);
#if HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL
      const hn::Repartition<std::int16_t, decltype(kInts)> shorts;
      const auto pairs = hn::SatWidenMulPairwiseAdd(shorts, x, w);
      sums[i] = hn::Add(sums[i], hn::WidenMulPairwiseAdd(kInts, pairs, hn::Set(shorts, 1)));
#else
      sums[i] = hn::SumOfMulQuadAccumulate(kInts, x, w, sums[i]);
#endif
    }
  } while (++quad < p.quads);
  HWY_UNROLL(24)
  for (std::size_t i = 0; i < kRows * kVectors; ++i) {
    const std::size_t r = row + i / kVectors;
    const std::size_t c = column + i % kVectors * kLanes;
    const auto step = hn::Mul(hn::LoadU(kFloats, p.steps + c), hn::Set(kFloats, p.input_steps[r]));
    const auto result = hn::MulAdd(hn::ConvertTo(kFloats, sums[i]), step, hn::LoadU(kFloats, p.biases + c));
    hn::StoreU(result, kFloats, p.out + r * p.stride + c);
  }
}

void multiply_kernel(std::size_t rows, std::size_t quads, std::size_t stride, const std::int8_t* weights,
                     const std::int32_t* offsets, const float* steps, const float* biases, const std::int32_t* inputs,
                     const float* input_steps, float* out) {
  const Product product{quads, stride, weights, offsets, steps, biases, inputs, input_steps, out};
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

HWY_EXPORT(byte_step_kernel);
HWY_EXPORT(quantise_bytes_kernel);
HWY_EXPORT(multiply_kernel);

// Inputs have seven bits, so that two products add up within 16. That halves the work where VNNI is absent.
constexpr int kInputLevels = 63;

float quantise_bytes(std::span<const float> x, std::int8_t* out) {
  return HWY_DYNAMIC_DISPATCH(quantise_bytes_kernel)(x, 127, out);
}

ByteMatrix::ByteMatrix(std::size_t outputs, std::size_t dimensions)
    : quads_(ceil_div(dimensions, 4)),
      weights_(round_up(outputs, kPanel) * quads_ * 4),
      offsets_(round_up(outputs, kPanel)),
      steps_(offsets_.size()),
      biases_(offsets_.size(), kNoScore),
      largest_step_(ceil_div(outputs, kPanel)),
      largest_length_(largest_step_.size()) {}

void ByteMatrix::set(std::size_t output, std::span<const float> weights, float bias) {
  thread_local std::vector<std::int8_t> scratch;
  scratch.assign(quads_ * 4, 0);
  const std::span bytes = scratch;
  const std::size_t panel = output / kPanel;
  steps_[output] = quantise_bytes(weights, bytes.data());
  offsets_[output] = -(kInputLevels + 1) * std::accumulate(bytes.begin(), bytes.end(), 0);
  biases_[output] = bias;
  largest_step_[panel] = std::max(largest_step_[panel], steps_[output]);
  largest_length_[panel] = std::max(largest_length_[panel], std::sqrt(dot(weights, weights)));
  std::int8_t* column = &weights_[(panel * quads_ * kPanel + output % kPanel) * 4];
  for (std::size_t i = 0; i < bytes.size(); i += 4) std::memcpy(column + i * kPanel, &bytes[i], 4);
}

void ByteMatrix::multiply(MatrixView inputs, float* out) const {
  thread_local std::vector<std::int32_t> quads;
  thread_local std::vector<float> input_steps;
  quads.assign(inputs.rows * quads_, 0);
  input_steps.resize(inputs.rows);
  for (std::size_t row = 0; row < inputs.rows; ++row) {
    input_steps[row] = HWY_DYNAMIC_DISPATCH(quantise_bytes_kernel)(
        inputs[row], kInputLevels, reinterpret_cast<std::int8_t*>(&quads[row * quads_]));
  }
  for (std::int32_t& quad : quads) quad = (quad & 0x7F7F'7F7F) ^ 0x4040'4040;  // Adds 64 to each byte.
  HWY_DYNAMIC_DISPATCH(multiply_kernel)(inputs.rows, quads_, stride(), weights_.data(), offsets_.data(), steps_.data(),
                                        biases_.data(), quads.data(), input_steps.data(), out);
}

float ByteMatrix::noise(std::span<const float> input) const {
  const float from_input =
      HWY_DYNAMIC_DISPATCH(byte_step_kernel)(input, kInputLevels) * std::ranges::max(largest_length_);
  const float from_weights = std::ranges::max(largest_step_) * std::sqrt(dot(input, input));
  return kRoundingNoise * std::hypot(from_input, from_weights);
}

}  // namespace whyvec::compute
#endif
