#pragma once

#include <format>
#include <iterator>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "whyvec/item.h"

namespace whyvec::compute {

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

// Consumes and returns the first code point of a non-empty text. Consumes and returns nothing if it is not UTF-8.
std::optional<char32_t> take_character(std::string_view& text);

// These two fold the case of ASCII letters only.
std::string lower_case(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

// Whether `field` is `whole` or is nested in it, as "maker.name" is in "maker". Ignores letter case.
inline bool is_part_of(std::string_view field, std::string_view whole) {
  return equal_ignoring_case(field.substr(0, whole.size()), whole) &&
         (field.size() == whole.size() || field[whole.size()] == '.');
}

// The value of a field, in any letter case. Null if it is absent.
const Value* find_value(const Metadata& meta, std::string_view field);

// Converts a numeric Value or Scalar to double. Returns nothing for other types.
template <class Variant>
std::optional<double> as_real(const Variant& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
  if (const auto* large = std::get_if<std::uint64_t>(&value)) return static_cast<double>(*large);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return std::nullopt;
}

// Calls visit() with a scalar value, or with each element of a list.
template <class Visit>
void for_each_scalar(const Value& value, const Visit& visit) {
  const auto visit_held = [&]<class T>(const T& held) {
    if constexpr (std::is_same_v<T, List>) {
      for (const Scalar& element : held) std::visit(visit, element);
    } else {
      visit(held);
    }
  };
  std::visit(visit_held, value);
}

// The values as text, with the separator between them.
template <std::ranges::input_range Range>
std::string join(Range&& values, std::string_view separator) {
  std::string text;
  for (std::string_view before; const auto& value : values)
    std::format_to(std::back_inserter(text), "{}{}", std::exchange(before, separator), value);
  return text;
}

struct LessIgnoringCase {
  using is_transparent = void;
  bool operator()(std::string_view a, std::string_view b) const;
};

// "did you mean 'price'?" if a candidate is close to `word`, and else `otherwise`.
std::string suggestion(std::string_view word, std::span<const std::string> candidates, std::string_view otherwise);

}  // namespace whyvec::compute
