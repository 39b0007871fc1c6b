#include "render/grid.h"

#include <algorithm>
#include <format>
#include <utility>

#include "compute/text.h"

namespace whyvec::render {
namespace {

// The display width in terminal cells, measured by how much std::format pads the text.
std::size_t width_of(std::string_view text) {
  const std::size_t wide_enough = 2 * text.size();
  return wide_enough - (std::formatted_size("{:<{}}", text, wide_enough) - text.size());
}

// Control characters, line and paragraph separators, and the characters that change the direction of writing.
bool steers_terminal(char32_t c) {
  return c < 0x20 || (c >= 0x7F && c < 0xA0) || c == 0x61C || c == 0x200E || c == 0x200F ||
         (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

// Replaces each such character, and each invalid UTF-8 byte, with spell() of it.
std::string with_escapes(std::string_view text, std::string (*spell)(std::uint32_t)) {
  std::string result;
  while (!text.empty()) {
    const std::string_view start = text;
    const std::optional<char32_t> character = compute::take_character(text);
    if (!character) text.remove_prefix(1);
    if (character && !steers_terminal(*character)) {
      result += start.substr(0, start.size() - text.size());
    } else {
      result += spell(character.value_or(static_cast<unsigned char>(start[0])));
    }
  }
  return result;
}

}  // namespace

std::string printable(std::string_view text) {
  return with_escapes(
      text, [](std::uint32_t c) { return c < 0x100 ? std::format("\\x{:02x}", c) : std::format("\\u{:04x}", c); });
}

std::string printable_json(std::string_view json) {
  if (compute::is_ascii(json) && !json.contains('\x7F')) return std::string(json);
  return with_escapes(json, [](std::uint32_t c) { return std::format("\\u{:04x}", c); });
}

void Grid::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

std::string Grid::text(std::size_t width) const {
  const auto runs_on = [&](const auto& row, std::size_t i) {
    return i + 1 == row.size() && (row.size() < alignments_.size() || alignments_[i] == '<');
  };
  std::vector<std::size_t> widths(alignments_.size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size() && !runs_on(row, i); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string result;
  for (const auto& row : rows_) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(runs_on(row, i) ? 0 : widths[i] - width_of(row[i]), ' ');
      line += (i > 0 ? "  " : "") + (alignments_[i] == '>' ? padding + row[i] : row[i] + padding);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    result += width_of(line) > width ? std::format("{:.{}}…\n", line, width - 1) : line + '\n';
  }
  return result;
}

}  // namespace whyvec::render
