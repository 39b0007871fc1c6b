#include "render/grid.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace whyvec::render {
namespace {

// In terminal cells. fmt pads by them.
std::size_t width_of(std::string_view text) {
  const std::size_t wide_enough = 2 * text.size();
  return wide_enough - (fmt::formatted_size("{:<{}}", text, wide_enough) - text.size());
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const bool c1_control = byte == 0xC2 && i + 1 < text.size() && static_cast<unsigned char>(text[i + 1]) < 0xA0;
    if (c1_control || byte < 0x20 || byte == 0x7F) {
      result += fmt::format("\\x{:02x}", c1_control ? static_cast<unsigned char>(text[++i]) : byte);
    } else {
      result += text[i];
    }
  }
  return result;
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
    result += width_of(line) > width ? fmt::format("{:.{}}…\n", line, width - 1) : line + '\n';
  }
  return result;
}

}  // namespace whyvec::render
