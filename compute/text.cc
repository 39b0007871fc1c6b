#include "compute/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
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

bool is_utf8(std::string_view text) {
  constexpr std::array<char32_t, 5> kLeast = {0, 0, 0x80, 0x800, 0x10000};
  for (std::size_t i = 0; i < text.size();) {
    const auto lead = static_cast<unsigned char>(text[i++]);
    const auto length = static_cast<unsigned>(std::countl_one(lead));
    if (length == 0) continue;
    if (length == 1 || length > 4 || i + length - 1 > text.size()) return false;
    char32_t point = lead & (0x7FU >> length);
    for (unsigned n = 1; n < length; ++n) {
      const auto next = static_cast<unsigned char>(text[i++]);
      if (next >> 6U != 2) return false;
      point = point << 6U | (next & 0x3FU);
    }
    if (point < kLeast[length] || point > 0x10FFFF || (point >= 0xD800 && point < 0xE000)) return false;
  }
  return true;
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
    advice = fmt::format("did you mean '{}'?", candidate);
  }
  return advice;
}

}  // namespace whyvec::compute
