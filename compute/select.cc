#include "compute/select.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <cassert>
#include <cmath>

#include "compute/matrix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/select.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace whyvec::compute::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
constexpr hn::CappedTag<float, 16> kFloats;
constexpr hn::CappedTag<std::uint32_t, 16> kInts;
constexpr std::size_t kLanes = hn::MaxLanes(kFloats);

// `out` needs room for one SIMD vector beyond the selected positions.
std::size_t select_above_kernel(std::span<const float> scores, float floor, std::uint32_t* out) {
  const auto limit = hn::Set(kFloats, floor);
  auto positions = hn::Iota(kInts, 0);
  std::size_t count = 0;
  std::size_t i = 0;
  for (; i + kLanes <= scores.size(); i += kLanes) {
    const auto above = hn::RebindMask(kInts, hn::Gt(hn::LoadU(kFloats, &scores[i]), limit));
    hn::StoreU(hn::Compress(positions, above), kInts, out + count);
    count += hn::CountTrue(kInts, above);
    positions = hn::Add(positions, hn::Set(kInts, kLanes));
  }
  for (; i < scores.size(); ++i) {
    if (scores[i] > floor) out[count++] = static_cast<std::uint32_t>(i);
  }
  return count;
}

std::size_t list_bits_kernel(std::span<const std::uint64_t> bits, std::uint32_t first, std::uint32_t* out) {
  std::uint32_t* next = out;
  for (std::uint64_t word : bits) {
    const std::size_t count = hwy::PopCount(word);
    if (count <= 4) {  // Four unconditional stores cost less than a mispredicted branch.
      for (std::size_t i = 0; i < 4; ++i, word &= word - 1)
        next[i] = first + static_cast<std::uint32_t>(std::countr_zero(word | std::uint64_t{1} << 63U));
    } else {
      std::uint32_t* lanes = next;
      for (std::uint32_t bit = 0; bit < 64; bit += kLanes) {
        const std::uint64_t rest = word >> bit;
        const auto mask = hn::LoadMaskBits(kInts, reinterpret_cast<const std::uint8_t*>(&rest));
        hn::StoreU(hn::Compress(hn::Iota(kInts, first + bit), mask), kInts, lanes);
        lanes += hn::CountTrue(kInts, mask);
      }
    }
    next += count;
    first += 64;
  }
  return static_cast<std::size_t>(next - out);
}

// maxima[g] is the largest of scores g, g + groups, g + 2 groups, ... Both sizes are whole multiples of 64.
void group_maxima_kernel(std::span<const float> scores, std::span<float> maxima) {
  for (std::size_t group = 0; group < maxima.size(); group += 4 * kLanes) {
    hn::Vec<decltype(kFloats)> best[4];
    for (auto& b : best) b = hn::Set(kFloats, kNoScore);
    for (std::size_t i = group; i < scores.size(); i += maxima.size()) {
      for (std::size_t v = 0; v < 4; ++v) best[v] = hn::Max(best[v], hn::LoadU(kFloats, &scores[i + v * kLanes]));
    }
    for (std::size_t v = 0; v < 4; ++v) hn::StoreU(best[v], kFloats, &maxima[group + v * kLanes]);
  }
}

void mark_in_range_kernel(std::span<const std::uint32_t> values, std::uint32_t first, std::uint32_t end,
                          std::uint64_t* bits) {
  const auto within = [&](auto loaded) HWY_ATTR {
    return hn::BitsFromMask(kInts, hn::Lt(hn::Sub(loaded, hn::Set(kInts, first)), hn::Set(kInts, end - first)));
  };
  std::size_t i = 0;
  for (; i + 64 <= values.size(); i += 64) {
    for (std::size_t bit = 0; bit < 64; bit += kLanes)
      bits[i / 64] |= within(hn::LoadU(kInts, &values[i + bit])) << bit;
  }
  for (; i < values.size(); i += kLanes)
    bits[i / 64] |= within(hn::LoadNOr(hn::Set(kInts, end), kInts, &values[i], values.size() - i)) << (i % 64);
}

void keep_at_least_kernel(std::span<const float> scores, float floor, std::uint64_t* bits) {
  for (std::size_t i = 0; i < scores.size(); i += 64) {
    std::uint64_t word = 0;
    for (std::size_t bit = 0; bit < 64; bit += kLanes)
      word |= hn::BitsFromMask(kFloats, hn::Ge(hn::LoadU(kFloats, &scores[i + bit]), hn::Set(kFloats, floor))) << bit;
    bits[i / 64] &= word;
  }
}

// Bisects for a cut that leaves between `count` and 1.25 `count` scores above it.
float cut_kernel(std::span<const float> scores, std::size_t count) {
  const auto none = hn::Set(kFloats, kNoScore);
  const std::size_t whole = scores.size() / kLanes * kLanes;
  const auto tail = hn::LoadNOr(none, kFloats, scores.data() + whole, scores.size() - whole);
  auto lowest = hn::Neg(none);
  auto highest = none;
  for (std::size_t i = 0; i < whole; i += kLanes) {
    const auto values = hn::LoadU(kFloats, &scores[i]);
    lowest = hn::Min(lowest, hn::IfThenElse(hn::Gt(values, none), values, hn::Neg(none)));
    highest = hn::Max(highest, values);
  }
  float low = hn::ReduceMin(kFloats, lowest);
  float high = hn::ReduceMax(kFloats, highest);
  float cut = kNoScore;
  for (int step = 0; step < 24; ++step) {
    const float middle = (low + high) / 2;
    const auto limit = hn::Set(kFloats, middle);
    auto counts = hn::Zero(kInts);
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < whole; i += kLanes)
      counts =
          hn::Sub(counts, hn::VecFromMask(kInts, hn::RebindMask(kInts, hn::Gt(hn::LoadU(kFloats, &scores[i]), limit))));
    const std::size_t above = hn::ReduceSum(kInts, counts) + hn::CountTrue(kFloats, hn::Gt(tail, limit));
    if (above < count) {
      high = middle;
      continue;
    }
    cut = low = middle;
    if (above <= count + count / 4) break;
  }
  return cut;
}

}  // namespace
}  // namespace whyvec::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace whyvec::compute {

