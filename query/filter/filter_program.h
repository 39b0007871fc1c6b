// A filter compiled for the GPU: a branching program that tests one row at a time. Each step names its successors.
#pragma once

#include <cstdint>
#include <vector>

#include "compute/gpu/warp.h"
#include "index/bits.h"
#include "index/directory.h"

namespace whyvec::query {

struct FilterStep {
  // Where a program ends. Steps are numbered from 0.
  static constexpr std::int32_t kPass = -1;
  static constexpr std::int32_t kFail = -2;

  enum class Test : std::uint8_t {
    kBit,     // The row's bit is set in `bits`, or in the step's words if `bits` is null.
    kListed,  // The row is among the step's words, which are sorted rows.
    kRank,    // The row's rank is in one of the step's ranges. Each word is first << 32 | end.
    kPosting,
  };

  Test test = Test::kBit;
  std::int32_t if_true = kPass;
  std::int32_t if_false = kFail;
  std::uint32_t first_word = 0;  // An offset into FilterProgram::words.
  std::uint32_t word_count = 0;

  // These point to data that is cached on the GPU.
  const std::uint64_t* bits = nullptr;
  const std::uint32_t* ranks = nullptr;
  const index::DirectoryWord* directory = nullptr;  // This and the rest are a concept's Postings.
  const std::uint32_t* starts = nullptr;
  const std::uint16_t* slots = nullptr;
  const float* activations = nullptr;  // Null if any activation passes.
  float threshold = 0;

  WHYVEC_ON_GPU bool holds(const std::uint64_t* program_words, const index::Block& block, std::uint32_t slot) const {
    const std::uint64_t* words = program_words + first_word;
    const index::Row row = block.first + slot;
    if (test == Test::kBit) return ((bits != nullptr ? bits : words)[row / 64] >> (row % 64) & 1U) != 0;
    if (test == Test::kListed) {
      const std::uint32_t i = compute::count_below(words, word_count, row);
      return i < word_count && words[i] == row;
    }
    if (test == Test::kRank) {
      for (std::uint32_t i = 0; i < word_count; ++i) {
        if (ranks[row] >= words[i] >> 32U && ranks[row] < static_cast<std::uint32_t>(words[i])) return true;
      }
      return false;
    }
    const index::DirectoryWord& word = directory[block.number / 64];
    if (!word.lists(block.number)) return false;
    const std::uint32_t* bounds = starts + word.position_of(block.number);
    const std::uint32_t i = bounds[0] + compute::count_below(slots + bounds[0], bounds[1] - bounds[0], slot);
    return i < bounds[1] && slots[i] == slot && (activations == nullptr || activations[i] > threshold);
  }
};

// A compiled Selection, in host memory.
struct FilterProgram {
  std::vector<FilterStep> steps;

  // Each segment's first step, then a bitmap of the cells that may hold a match, then the steps' own words.
  std::vector<std::uint64_t> words;

  std::int32_t add(const FilterStep& step) {
    steps.push_back(step);
    return static_cast<std::int32_t>(steps.size() - 1);
  }
};

}  // namespace whyvec::query
