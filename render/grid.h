#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace whyvec::render {

// Escapes control and bidirectional characters, so that user text cannot manipulate a terminal.
std::string printable(std::string_view text);

// The same for one line of JSON, with JSON escapes that preserve its value.
std::string printable_json(std::string_view json);

// Text in aligned columns.
class Grid {
 public:
  // One character for each column: '<' or '>'.
  explicit Grid(std::string_view alignments) : alignments_(alignments) {}

  // A row may have fewer cells than there are columns. Its last cell then spans the remaining columns.
  void add(std::vector<std::string> cells);

  // Lines are cut to `width`.
  std::string text(std::size_t width) const;

 private:
  std::string alignments_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace whyvec::render
