#include "compute/text.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <format>
#include <numeric>
#include <vector>

namespace whyvec::compute {
namespace {

char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const std::size_t replaced = diagonal + (lower(c) == lower(b[j]) ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

}  // namespace

std::optional<char32_t> take_character(std::string_view& text) {
  assert(!text.empty());
  constexpr std::array<char32_t, 5> kLeast = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text[0]);
  const auto length = static_cast<unsigned>(std::countl_one(lead));
  if (length == 1 || length > 4 || length > text.size()) return std::nullopt;
  char32_t point = lead & (0x7FU >> length);
  for (unsigned i = 1; i < length; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if (next >> 6U != 2) return std::nullopt;
    point = point << 6U | (next & 0x3FU);
  }
  if (point < kLeast[length] || point > 0x10FFFF || (point >= 0xD800 && point < 0xE000)) return std::nullopt;
  text.remove_prefix(std::max(length, 1U));
  return point;
}

bool is_ascii(std::string_view text) {
  return std::ranges::fold_left(text, 0U, [](unsigned bits, unsigned char c) { return bits | c; }) < 0x80;
}

bool is_utf8(std::string_view text) {
  if (is_ascii(text)) return true;
  while (!text.empty()) {
    if (!take_character(text)) return false;
  }
  return true;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower);
  return result;
}

bool equal_ignoring_case(std::string_view a, std::string_view b) { return std::ranges::equal(a, b, {}, lower, lower); }

const Value* find_value(const Metadata& meta, std::string_view field) {
  const auto found = std::ranges::find_if(meta, [&](const auto& one) { return equal_ignoring_case(one.first, field); });
  return found == meta.end() ? nullptr : &found->second;
}

bool LessIgnoringCase::operator()(std::string_view a, std::string_view b) const {
  return std::ranges::lexicographical_compare(a, b, {}, lower, lower);
}

std::string suggestion(std::string_view word, std::span<const std::string> candidates, std::string_view otherwise) {
  word = word.substr(0, 64);
  std::string advice(otherwise);
  std::size_t least = std::max<std::size_t>(2, word.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = edit_distance(word, candidate);
    if (distance >= least || distance >= word.size()) continue;
    least = distance;
    advice = std::format("did you mean '{}'?", candidate);
  }
  return advice;
}

}  // namespace whyvec::compute
