#include "compute/quantisation/sketches.h"

#include "compute/matrix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/quantisation/sketches.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace whyvec::compute::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<float, 16> kFloats;
constexpr hn::RebindToSigned<decltype(kFloats)> kInts;
constexpr std::size_t kLanes = hn::MaxLanes(kFloats);
using Ints = hn::Vec<decltype(kInts)>;

HWY_INLINE Ints low_half(Ints words) { return hn::And(words, hn::Set(kInts, 0xFFFF)); }

float sparse_dot_kernel(const float* dense, std::span<const Component> sparse) {
  const auto* words = reinterpret_cast<const std::int32_t*>(sparse.data());
  auto sum = hn::Zero(kFloats);
  for (std::size_t i = 0; i < sparse.size(); i += kLanes) {
    const Ints both = hn::LoadN(kInts, words + i, sparse.size() - i);
    sum = hn::MulAdd(hn::GatherIndex(kFloats, dense, low_half(both)), hn::ConvertTo(kFloats, hn::ShiftRight<16>(both)),
                     sum);
  }
  return hn::ReduceSum(kFloats, sum) / Component::kUnit;
}

HWY_INLINE auto estimate(const float* unit, const Sketch* sketches) {
  Ints owners;
  Ints numbers[2];
  Ints weights;
  hn::LoadInterleaved4(kInts, reinterpret_cast<const std::int32_t*>(sketches), owners, numbers[0], numbers[1], weights);
  const auto one = hn::Set(kFloats, 1);
  auto product = hn::Set(kFloats, 0.5F / Sketch::kUnit);  // For the weights' rounding.
  auto unit_tail = one;
  auto sketched_tail = one;
  HWY_UNROLL(4)
  for (int i = 0; i < 4; ++i) {
    const auto q = hn::GatherIndex(kFloats, unit, low_half(hn::ShiftRightSame(numbers[i / 2], i % 2 * 16)));
    const auto w = hn::Mul(hn::ConvertTo(kFloats, hn::ShiftRight<24>(hn::ShiftLeftSame(weights, 24 - 8 * i))),
                           hn::Set(kFloats, 1 / Sketch::kUnit));
    product = hn::MulAdd(q, w, product);
    unit_tail = hn::NegMulAdd(q, q, unit_tail);
    sketched_tail = hn::NegMulAdd(w, w, sketched_tail);
  }
  const auto tails = hn::Sqrt(hn::Abs(hn::Mul(unit_tail, sketched_tail)));
  return hn::Max(hn::MulAdd(hn::Set(kFloats, kTailShare), tails, product),
                 hn::Div(product, hn::NegMulAdd(hn::Set(kFloats, kTailShareOverCosine), tails, one)));
}

void estimate_kernel(const float* unit, std::span<const Sketch> sketches, float* out) {
  constexpr std::size_t kAhead = 128;
  std::size_t i = 0;
  for (; i + kLanes <= sketches.size(); i += kLanes) {
    if (i + kAhead + kLanes <= sketches.size()) prefetch(sketches.subspan(i + kAhead, kLanes));
    hn::StoreU(estimate(unit, &sketches[i]), kFloats, out + i);
  }
  std::array<Sketch, kLanes> last{};
  std::ranges::copy(sketches.subspan(i), last.begin());
  hn::StoreN(estimate(unit, last.data()), kFloats, out + i, sketches.size() - i);
}

}  // namespace
}  // namespace whyvec::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace whyvec::compute {

HWY_EXPORT(sparse_dot_kernel);
HWY_EXPORT(estimate_kernel);

float sparse_dot(std::span<const float> dense, std::span<const Component> sparse) {
  return HWY_DYNAMIC_DISPATCH(sparse_dot_kernel)(dense.data(), sparse);
}

void estimate_cosines(std::span<const float> unit, std::span<const Sketch> sketches, float* out) {
  HWY_DYNAMIC_DISPATCH(estimate_kernel)(unit.data(), sketches, out);
}

}  // namespace whyvec::compute
#endif
