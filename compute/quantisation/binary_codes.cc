#include "compute/quantisation/binary_codes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "compute/dense.h"
#include "compute/quantisation/byte_matrix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/quantisation/binary_codes.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace whyvec::compute::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<float, 16> kFloats;
constexpr hn::RebindToSigned<decltype(kFloats)> kInts;
constexpr hn::Repartition<std::uint8_t, decltype(kFloats)> kBytes;
constexpr hn::Repartition<std::uint16_t, decltype(kFloats)> kShorts;
constexpr std::size_t kLanes = hn::MaxLanes(kFloats);

template <class Tag>
HWY_INLINE void store_sum_of_blocks(Tag tag, hn::Vec<Tag> v, std::uint16_t* out) {
  if constexpr (hn::MaxLanes(tag) == 8) {
    hn::StoreU(v, tag, out);
  } else {
    const hn::Half<Tag> half;
    store_sum_of_blocks(half, hn::Add(hn::LowerHalf(half, v), hn::UpperHalf(half, v)), out);
  }
}

HWY_INLINE void add_up_tile(const std::uint8_t* tile, const std::uint8_t* later, std::span<const std::uint8_t> tables,
                            std::uint16_t* sums) {
  const std::size_t size = tables.size() / 2;
  const auto look_up = [&](std::size_t i) HWY_ATTR {
    const auto bits = hn::Load(kBytes, tile + i);
    return hn::Add(hn::TableLookupBytes(hn::Load(kBytes, &tables[i]), hn::And(bits, hn::Set(kBytes, 15))),
                   hn::TableLookupBytes(hn::Load(kBytes, &tables[size + i]), hn::ShiftRight<4>(bits)));
  };
  auto both = hn::Zero(kShorts);
  auto odd = hn::Zero(kShorts);
  for (std::size_t first = 0; first < size; first += 2 * kCacheLine) {
    __builtin_prefetch(later + first);
    __builtin_prefetch(later + first + kCacheLine);
    for (std::size_t i = 0; i < kCacheLine; i += hn::MaxLanes(kBytes)) {
      const auto four = hn::BitCast(kShorts, hn::Add(look_up(first + i), look_up(first + kCacheLine + i)));
      both = hn::Add(both, four);
      odd = hn::Add(odd, hn::ShiftRight<8>(four));
    }
  }
  __builtin_prefetch(later + size);
  __builtin_prefetch(later + size + kCacheLine);
  store_sum_of_blocks(kShorts, hn::Sub(both, hn::ShiftLeft<8>(odd)), sums);
  store_sum_of_blocks(kShorts, odd, sums + kTileRows / 2);
}

void bound_kernel(std::span<const std::uint8_t> tiles, std::span<const std::uint8_t> next,
                  std::span<const std::uint8_t> tables, float unit, float least, float* out) {
  const std::size_t size = tile_bytes(tables.size() / 4);
  const std::size_t ahead = ceil_div(4096, size) * size;
  for (std::size_t at = 0; at < tiles.size(); at += size) {
    const std::size_t later = at + ahead;
    const std::uint8_t* wanted = later < tiles.size() ? &tiles[later] : &tiles[at];
    if (later >= tiles.size() && later - tiles.size() < next.size()) wanted = &next[later - tiles.size()];
    alignas(32) std::uint16_t sums[kTileRows];
    add_up_tile(&tiles[at], wanted, tables, sums);
    const auto* steps = reinterpret_cast<const float*>(&tiles[at + tables.size() / 2]);
    constexpr hn::CappedTag<float, 8> kHalf;
    for (std::size_t r = 0; r < kTileRows; r += hn::MaxLanes(kHalf), out += hn::MaxLanes(kHalf)) {
      const auto units = hn::PromoteTo(hn::RebindToSigned<decltype(kHalf)>(),
                                       hn::Load(hn::Rebind<std::uint16_t, decltype(kHalf)>(), sums + r));
      const auto product = hn::MulAdd(hn::ConvertTo(kHalf, units), hn::Set(kHalf, unit), hn::Set(kHalf, least));
      hn::StoreU(hn::MulAdd(product, hn::Load(kHalf, steps + r), hn::Load(kHalf, steps + kTileRows + r)), kHalf, out);
    }
  }
}

