#include "compute/neural/operators.h"

#include <algorithm>
#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/neural/operators.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// These must follow the two lines above.
#include <hwy/contrib/algo/transform-inl.h>
#include <hwy/contrib/math/fast_math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace whyvec::compute::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
using Vec = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr std::size_t kLanes = hn::MaxLanes(kTag);

// Limited so that no result is infinite or denormal.
HWY_INLINE Vec exp_of(Vec x) { return hn::FastExp<false>(kTag, hn::Clamp(x, hn::Set(kTag, -50), hn::Set(kTag, 50))); }

void layer_norm_kernel(const LayerNorm& norm, std::span<const float> x, std::span<float> out) {
  const auto count = static_cast<float>(x.size());
  Vec sum = hn::Zero(kTag);
  hn::Foreach(kTag, x.data(), x.size(), sum, [&](Tag, Vec v) HWY_ATTR { sum = hn::Add(sum, v); });
  const Vec mean = hn::Set(kTag, hn::ReduceSum(kTag, sum) / count);
  Vec squares = hn::Zero(kTag);
  hn::Foreach(kTag, x.data(), x.size(), mean,
              [&](Tag, Vec v) HWY_ATTR { squares = hn::MulAdd(hn::Sub(v, mean), hn::Sub(v, mean), squares); });
  const Vec factor = hn::Set(kTag, 1 / std::sqrt(hn::ReduceSum(kTag, squares) / count + norm.epsilon));
  if (out.data() != x.data()) std::ranges::copy(x, out.begin());
  hn::Transform2(kTag, out.data(), out.size(), norm.gain.data(), norm.bias.data(),
                 [&](Tag, Vec v, Vec gain, Vec bias)
                     HWY_ATTR { return hn::MulAdd(hn::Mul(hn::Sub(v, mean), factor), gain, bias); });
}

// Both kinds are x times the sigmoid of an odd polynomial. For the error function, that is a minimax fit.
void gelu_kernel(Gelu kind, std::span<const float> x, std::span<float> out) {
  const std::array terms = kind == Gelu::kErf ? std::array{1.5950158F, 0.07401129F, -0.00070303F}
                                              : std::array{1.5957691F, 0.07135482F, 0.0F};
  const Vec a = hn::Set(kTag, -terms[0]);
  const Vec b = hn::Set(kTag, -terms[1]);
  const Vec c = hn::Set(kTag, -terms[2]);
  const auto of = [&](Vec v) HWY_ATTR {
    const Vec square = hn::Min(hn::Mul(v, v), hn::Set(kTag, 49));
    return hn::Div(v, hn::Add(hn::Set(kTag, 1), exp_of(hn::Mul(v, hn::MulAdd(hn::MulAdd(c, square, b), square, a)))));
  };
  std::size_t i = 0;
  for (; i + kLanes <= x.size(); i += kLanes) hn::StoreU(of(hn::LoadU(kTag, &x[i])), kTag, &out[i]);
  if (i < x.size()) hn::StoreN(of(hn::LoadN(kTag, &x[i], x.size() - i)), kTag, &out[i], x.size() - i);
}

constexpr std::size_t kRows = 6;
constexpr std::size_t kColumns = 2 * kLanes;

// out = left right, where `left` is [kRows, depth] and `right` is [depth, kColumns].
HWY_NOINLINE void multiply_tile(const float* HWY_RESTRICT left, std::size_t left_stride,
                                const float* HWY_RESTRICT right, std::size_t depth, float* HWY_RESTRICT out,
                                std::size_t out_stride) {
  Vec sums[2 * kRows];
  HWY_UNROLL(12)
  for (Vec& sum : sums) sum = hn::Zero(kTag);
  for (std::size_t k = 0; k < depth; ++k, right += kColumns) {
    HWY_UNROLL(12)
    for (std::size_t i = 0; i < 2 * kRows; ++i)
      sums[i] =
          hn::MulAdd(hn::Set(kTag, left[i / 2 * left_stride + k]), hn::Load(kTag, right + i % 2 * kLanes), sums[i]);
  }
  HWY_UNROLL(12)
  for (std::size_t i = 0; i < 2 * kRows; ++i) hn::Store(sums[i], kTag, out + i / 2 * out_stride + i % 2 * kLanes);
}

