#pragma once

#include <span>
#include <string>
#include <string_view>

#include "whyvec/item.h"

namespace whyvec::compute {

bool is_utf8(std::string_view text);

// In ASCII letters only.
bool equal_ignoring_case(std::string_view a, std::string_view b);

// The value of a field, in any letter case. Null if it is absent.
const Value* find_value(const Metadata& meta, std::string_view field);

struct LessIgnoringCase {
  using is_transparent = void;
  bool operator()(std::string_view a, std::string_view b) const;
};

// "did you mean 'price'?" if a candidate is close to `word`, and else `otherwise`.
std::string suggestion(std::string_view word, std::span<const std::string> candidates, std::string_view otherwise);

}  // namespace whyvec::compute