void tabulate_kernel(std::span<const float> query, float per_unit, std::uint8_t* tables) {
  const hn::Rebind<std::uint8_t, decltype(kFloats)> bytes;
  for (std::size_t group = 0; group < query.size() / 4; ++group) {
    std::uint8_t* table = tables + group % 2 * 2 * query.size() + group / 2 * 16;
    for (std::size_t pattern = 0; pattern < 16; pattern += kLanes) {
      auto sum = hn::Zero(kFloats);
      for (std::size_t bit = 0; bit < 4; ++bit) {
        const auto value = hn::Set(kFloats, query[4 * group + bit]);
        const auto up = hn::TestBit(hn::Iota(kInts, pattern), hn::Set(kInts, 1 << bit));
        sum = hn::Add(sum, hn::ZeroIfNegative(hn::IfThenElse(hn::RebindMask(kFloats, up), value, hn::Neg(value))));
      }
      hn::StoreU(hn::DemoteTo(bytes, hn::NearestInt(hn::Mul(sum, hn::Set(kFloats, 2 * per_unit)))), bytes,
                 table + pattern);
    }
  }
}

// Returns the products of the binary codes with x and with `origin`.
std::array<float, 2> pack_kernel(std::span<const float> x, const float* origin, std::uint8_t* out) {
  auto with_x = hn::Zero(kFloats);
  auto with_origin = hn::Zero(kFloats);
  for (std::size_t first = 0; first < x.size(); first += 16, out += 2 * kTileRows) {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < 16; i += kLanes) {
      const auto values = hn::LoadU(kFloats, &x[first + i]);
      const auto other = hn::LoadU(kFloats, origin + first + i);
      const auto up = hn::Gt(values, hn::Zero(kFloats));
      bits |= hn::BitsFromMask(kFloats, up) << i;
      with_x = hn::Add(with_x, hn::Abs(values));
      with_origin = hn::Add(with_origin, hn::IfThenElse(up, other, hn::Neg(other)));
    }
    out[0] = static_cast<std::uint8_t>(bits);
    out[kTileRows] = static_cast<std::uint8_t>(bits >> 8U);
  }
  return {hn::ReduceSum(kFloats, with_x), hn::ReduceSum(kFloats, with_origin)};
}

}  // namespace
}  // namespace whyvec::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace whyvec::compute {

HWY_EXPORT(bound_kernel);
HWY_EXPORT(tabulate_kernel);
HWY_EXPORT(pack_kernel);

void put_binary_code(std::span<const float> x, std::span<const float> origin, float bias, std::size_t row,
                     std::uint8_t* tiles) {
  std::uint8_t* tile = tiles + row / kTileRows * tile_bytes(x.size());
  const std::size_t slot = row % kTileRows;
  // The first eight rows take the even bytes, so that the 16-bit sums come out in row order.
  const auto [with_x, with_origin] =
      HWY_DYNAMIC_DISPATCH(pack_kernel)(x, origin.data(), tile + slot % 8 * 2 + slot / 8);
  auto* factors = reinterpret_cast<float*>(tile + 2 * x.size());
  factors[slot] = with_x > 0 ? dot(x, x) / with_x : 0;
  factors[kTileRows + slot] = bias + dot(origin, x) - factors[slot] * with_origin;
}

BinaryQuery::BinaryQuery(std::span<const float> query) : tables_(4 * query.size()) {
  float widest = 1e-30F;
  for (std::size_t i = 0; i < query.size(); i += 4) {
    const float reach = std::abs(query[i]) + std::abs(query[i + 1]) + std::abs(query[i + 2]) + std::abs(query[i + 3]);
    widest = std::max(widest, 2 * reach);
    least_ -= reach;
  }
  // Four entries must add up within 8 bits, and all within 16.
  const std::size_t groups = query.size() / 4;
  const std::size_t levels = std::min<std::size_t>(63, 0xFFFF / groups);
  unit_ = widest / static_cast<float>(levels);
  noise_ = kRoundingNoise * unit_ * std::sqrt(static_cast<float>(groups));
  HWY_DYNAMIC_DISPATCH(tabulate_kernel)(query, 1 / unit_, tables_.data());
}

void BinaryQuery::bound(std::span<const std::uint8_t> tiles, float headroom, float* out,
                        std::span<const std::uint8_t> next) const {
  HWY_DYNAMIC_DISPATCH(bound_kernel)(tiles, next, tables_, unit_, least_ + headroom, out);
}

}  // namespace whyvec::compute
#endif
