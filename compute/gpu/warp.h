// Building blocks for kernels. A kernel is a plain struct with a name. One warp runs its call operator for each item:
//
//   static constexpr std::string_view kName;
//   WHYVEC_ON_GPU void operator()(const Warp& warp, std::size_t item) const;
//
// nvcc compiles it for the GPU. Any other compiler sees ordinary C++, which tests/gpu/emulator.cc runs on the host.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define WHYVEC_ON_GPU __device__
#define WHYVEC_ON_BOTH __host__ __device__
#else
#define WHYVEC_ON_GPU
#define WHYVEC_ON_BOTH
#endif

namespace whyvec::compute {

// The lanes that work on one item. All lanes must make the same calls of sync(), read() and ballot() in the same order.
// Each of those is a barrier: writes before it are visible to all lanes after it.
class Warp {
 public:
#ifdef __CUDACC__
  __device__ unsigned lanes() const { return 32; }
  __device__ unsigned lane() const { return threadIdx.x % 32; }
  __device__ void sync() const { __syncwarp(); }
  __device__ std::uint32_t read(std::uint32_t value, unsigned from) const {
    sync();
    return __shfl_sync(~0U, value, static_cast<int>(from));
  }
  __device__ std::uint32_t ballot(bool vote) const {
    sync();
    return __ballot_sync(~0U, static_cast<int>(vote));
  }
#else
  Warp(unsigned lane, unsigned lanes) : lane_(lane), lanes_(lanes) {}

  unsigned lanes() const { return lanes_; }
  unsigned lane() const { return lane_; }
  void sync() const { ballot(false); }
  std::uint32_t read(std::uint32_t value, unsigned from) const;  // The value that lane `from` passes.
  std::uint32_t ballot(bool vote) const;                         // A bit for each lane.
#endif

  WHYVEC_ON_GPU bool is_first() const { return lane() == 0; }

  WHYVEC_ON_GPU float read(float value, unsigned from) const {
    return std::bit_cast<float>(read(std::bit_cast<std::uint32_t>(value), from));
  }

  // Calls visit(i) for this lane's share of [0, count). A lane gets the same i each time.
  template <class Visit>
  WHYVEC_ON_GPU void for_each(std::uint32_t count, const Visit& visit) const {
    for (std::uint32_t i = lane(); i < count; i += lanes()) visit(i);
  }

  // Every lane gets the same result.
  WHYVEC_ON_GPU float sum(float value) const {
    for (unsigned apart = lanes() / 2; apart > 0; apart /= 2) value += read(value, lane() ^ apart);
    return value;
  }

  WHYVEC_ON_GPU std::uint64_t max(std::uint64_t value) const {
    for (unsigned apart = lanes() / 2; apart > 0; apart /= 2) {
      const std::uint64_t high = read(static_cast<std::uint32_t>(value >> 32U), lane() ^ apart);
      const std::uint64_t other = high << 32U | read(static_cast<std::uint32_t>(value), lane() ^ apart);
      value = other > value ? other : value;
    }
    return value;
  }

  WHYVEC_ON_GPU float dot(const float* a, const float* b, std::uint32_t count) const {
    float part = 0;
    for_each(count, [&](std::uint32_t i) { part += a[i] * b[i]; });
    return sum(part);
  }

  // Reserves a list position for each lane that passes `wanted`, and advances `count`, which all lanes hold alike.
  WHYVEC_ON_GPU std::uint32_t append(bool wanted, std::uint32_t& count) const {
    const std::uint32_t votes = ballot(wanted);
    const std::uint32_t place = count + count_bits(votes & ((1U << lane()) - 1));
    count += count_bits(votes);
    return place;
  }

#ifdef __CUDACC__
  __device__ static std::uint32_t count_bits(std::uint64_t bits) { return static_cast<std::uint32_t>(__popcll(bits)); }
  __device__ static std::uint32_t fetch_add(std::uint32_t* counter, std::uint32_t n) { return atomicAdd(counter, n); }
  __device__ static int dot_bytes(std::uint32_t a, std::uint32_t b, int sum) {
    return __dp4a(static_cast<int>(a), static_cast<int>(b), sum);
  }
#else
  static std::uint32_t count_bits(std::uint64_t bits) { return static_cast<std::uint32_t>(std::popcount(bits)); }

  // Atomic among all warps.
  static std::uint32_t fetch_add(std::uint32_t* counter, std::uint32_t n) {
    return __atomic_fetch_add(counter, n, __ATOMIC_RELAXED);
  }

  // Adds the products of four signed bytes with four others.
  static int dot_bytes(std::uint32_t a, std::uint32_t b, int sum) {
    for (unsigned bit = 0; bit < 32; bit += 8)
      sum += static_cast<std::int8_t>(a >> bit) * static_cast<std::int8_t>(b >> bit);
    return sum;
  }

 private:
  unsigned lane_;
  unsigned lanes_;
#endif
};

// How many of the sorted values are below `bound`.
template <class T>
WHYVEC_ON_BOTH std::uint32_t count_below(const T* sorted, std::uint32_t count, std::uint64_t bound) {
  std::uint32_t first = 0;
  while (first < count) {
    const std::uint32_t middle = first + (count - first) / 2;
    if (sorted[middle] < bound) {
      first = middle + 1;
    } else {
      count = middle;
    }
  }
  return first;
}

// Yields the positions of the values above a floor, largest first, with ties by position. Each lane caches the best of
// its own values, so a step rescans only the lane that held the previous result.
template <class ValueAt>
class Descending {
 public:
  static constexpr std::uint32_t kEnd = ~std::uint32_t{0};

  WHYVEC_ON_GPU Descending(const Warp& warp, std::uint32_t count, float floor, const ValueAt& value_at)
      : warp_(warp), count_(count), floor_(floor), value_at_(value_at) {
    warp.for_each(count, [&](std::uint32_t i) { best_ = larger(best_, key_at(i)); });
  }

  WHYVEC_ON_GPU std::uint32_t next() {
    const std::uint64_t taken = warp_.max(best_);
    if (taken == 0) return kEnd;
    const std::uint32_t position = ~static_cast<std::uint32_t>(taken);
    const unsigned owner = position % warp_.lanes();
    std::uint64_t after = 0;
    for (std::uint32_t i = owner + warp_.lane() * warp_.lanes(); i < count_; i += warp_.lanes() * warp_.lanes()) {
      if (const std::uint64_t key = key_at(i); key < taken) after = larger(after, key);
    }
    after = warp_.max(after);
    if (warp_.lane() == owner) best_ = after;
    return position;
  }

 private:
  WHYVEC_ON_GPU static std::uint64_t larger(std::uint64_t a, std::uint64_t b) { return a > b ? a : b; }

  // Keys sort as (value, minus position) do. 0 stands for none.
  WHYVEC_ON_GPU std::uint64_t key_at(std::uint32_t i) const {
    const float value = value_at_(i);
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint64_t ordered = bits >> 31U == 0 ? bits | 1U << 31U : ~bits;
    return value > floor_ ? ordered << 32U | ~i : 0;
  }

  const Warp& warp_;
  std::uint32_t count_;
  float floor_;
  ValueAt value_at_;
  std::uint64_t best_ = 0;
};

}  // namespace whyvec::compute
