#include "compute/quantisation/sq4.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numeric>

#include "compute/dense.h"
#include "compute/quantisation/byte_matrix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/quantisation/sq4.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace whyvec::compute::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<std::int32_t, 16> kInts;
constexpr hn::Full128<std::int32_t> kFourInts;
constexpr hn::Full128<float> kFourFloats;
constexpr hn::Repartition<std::uint8_t, decltype(kInts)> kBytes;
constexpr hn::Repartition<std::int8_t, decltype(kInts)> kSignedBytes;
using Sums = hn::Vec<decltype(kInts)>;

HWY_INLINE void add_line(const std::uint8_t* line, const std::int8_t* query, Sums& low, Sums& high) {
  const auto for_vectors = [&](const auto& add) HWY_ATTR {
    for (std::size_t i = 0; i < 64; i += hn::MaxLanes(kBytes)) {
      const auto both = hn::Load(kBytes, line + i);
      add(hn::And(both, hn::Set(kBytes, 15)), hn::Load(kSignedBytes, query + i), low);
      add(hn::ShiftRight<4>(both), hn::Load(kSignedBytes, query + 64 + i), high);
    }
  };
#if HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL
  // SQ4 codes are small enough that a line's products add up within 16 bits.
  const hn::Repartition<std::int16_t, decltype(kInts)> shorts;
  auto sum = hn::Zero(shorts);
  for_vectors([&](auto sq4, auto bytes, Sums& /*sums*/)
                  HWY_ATTR { sum = hn::Add(sum, hn::SatWidenMulPairwiseAdd(shorts, sq4, bytes)); });
  low = hn::Add(low, hn::WidenMulPairwiseAdd(kInts, sum, hn::Set(shorts, 1)));
#else
  for_vectors([&](auto sq4, auto bytes, Sums& sums)
                  HWY_ATTR { sums = hn::SumOfMulQuadAccumulate(kInts, sq4, bytes, sums); });
#endif
}

template <class Tag>
HWY_INLINE hn::Vec<decltype(kFourInts)> add_blocks(Tag tag, hn::Vec<Tag> v) {
  if constexpr (hn::MaxLanes(tag) == 4) {
    return v;
  } else {
    const hn::Half<Tag> half;
    return add_blocks(half, hn::Add(hn::LowerHalf(half, v), hn::UpperHalf(half, v)));
  }
}

// Lane i of the result is the sum of the lanes of sums[i].
HWY_INLINE hn::Vec<decltype(kFourInts)> add_lanes(const Sums (&sums)[4]) {
  const hn::Repartition<std::int64_t, decltype(kInts)> longs;
  const auto fold = [](auto tag, auto a, auto b) HWY_ATTR {
    return hn::Add(hn::BitCast(kInts, hn::InterleaveLower(tag, a, b)),
                   hn::BitCast(kInts, hn::InterleaveUpper(tag, a, b)));
  };
  const auto first = hn::BitCast(longs, fold(kInts, sums[0], sums[1]));
  const auto second = hn::BitCast(longs, fold(kInts, sums[2], sums[3]));
  return add_blocks(kInts, fold(longs, first, second));
}

