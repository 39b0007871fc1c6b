#include "compute/neural/linear.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compute/dense.h"
#include "compute/random.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/neural/linear.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// This must follow the two lines above.
#include "compute/quantisation/byte_products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace whyvec::compute::HWY_NAMESPACE {
namespace {

using Block = Linear::Block;
using Bits = Linear::Bits;
constexpr std::size_t kPanel = Linear::kPanel;
constexpr std::size_t kQuads = Linear::kQuads;

constexpr int kLevels = 90;          // Two products of 2 * 90 and 90 fit 16 bits.
constexpr float kLongestHalf = 178;  // Rounding adds under 3, and 181 squared is below 2^15.

constexpr float kWideLevels = 8000;  // A run's 32 products fit 32 bits.

constexpr std::size_t run_length(Bits bits) { return (bits == Bits::k8 ? 4 : 2) * kQuads; }

// All of a tile's sums stay in registers.
constexpr std::size_t kTileRows = 6;
constexpr std::size_t kTileVectors = kLanes == 16 ? 4 : 2;

struct Run {
  std::array<std::int32_t, kQuads> quads;
  float step;
};

// Rounds a run to 8 bits and adds `offset`. The step bounds the norm of the values in each narrow sum.
HWY_INLINE void quantise_narrow(const float* x, int offset, Run& run) {
  constexpr std::size_t kRun = run_length(Bits::k8);
  auto largest = hn::Set(kFloats, 1e-18F);
  auto squares = hn::Zero(kFloats);
  for (std::size_t i = 0; i < kRun; i += kLanes) {
    const auto values = hn::LoadU(kFloats, x + i);
    largest = hn::Max(largest, hn::Abs(values));
    squares = hn::MulAdd(values, values, squares);
  }
#if HWY_TARGET != HWY_SCALAR
  const auto first_half = hn::Eq(hn::And(hn::Iota(kInts, 0), hn::Set(kInts, 2)), hn::Zero(kInts));
  const auto mask = hn::RebindMask(kFloats, first_half);
  squares = hn::Max(hn::SumOfLanes(kFloats, hn::IfThenElseZero(mask, squares)),
                    hn::SumOfLanes(kFloats, hn::IfThenZeroElse(mask, squares)));
#endif
  run.step = std::max(hn::ReduceMax(kFloats, largest) / kLevels, std::sqrt(hn::GetLane(squares)) / kLongestHalf);
  const auto inverse = hn::Set(kFloats, 1 / run.step);
  const hn::Rebind<std::uint8_t, decltype(kFloats)> bytes;
  for (std::size_t i = 0; i < kRun; i += kLanes) {
    const auto steps = hn::Add(hn::NearestInt(hn::Mul(hn::LoadU(kFloats, x + i), inverse)), hn::Set(kInts, offset));
    hn::StoreU(hn::TruncateTo(bytes, hn::BitCast(hn::RebindToUnsigned<decltype(kInts)>(), steps)), bytes,
               reinterpret_cast<std::uint8_t*>(run.quads.data()) + i);
  }
}

HWY_INLINE void quantise(Bits bits, const float* x, int offset, Run& run) {
  if (bits == Bits::k8) return quantise_narrow(x, offset, run);
  constexpr std::size_t kRun = run_length(Bits::k16);
  auto largest = hn::Set(kFloats, 1e-18F);
  for (std::size_t i = 0; i < kRun; i += kLanes) largest = hn::Max(largest, hn::Abs(hn::LoadU(kFloats, x + i)));
  run.step = hn::ReduceMax(kFloats, largest) / kWideLevels;
  const hn::Rebind<std::int16_t, decltype(kFloats)> shorts;
  for (std::size_t i = 0; i < kRun; i += kLanes) {
    const auto steps = hn::NearestInt(hn::Mul(hn::LoadU(kFloats, x + i), hn::Set(kFloats, 1 / run.step)));
    const auto values = hn::DemoteTo(shorts, steps);
    const hn::Repartition<std::uint8_t, decltype(shorts)> bytes;
    hn::StoreU(hn::BitCast(bytes, values), bytes, reinterpret_cast<std::uint8_t*>(run.quads.data()) + 2 * i);
  }
}

void pack_kernel(Bits bits, std::span<const float> weights, std::size_t lane, Block* blocks) {
  for (std::size_t first = 0; first < weights.size(); first += run_length(bits), ++blocks) {
    Run run{};
    quantise(bits, &weights[first], 0, run);
    for (std::size_t quad = 0; quad < kQuads; ++quad) blocks->quads[quad][lane] = run.quads[quad];
    blocks->starts[lane] = bits == Bits::k8 ? start_of(run.quads, kLevels) : 0;
    blocks->steps[lane] = run.step;
  }
}

// `inputs` is [runs, kTileRows]. `blocks`, `biases` and `out` start at the first output of the tile's panel.
template <Bits kBits>
HWY_NOINLINE void multiply_tile(const Run* HWY_RESTRICT inputs, const Block* HWY_RESTRICT blocks, std::size_t runs,
                                std::size_t lane, const float* biases, float* HWY_RESTRICT out, std::size_t stride) {
  constexpr std::size_t kSums = kTileRows * kTileVectors;
  const auto block_of = [&](std::size_t i) { return blocks + i % kTileVectors * kLanes / kPanel * runs; };
  const auto lane_of = [&](std::size_t i) { return (kLanes < 8 ? lane : 0) + i % kTileVectors * kLanes % kPanel; };
  Floats totals[kSums];
  HWY_UNROLL(24)
  for (std::size_t i = 0; i < kSums; ++i) totals[i] = hn::LoadU(kFloats, biases + lane + i % kTileVectors * kLanes);
  for (std::size_t run = 0; run < runs; ++run, ++blocks, inputs += kTileRows) {
    Sums sums[kSums];
    HWY_UNROLL(24)
    for (std::size_t i = 0; i < kSums; ++i) sums[i] = hn::Load(kInts, &block_of(i)->starts[lane_of(i)]);
    HWY_UNROLL(2)
    for (std::size_t quad = 0; quad < kQuads; ++quad) {
      HWY_UNROLL(24)
      for (std::size_t i = 0; i < kSums; ++i) {
        const Sums x = hn::Set(kInts, inputs[i / kTileVectors].quads[quad]);
        const Sums w = hn::Load(kInts, &block_of(i)->quads[quad][lane_of(i)]);
        sums[i] =
            kBits == Bits::k8
                ? add_products(x, w, sums[i])
                : hn::Add(sums[i], hn::WidenMulPairwiseAdd(kInts, hn::BitCast(kShorts, x), hn::BitCast(kShorts, w)));
      }
    }
    HWY_UNROLL(24)
    for (std::size_t i = 0; i < kSums; ++i) {
      const auto sum = hn::Mul(hn::ConvertTo(kFloats, kBits == Bits::k8 ? widened(sums[i]) : sums[i]),
                               hn::Load(kFloats, &block_of(i)->steps[lane_of(i)]));
      totals[i] = hn::MulAdd(sum, hn::Set(kFloats, inputs[i / kTileVectors].step), totals[i]);
    }
  }
  HWY_UNROLL(24)
  for (std::size_t i = 0; i < kSums; ++i)
    hn::StoreU(totals[i], kFloats, out + i / kTileVectors * stride + lane + i % kTileVectors * kLanes);
}

// `out` has room for whole tiles of rows, each as long as `biases`.
void multiply_kernel(Bits bits, MatrixView inputs, std::span<const float> mean, std::span<const float> factors,
                     const Block* blocks, std::span<const float> biases, float* out) {
  const std::size_t runs = factors.size() / run_length(bits);
  thread_local std::vector<Run> packed;  // [tile, run, row in the tile]
  thread_local AlignedVector<float> rotated;
  packed.resize(std::max(packed.size(), round_up(inputs.rows, kTileRows) * runs));
  rotated.resize(factors.size());
  for (std::size_t row = 0; row < inputs.rows; ++row) {
    combine(1, inputs[row], -1, mean, std::span(rotated).first(mean.size()));
    hadamard(factors, rotated);
    for (std::size_t run = 0; run < runs; ++run)
      quantise(bits, &rotated[run * run_length(bits)], kLevels,
               packed[(row / kTileRows * runs + run) * kTileRows + row % kTileRows]);
    std::ranges::fill(std::span(rotated).subspan(mean.size()), 0.0F);
  }
  const auto multiply = bits == Bits::k8 ? multiply_tile<Bits::k8> : multiply_tile<Bits::k16>;
  for (std::size_t column = 0; column < biases.size(); column += kTileVectors * kLanes) {
    const std::size_t panel = column / kPanel;
    for (std::size_t row = 0; row < inputs.rows; row += kTileRows)
      multiply(&packed[row * runs], blocks + panel * runs, runs, column % kPanel, &biases[panel * kPanel],
               out + row * biases.size() + panel * kPanel, biases.size());
  }
}

}  // namespace
}  // namespace whyvec::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace whyvec::compute {

