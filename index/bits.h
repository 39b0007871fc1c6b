#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "compute/select.h"

namespace whyvec::index {

// An item's position: within its segment, or within a snapshot. Rows are in cell order.
using Row = std::uint32_t;
inline constexpr Row kNoRow = ~Row{0};

// A block is a run of rows of one cell. Filters are evaluated a block at a time, into a Mask: one cache line.
inline constexpr std::size_t kBlockRows = 512;
using Mask = std::array<std::uint64_t, kBlockRows / 64>;

struct Block {
  std::uint32_t number = 0;
  Row first = 0;
  std::uint32_t rows = 0;
};

// Words for a flat set of `size` bits, with room for mask_at() to read past its end.
constexpr std::size_t words_for(std::size_t size) { return size / 64 + Mask{}.size() + 1; }

inline void set_bit(std::span<std::uint64_t> words, std::size_t i) { words[i / 64] |= std::uint64_t{1} << (i % 64); }
inline bool test_bit(std::span<const std::uint64_t> words, std::size_t i) {
  return (words[i / 64] >> (i % 64) & 1U) != 0;
}

// Returns a Mask of the bits from `first` on. `word` points to the word that holds bit `first`.
inline Mask mask_at(const std::uint64_t* word, std::size_t first) {
  const unsigned shift = first % 64;
  Mask mask;
  for (std::size_t i = 0; i < mask.size(); ++i) mask[i] = word[i] >> shift | word[i + 1] << 1U << (63 - shift);
  return mask;
}

inline Mask first_bits(std::size_t count) {
  static constexpr auto kHalfSet = [] {
    std::array<std::uint64_t, 2 * Mask{}.size() + 1> words{};
    std::fill_n(words.begin(), Mask{}.size(), ~std::uint64_t{0});
    return words;
  }();
  return mask_at(&kHalfSet[(kBlockRows - count) / 64], kBlockRows - count);
}

inline void intersect(Mask& mask, const Mask& other) {
  for (std::size_t i = 0; i < mask.size(); ++i) mask[i] &= other[i];
}

inline void subtract(Mask& mask, const Mask& other) {
  for (std::size_t i = 0; i < mask.size(); ++i) mask[i] &= ~other[i];
}

inline std::size_t count_bits(const Mask& mask) {
  int count = 0;
  for (const std::uint64_t word : mask) count += std::popcount(word);
  return static_cast<std::size_t>(count);
}

template <class Visit>
void for_each_bit(std::span<const std::uint64_t> words, const Visit& visit) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    for (std::uint64_t word = words[i]; word != 0; word &= word - 1) {
      visit(static_cast<std::uint32_t>(i * 64) + static_cast<std::uint32_t>(std::countr_zero(word)));
    }
  }
}

// The positions of the set bits, of which there are at most `most`.
inline std::vector<Row> list_set_bits(std::span<const std::uint64_t> words, std::size_t most) {
  constexpr std::size_t kAtOnce = 16;
  std::vector<Row> rows(most + 64 * kAtOnce);
  std::size_t count = 0;
  for (std::size_t i = 0; i < words.size(); i += kAtOnce)
    count += compute::list_bits(words.subspan(i, std::min(kAtOnce, words.size() - i)), static_cast<Row>(64 * i),
                                &rows[count]);
  rows.resize(count);
  return rows;
}

class Bits {
 public:
  Bits() = default;
  explicit Bits(std::size_t size) : words_(words_for(size)) {}

  void set(std::size_t i) { set_bit(words_, i); }
  void clear_word_of(std::size_t i) { words_[i / 64] = 0; }
  bool test(std::size_t i) const { return test_bit(words_, i); }
  Mask mask(const Block& block) const { return mask_at(&words_[block.first / 64], block.first); }
  std::span<std::uint64_t> words() { return words_; }
  std::span<const std::uint64_t> words() const { return words_; }

 private:
  std::vector<std::uint64_t> words_;
};

}  // namespace whyvec::index
