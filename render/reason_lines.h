#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "whyvec/results.h"

namespace whyvec::render {

// "stripes (12)", or without a name "like shirt-3, shirt-9 (12)".
std::string label(std::uint32_t number, const std::string& name, std::span<const std::string> examples = {});

// What a pair's two sides are called. They are empty for a group.
using Sides = std::array<std::string_view, 2>;
inline constexpr Sides kPairSides = {"A", "B"};
inline constexpr Sides kSearchSides = {"the query", "this"};

// The reasons that show the same words, added up.
struct Line {
  std::string name;  // The reasons' phrase, or else their name.
  std::vector<std::uint32_t> numbers;
  double importance = 0;
  double contribution = 0;
  std::vector<std::string> examples;
  std::string side;      // "only A" or "mostly A", unless the words are true of both sides and both have the concept.
  std::string evidence;  // Each side's words: "[whale, mammals / ship]".
  bool is_own = false;

  std::string label() const;
};

// The first `shown` lines, in the order of the reasons.
std::vector<Line> lines_of(std::span<const Reason> reasons, std::size_t shown, Sides sides = kPairSides);

}  // namespace whyvec::render