void score_kernel(Sq4Rows rows, std::span<const std::uint32_t> picked, std::span<const std::int8_t> query, float step,
                  float centring, float* out) {
  constexpr std::size_t kAhead = 16;
  const std::size_t width = query.size() / 2;
  const std::size_t last = picked.size() - 1;
  for (std::size_t i = 0; i < std::min(kAhead, picked.size()); ++i)
    prefetch(std::span(rows.sq4 + picked[i] * width, width));
  for (std::size_t first = 0; first < picked.size(); first += 4) {
    const std::uint8_t* row[4];
    const std::uint8_t* later[4];
    const float* factors[4];
    Sums low[4];
    Sums high[4];
    for (std::size_t r = 0; r < 4; ++r) {
      const std::size_t now = picked[std::min(first + r, last)];
      const std::size_t ahead = picked[std::min(first + r + kAhead, last)];
      row[r] = rows.sq4 + now * width;
      factors[r] = &rows.factors[now].step;
      later[r] = rows.sq4 + ahead * width;
      __builtin_prefetch(rows.factors + ahead);
      low[r] = high[r] = hn::Zero(kInts);
    }
    std::size_t line = 0;
    do {
      for (const std::uint8_t* ahead : later) __builtin_prefetch(ahead + line);
      for (std::size_t r = 0; r < 4; ++r) add_line(row[r] + line, &query[2 * line], low[r], high[r]);
    } while ((line += 64) < width);
    for (std::size_t r = 0; r < 4; ++r) low[r] = hn::Add(low[r], high[r]);
    const auto products = hn::Sub(hn::ConvertTo(kFourFloats, add_lanes(low)), hn::Set(kFourFloats, centring));
    const hn::Full64<float> two;
    const auto front = hn::Combine(kFourFloats, hn::LoadU(two, factors[1]), hn::LoadU(two, factors[0]));
    const auto back = hn::Combine(kFourFloats, hn::LoadU(two, factors[3]), hn::LoadU(two, factors[2]));
    const auto steps = hn::Mul(hn::ConcatEven(kFourFloats, back, front), hn::Set(kFourFloats, step));
    const auto scores = hn::MulAdd(products, steps, hn::ConcatOdd(kFourFloats, back, front));
    hn::StoreN(scores, kFourFloats, out + first, picked.size() - first);
  }
}

void quantise_kernel(std::span<const float> x, float inverse_step, std::uint8_t* out) {
  const hn::RebindToFloat<decltype(kInts)> floats;
  const hn::Rebind<std::uint8_t, decltype(kInts)> bytes;
  const auto sq4 = [&](std::size_t i) HWY_ATTR {
    const auto steps = hn::MulAdd(hn::LoadU(floats, &x[i]), hn::Set(floats, inverse_step), hn::Set(floats, 7.5F));
    return hn::Clamp(hn::NearestInt(steps), hn::Zero(kInts), hn::Set(kInts, 15));
  };
  for (std::size_t i = 0; i < x.size() / 2; i += hn::MaxLanes(kInts)) {
    const std::size_t low = i / 64 * 128 + i % 64;
    hn::StoreU(hn::DemoteTo(bytes, hn::Or(sq4(low), hn::ShiftLeft<4>(sq4(low + 64)))), bytes, out + i);
  }
}

}  // namespace
}  // namespace whyvec::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace whyvec::compute {

HWY_EXPORT(score_kernel);
HWY_EXPORT(quantise_kernel);

float encode_sq4(std::span<const float> x, std::uint8_t* out) {
  assert(x.size() % 128 == 0);
  const float step = kSq4Step * std::sqrt(dot(x, x) / static_cast<float>(x.size()));
  HWY_DYNAMIC_DISPATCH(quantise_kernel)(x, step > 0 ? 1 / step : 0, out);
  return step;
}

void decode_sq4(const std::uint8_t* sq4, float step, std::span<float> out) {
  for (std::size_t first = 0; first < out.size(); first += 128, sq4 += 64) {
    for (std::size_t i = 0; i < 64; ++i) {
      out[first + i] = (static_cast<float>(sq4[i] & 15U) - 7.5F) * step;
      out[first + 64 + i] = (static_cast<float>(sq4[i] >> 4U) - 7.5F) * step;
    }
  }
}

Sq4Query::Sq4Query(std::span<const float> query)
    : bytes_(query.size()),
      step_(quantise_bytes(query, bytes_.data())),
      centring_(7.5F * static_cast<float>(std::accumulate(bytes_.begin(), bytes_.end(), 0))) {}

void Sq4Query::score(Sq4Rows rows, std::span<const std::uint32_t> picked, float* out) const {
  HWY_DYNAMIC_DISPATCH(score_kernel)(rows, picked, bytes_, step_, centring_, out);
}

}  // namespace whyvec::compute
#endif
