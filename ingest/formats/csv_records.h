#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "ingest/input.h"

namespace whyvec::ingest {

// Splits text into records of cells, following RFC 4180, with any line ending. Empty records are skipped.
class CsvRecords {
 public:
  // Finds the separator: comma, semicolon, tab or bar, or with `spaces` also runs of spaces.
  CsvRecords(Input input, bool spaces);

  bool next();

  const std::vector<std::string>& cells() const { return cells_; }
  std::string place() const;
  char separator() const { return separator_; }

  // The number of cells that most of the first records have.
  std::size_t usual_width() const { return usual_width_; }

 private:
  // Parses the next record. Returns an error message, or an empty string.
  std::string_view split();
  std::string_view take_quoted(std::string& cell);
  bool is_empty() const;

  Input input_;
  std::string_view rest_;
  char separator_ = ',';
  std::size_t usual_width_ = 1;
  std::size_t line_ = 0;
  std::size_t next_line_ = 1;
  std::vector<std::string> cells_;
};

}  // namespace whyvec::ingest