HWY_EXPORT(select_above_kernel);
HWY_EXPORT(list_bits_kernel);
HWY_EXPORT(group_maxima_kernel);
HWY_EXPORT(mark_in_range_kernel);
HWY_EXPORT(keep_at_least_kernel);
HWY_EXPORT(cut_kernel);

namespace {

// Valid until this thread's next call.
std::span<const std::uint32_t> above(std::span<const float> scores, float floor) {
  thread_local std::vector<std::uint32_t> room;
  room.resize(std::max(room.size(), scores.size() + kCacheLine));
  return {room.data(), HWY_DYNAMIC_DISPATCH(select_above_kernel)(scores, floor, room.data())};
}

// Returns a lower bound on the count-th largest score: the count-th largest among the maxima of disjoint groups.
float reached_by(std::span<const float> scores, std::size_t count) {
  const std::size_t groups = round_up(2 * count, 64);
  if (2 * groups > scores.size()) return kNoScore;
  thread_local std::vector<float> maxima;
  maxima.resize(groups);
  HWY_DYNAMIC_DISPATCH(group_maxima_kernel)(scores.first(scores.size() / 64 * 64), maxima);
  hwy::VQSort(maxima.data(), groups, hwy::SortDescending());
  return maxima[count - 1];
}

// An integer that sorts as the score does.
std::uint32_t sortable(float score) {
  const auto bits = std::bit_cast<std::uint32_t>(score);
  return bits ^ ((0 - (bits >> 31U)) | 0x8000'0000U);
}

// Orders by score, then by falling position.
std::uint64_t sort_key(float score, std::uint32_t position) {
  return std::uint64_t{sortable(score)} << 32U | ~position;
}

}  // namespace

void select_above(std::span<const float> scores, float floor, std::vector<std::uint32_t>& positions) {
  const auto selected = above(scores, floor);
  positions.assign(selected.begin(), selected.end());
}

void select_largest(std::span<const float> scores, std::size_t count, float floor, float slack,
                    std::vector<std::uint32_t>& positions) {
  positions.clear();
  count = std::min(count, scores.size());
  if (count == 0) return;
  const auto candidates = above(scores, std::max(floor, std::nextafter(reached_by(scores, count) - slack, kNoScore)));
  thread_local std::vector<std::uint64_t> keys;
  keys.resize(candidates.size());
  std::ranges::transform(candidates, keys.begin(), [&](std::uint32_t i) { return sort_key(scores[i], i); });
  hwy::VQSort(keys.data(), keys.size(), hwy::SortDescending());
  for (const std::uint64_t key : keys) {
    const auto position = ~static_cast<std::uint32_t>(key);
    if (positions.size() >= count && scores[position] <= scores[positions[count - 1]] - slack) break;
    positions.push_back(position);
  }
}

void select_about(std::span<const float> scores, std::size_t count, std::vector<std::uint32_t>& positions) {
  select_above(scores, 2 * count > scores.size() ? kNoScore : HWY_DYNAMIC_DISPATCH(cut_kernel)(scores, count),
               positions);
}

void sort_roughly(std::span<const float> scores, std::span<std::uint32_t> positions) {
  thread_local std::vector<std::uint32_t> unsorted;
  unsorted.assign(positions.begin(), positions.end());
  const auto low_bits = static_cast<std::uint32_t>(std::bit_ceil(positions.size()) - 1);
  for (std::uint32_t i = 0; i < positions.size(); ++i) positions[i] = (~sortable(scores[positions[i]]) & ~low_bits) | i;
  hwy::VQSort(positions.data(), positions.size(), hwy::SortAscending());
  for (std::uint32_t& position : positions) position = unsorted[position & low_bits];
}

std::size_t list_bits(std::span<const std::uint64_t> bits, std::uint32_t first, std::uint32_t* out) {
  return HWY_DYNAMIC_DISPATCH(list_bits_kernel)(bits, first, out);
}

void sort(std::span<std::uint64_t> keys) { hwy::VQSort(keys.data(), keys.size(), hwy::SortAscending()); }

void keep_at_least(std::span<const float> scores, float floor, std::uint64_t* bits) {
  assert(scores.size() % 64 == 0);
  HWY_DYNAMIC_DISPATCH(keep_at_least_kernel)(scores, floor, bits);
}

void mark_in_range(std::span<const std::uint32_t> values, std::uint32_t first, std::uint32_t end, std::uint64_t* bits) {
  HWY_DYNAMIC_DISPATCH(mark_in_range_kernel)(values, first, end, bits);
}

}  // namespace whyvec::compute
#endif