// Replaces scores by their exponentials, and returns the sum. The padding gets next to no weight.
float exponentiate(std::span<float> scores, std::size_t count) {
  std::ranges::fill(scores.subspan(count), -1e30F);
  Vec largest = hn::Set(kTag, -1e30F);
  for (std::size_t j = 0; j < scores.size(); j += kLanes) largest = hn::Max(largest, hn::Load(kTag, &scores[j]));
  largest = hn::MaxOfLanes(kTag, largest);
  Vec sum = hn::Zero(kTag);
  for (std::size_t j = 0; j < scores.size(); j += kLanes) {
    const Vec weight = exp_of(hn::Sub(hn::Load(kTag, &scores[j]), largest));
    hn::Store(weight, kTag, &scores[j]);
    sum = hn::Add(sum, weight);
  }
  return hn::ReduceSum(kTag, sum);
}

void attend_kernel(const Attention& head) {
  const std::size_t n = head.tokens;
  const std::size_t d = head.width;
  const std::size_t padded_n = round_up(n, kColumns);
  const std::size_t padded_d = round_up(d, kColumns);
  thread_local AlignedVector<float> scratch;
  scratch.resize(std::max(scratch.size(), 2 * padded_n * padded_d + kRows * (padded_n + 2 * padded_d)));
  float* keys = scratch.data();                  // [padded_n / kColumns, d, kColumns]
  float* values = keys + padded_n * padded_d;    // [padded_d / kColumns, n, kColumns]
  float* scores = values + padded_n * padded_d;  // [kRows, padded_n]
  float* queries = scores + kRows * padded_n;    // [kRows, padded_d]
  float* mixed = queries + kRows * padded_d;     // [kRows, padded_d]
  for (std::size_t j = 0; j < n; ++j) {
    float* column = keys + j / kColumns * d * kColumns + j % kColumns;
    for (std::size_t k = 0; k < d; ++k) column[k * kColumns] = head.keys[j * head.stride + k];
    for (std::size_t k = 0; k < d; k += kLanes)
      hn::Store(hn::LoadN(kTag, head.values + j * head.stride + k, d - k), kTag,
                values + (k / kColumns * n + j) * kColumns + k % kColumns);
  }
  const float scale = 1 / std::sqrt(static_cast<float>(d));
  for (std::size_t first = 0; first < n; first += kRows) {
    const std::size_t rows = std::min(kRows, n - first);
    for (std::size_t r = 0; r < rows; ++r) {
      const float* query = head.queries + (first + r) * head.stride;
      for (std::size_t k = 0; k < d; ++k) queries[r * padded_d + k] = scale * query[k];
    }
    for (std::size_t j = 0; j < n; j += kColumns)
      multiply_tile(queries, padded_d, keys + j * d, d, scores + j, padded_n);
    std::array<float, kRows> inverse_sums{};
    for (std::size_t r = 0; r < rows; ++r) {
      const std::span row(scores + r * padded_n, padded_n);
      if (head.bias != nullptr)
        std::ranges::transform(row, std::span(head.bias - first - r, n), row.begin(), std::plus{});
      inverse_sums[r] = 1 / exponentiate(row, n);
    }
    for (std::size_t k = 0; k < d; k += kColumns)
      multiply_tile(scores, padded_n, values + k * n, n, mixed + k, padded_d);
    for (std::size_t r = 0; r < rows; ++r) {
      float* out = head.out + (first + r) * head.out_stride;
      for (std::size_t k = 0; k < d; ++k) out[k] = inverse_sums[r] * mixed[r * padded_d + k];
    }
  }
}

}  // namespace
}  // namespace whyvec::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace whyvec::compute {

HWY_EXPORT(layer_norm_kernel);
HWY_EXPORT(gelu_kernel);
HWY_EXPORT(attend_kernel);

void LayerNorm::operator()(std::span<const float> x, std::span<float> out) const {
  HWY_DYNAMIC_DISPATCH(layer_norm_kernel)(*this, x, out);
}

void gelu(Gelu kind, std::span<const float> x, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(gelu_kernel)(kind, x, out);
}

void attend(const Attention& head) { HWY_DYNAMIC_DISPATCH(attend_kernel)(head); }

}  // namespace whyvec::compute
#endif
