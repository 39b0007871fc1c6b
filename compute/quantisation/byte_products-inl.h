// The dot products of bytes that the matrix kernels share. Highway includes this once for each target.

#if defined(WHYVEC_BYTE_PRODUCTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WHYVEC_BYTE_PRODUCTS_INL_H
#undef WHYVEC_BYTE_PRODUCTS_INL_H
#else
#define WHYVEC_BYTE_PRODUCTS_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <span>

HWY_BEFORE_NAMESPACE();
namespace whyvec::compute::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
inline constexpr hn::CappedTag<float, 16> kFloats;
inline constexpr hn::RebindToSigned<decltype(kFloats)> kInts;
inline constexpr hn::Repartition<std::int16_t, decltype(kInts)> kShorts;
inline constexpr std::size_t kLanes = hn::MaxLanes(kFloats);

using Floats = hn::Vec<decltype(kFloats)>;

// Each lane holds a quad of bytes, or the sum of their products.
using Sums = hn::Vec<decltype(kInts)>;

// Without VNNI, a lane's sum is two halves of 16 bits, for the first and last two bytes of each quad. That halves the
// work. The halves may wrap along the way, but their final values must fit.
inline constexpr bool kNarrow = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3_DL;

// The initial sum that cancels an offset which was added to the unsigned operand. `quads` is the signed operand.
inline std::int32_t start_of(std::span<const std::int32_t> quads, int offset) {
  const auto* bytes = reinterpret_cast<const std::int8_t*>(quads.data());
  int low = 0;
  int high = 0;
  for (std::size_t i = 0; i < quads.size_bytes(); i += 4) {
    low -= offset * (bytes[i] + bytes[i + 1]);
    high -= offset * (bytes[i + 2] + bytes[i + 3]);
  }
  return kNarrow ? (low & 0xFFFF) | high << 16 : low + high;
}

// The sum of two products must fit 16 bits.
HWY_INLINE Sums add_products(Sums unsigned_quads, Sums signed_quads, Sums sums) {
  const auto a = hn::BitCast(hn::Repartition<std::uint8_t, decltype(kInts)>(), unsigned_quads);
  const auto b = hn::BitCast(hn::Repartition<std::int8_t, decltype(kInts)>(), signed_quads);
  if constexpr (!kNarrow) return hn::SumOfMulQuadAccumulate(kInts, a, b, sums);
  return hn::BitCast(kInts, hn::Add(hn::BitCast(kShorts, sums), hn::SatWidenMulPairwiseAdd(kShorts, a, b)));
}

// Joins the halves of narrow sums.
HWY_INLINE Sums widened(Sums sums) {
  return kNarrow ? hn::WidenMulPairwiseAdd(kInts, hn::BitCast(kShorts, sums), hn::Set(kShorts, 1)) : sums;
}

}  // namespace whyvec::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
