#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "whyvec/results.h"

namespace whyvec::render {

std::string label(std::uint32_t number, const std::string& name);

// The reasons of one name, added up.
struct Line {
  std::string name;
  std::vector<std::uint32_t> numbers;
  double importance = 0;
  double contribution = 0;

  std::string label() const;
};

// The `shown` lines with the largest |importance|, largest first.
std::vector<Line> lines_of(std::span<const Reason> reasons, std::size_t shown);

}  // namespace whyvec::render
