// Kernels that pick positions out of an array.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace whyvec::compute {

// A sentinel score that is never selected.
inline constexpr float kNoScore = -std::numeric_limits<float>::infinity();

// Sets `positions` to those of the scores above `floor`, in rising order.
void select_above(std::span<const float> scores, float floor, std::vector<std::uint32_t>& positions);

// Sets `positions` to those of the `count` largest scores above `floor`, and of any others above `floor` that come
// within `slack` of them. Largest first; ties by position.
void select_largest(std::span<const float> scores, std::size_t count, float floor, float slack,
                    std::vector<std::uint32_t>& positions);

// Sets `positions` to those of the `count` largest scores and of some that come next, in rising order.
void select_about(std::span<const float> scores, std::size_t count, std::vector<std::uint32_t>& positions);

// Sorts positions by falling score. Of n scores, those that differ only in their last log2(n) bits count as equal.
void sort_roughly(std::span<const float> scores, std::span<std::uint32_t> positions);

// Writes first + i for each set bit i, and returns how many. `out` needs room for every bit, set or not.
std::size_t list_bits(std::span<const std::uint64_t> bits, std::uint32_t first, std::uint32_t* out);

void sort(std::span<std::uint64_t> keys);

// Clears bit i of `bits` wherever scores[i] is below `floor`. There are 64 scores for each word.
void keep_at_least(std::span<const float> scores, float floor, std::uint64_t* bits);

// Sets bit i of `bits` wherever first <= values[i] < end, and leaves the other bits alone.
void mark_in_range(std::span<const std::uint32_t> values, std::uint32_t first, std::uint32_t end, std::uint64_t* bits);

}  // namespace whyvec::compute