HWY_EXPORT(pack_kernel);
HWY_EXPORT(multiply_kernel);

namespace {

constexpr std::size_t kWidestTile = 64;
constexpr std::size_t kTileRows = HWY_NAMESPACE::kTileRows;

// Each column's root mean square about `centre`. A share of the columns' mean is mixed in, so that a column which is
// quiet in this sample is not blown up.
std::vector<float> column_spreads(MatrixView matrix, std::span<const float> centre, std::size_t stride, float share) {
  std::vector<float> squares(matrix.columns);
  for (std::size_t row = 0; row < matrix.rows; row += stride) {
    const float* x = matrix[row].data();
    for (std::size_t i = 0; i < squares.size(); ++i) squares[i] += (x[i] - centre[i]) * (x[i] - centre[i]);
  }
  const float mean = std::ranges::fold_left(squares, 1e-20F, std::plus{}) / static_cast<float>(squares.size());
  for (float& square : squares) square = std::sqrt(square / mean + share);
  return squares;
}

}  // namespace

Linear::Linear(MatrixView weights, std::span<const float> bias, MatrixView typical, Bits bits, const Job& job)
    : outputs_(weights.rows),
      bits_(bits),
      mean_(weights.columns),
      factors_(round_up(weights.columns, kHadamardSize)),
      biases_(round_up(outputs_, kWidestTile)),
      blocks_(biases_.size() / kPanel * factors_.size() / HWY_NAMESPACE::run_length(bits)) {
  const std::vector<float> of_weights = column_spreads(weights, mean_, 4, 0.01F);
  for (std::size_t row = 0; row < typical.rows; ++row)
    combine(1, mean_, 1 / static_cast<float>(typical.rows), typical[row], mean_);
  const std::vector<float> of_inputs = column_spreads(typical, mean_, 1, 0.2F);
  std::vector<float> inverses(factors_.size());
  Random random(0);
  for (std::size_t i = 0; i < mean_.size(); ++i) {
    factors_[i] = std::copysign(std::sqrt(of_weights[i] / of_inputs[i]), random.symmetric());
    inverses[i] = 1 / (factors_[i] * kHadamardSize);
  }
  const std::size_t runs = factors_.size() / HWY_NAMESPACE::run_length(bits);
  job.parallel_for(outputs_, 4 * kPanel, [&](std::size_t first, std::size_t end) {
    std::vector<float> rotated;
    for (std::size_t j = first; j < end; ++j) {
      biases_[j] = bias[j] + dot(weights[j], mean_);
      rotated.assign_range(weights[j]);
      rotated.resize(inverses.size());
      hadamard(inverses, rotated);
      HWY_DYNAMIC_DISPATCH(pack_kernel)(bits, rotated, j % kPanel, &blocks_[j / kPanel * runs]);
    }
  });
}

void Linear::apply(MatrixView inputs, const Take& take, const Job& job) const {
  // More rows at once read the weights less often, but must stay in the cache.
  constexpr std::size_t kMostRows = 204;
  const std::size_t pieces = round_up(ceil_div(inputs.rows, kMostRows), static_cast<std::size_t>(job.threads()));
  const std::size_t grain = round_up(ceil_div(inputs.rows, std::max(pieces, 1UZ)), kTileRows);
  job.parallel_for(inputs.rows, grain, [&](std::size_t first, std::size_t end) {
    thread_local AlignedVector<float> out;
    out.resize(std::max(out.size(), grain * biases_.size()));
    HWY_DYNAMIC_DISPATCH(multiply_kernel)(bits_, inputs.slice(first, end), mean_, factors_, blocks_.data(), biases_,
                                          out.data());
    for (std::size_t row = first; row < end; ++row)
      take(row, std::span(out).subspan((row - first) * biases_.size(), outputs_));
  });
}

}  // namespace whyvec::compute
#endif
