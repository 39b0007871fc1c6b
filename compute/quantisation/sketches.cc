#include "compute/quantisation/sketches.h"

#include <cmath>
#include <cstring>
#include <utility>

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

float tail_dot_kernel(const float* dense, const std::int8_t* weights, ExplanationCode::Numbers a,
                      ExplanationCode::Numbers b) {
  constexpr hn::Rebind<ConceptNumber, decltype(kInts)> kNumbers;
  constexpr hn::Rebind<std::int8_t, decltype(kInts)> kWeights;
  auto sum = hn::Zero(kFloats);
  const auto add = [&](auto numbers, auto bytes) HWY_ATTR {
    sum = hn::MulAdd(hn::GatherIndex(kFloats, dense, hn::PromoteTo(kInts, numbers)),
                     hn::ConvertTo(kFloats, hn::PromoteTo(kInts, bytes)), sum);
  };
  for (const auto side : {a, b}) {
    std::size_t i = 0;
    for (; i + kLanes <= side.size(); i += kLanes) add(hn::LoadU(kNumbers, &side[i]), hn::LoadU(kWeights, weights + i));
    if (i < side.size())
      add(hn::LoadN(kNumbers, &side[i], side.size() - i), hn::LoadN(kWeights, weights + i, side.size() - i));
    weights += side.size();
  }
  return hn::ReduceSum(kFloats, sum);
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

HWY_EXPORT(tail_dot_kernel);
HWY_EXPORT(estimate_kernel);

std::string ExplanationCode::encode(SparseView explanation, Numbers a, Numbers b) {
  double squares = 0;
  for (const double value : explanation.values) squares += value * value;
  const double factor = squares > 0 ? Component::kUnit / std::sqrt(squares) : 0;
  thread_local std::vector<Component> all;
  all.resize(explanation.size());
  for (std::size_t i = 0; i < all.size(); ++i)
    all[i] = {explanation.numbers[i], static_cast<std::int16_t>(std::lrint(explanation.values[i] * factor))};

  std::array<Component, Sketch::kSize + 1> strongest{};
  for (const Component next : all) {
    if (std::abs(next.weight) <= std::abs(strongest.back().weight)) continue;
    std::size_t place = Sketch::kSize;
    for (; place > 0 && std::abs(next.weight) > std::abs(strongest[place - 1].weight); --place)
      strongest[place] = strongest[place - 1];
    strongest[place] = next;
  }
  Head head{.reach = static_cast<std::int16_t>(std::abs(strongest.back().weight))};
  std::copy_n(strongest.begin(), Sketch::kSize, head.strongest.begin());
  std::string out(reinterpret_cast<const char*>(&head), sizeof head);
  out.resize(sizeof head + a.size() + b.size());
  if (head.reach == 0) return out;

  thread_local std::vector<std::int16_t> by_number(std::size_t{1} << 16U);
  for (const auto [k, weight] : all) by_number[k] = weight;
  for (const auto [k, weight] : head.strongest) by_number[k] = 0;
  const float per_unit = 127 / static_cast<float>(head.reach);
  char* next = &out[sizeof head];
  for (const auto side : {a, b}) {
    for (const ConceptNumber k : side)
      *next++ = static_cast<char>(std::lrint(per_unit * static_cast<float>(std::exchange(by_number[k], 0))));
  }
  return out;
}

ExplanationCode::Head ExplanationCode::head() const {
  Head head;
  std::memcpy(&head, bytes, sizeof head);
  return head;
}

std::vector<Component> ExplanationCode::components() const {
  const auto [strongest, reach] = head();
  std::vector<Component> all(strongest.begin(), strongest.end());
  const char* next = bytes + sizeof(Head);
  for (const auto side : {a, b}) {
    for (const ConceptNumber k : side)
      all.push_back({k, static_cast<std::int16_t>(static_cast<std::int8_t>(*next++) * reach / 127)});
  }
  std::erase_if(all, [](Component one) { return one.weight == 0; });
  return all;
}

float ExplanationCode::dot(std::span<const float> dense) const {
  const auto [strongest, reach] = head();
  const auto* tail = reinterpret_cast<const std::int8_t*>(bytes + sizeof(Head));
  float sum = HWY_DYNAMIC_DISPATCH(tail_dot_kernel)(dense.data(), tail, a, b) * (static_cast<float>(reach) / 127);
  for (const auto [k, weight] : strongest) sum += dense[k] * static_cast<float>(weight);
  return sum / Component::kUnit;
}

void estimate_cosines(std::span<const float> unit, std::span<const Sketch> sketches, float* out) {
  HWY_DYNAMIC_DISPATCH(estimate_kernel)(unit.data(), sketches, out);
}

}  // namespace whyvec::compute
#endif
