#include "ingest/formats/csv_records.h"

#include <simdjson.h>

#include <algorithm>
#include <format>
#include <map>
#include <utility>

#include "whyvec/limits.h"

namespace whyvec::ingest {

CsvRecords::CsvRecords(Input input, bool spaces) : input_(std::move(input)), rest_(input_.bytes) {
  std::string separators = spaces ? "\t;|, " : "\t;|,";
  if (rest_.size() > 5 && lower_case(rest_.substr(0, 4)) == "sep=" &&
      (rest_[5] == '\r' || rest_[5] == '\n')) {  // Excel's hint.
    separators = separator_ = rest_[4];
    rest_.remove_prefix(5);
  }
  // Choose the separator that splits the most records into the same width. Commas lose ties: they may be decimal.
  std::size_t best = 0;
  for (const char separator : separators) {
    if (separator == ' ' && best > 0) break;
    CsvRecords attempt = *this;
    attempt.separator_ = separator;
    std::map<std::size_t, std::size_t> widths;
    std::size_t records = 0;
    while (records < 200 && !attempt.rest_.empty() && attempt.split().empty()) {
      if (attempt.is_empty()) continue;
      ++widths[attempt.cells_.size()];
      ++records;
    }
    for (const auto [width, count] : widths) {
      if (width == 1 || 3 * count < records || count < best + (separator == separator_ ? 0 : 1)) continue;
      best = count;
      separator_ = separator;
      usual_width_ = width;
    }
  }
}

std::string CsvRecords::place() const {
  return line_ == 0 ? input_.name : std::format("{}, line {}", input_.name, line_);
}

bool CsvRecords::is_empty() const {
  return std::ranges::all_of(cells_, [](const std::string& cell) { return trim(cell).empty() || cell == "\x1A"; });
}

bool CsvRecords::next() {
  while (!rest_.empty()) {
    const char* start = rest_.data();
    if (const std::string_view problem = split(); !problem.empty()) reject(place(), problem);
    if (!simdjson::validate_utf8(start, static_cast<std::size_t>(rest_.data() - start))) {
      reject(place(), "this is not UTF-8 text: save the file as UTF-8");
    }
    if (!is_empty()) return true;
  }
  return false;
}

std::string_view CsvRecords::take_quoted(std::string& cell) {
  do {
    const std::size_t close = rest_.substr(0, kMaxMetadataBytes).find('"', 1);
    if (close == std::string_view::npos) return "a quote is never closed: is the file cut short?";
    cell += rest_.substr(1, close);
    rest_.remove_prefix(close + 1);
  } while (rest_.starts_with('"'));
  cell.pop_back();
  next_line_ += static_cast<std::size_t>(std::ranges::count(cell, '\n'));
  return {};
}

std::string_view CsvRecords::split() {
  line_ = next_line_++;
  std::size_t count = 0;
  const auto ends_cell = [&](char c) { return c == separator_ || c == '\n' || c == '\r'; };
  for (char end = separator_; end == separator_;) {
    if (count > kMaxFields + kMaxDimensions) return "the line has more cells than any item can have";
    if (count == cells_.size()) cells_.emplace_back();
    std::string& cell = cells_[count++];
    cell.clear();
    const std::size_t spaces = std::min(rest_.find_first_not_of(' '), rest_.size());
    if (separator_ == ' ' || rest_.substr(spaces).starts_with('"')) rest_.remove_prefix(spaces);
    if (rest_.starts_with('"')) {
      if (const std::string_view problem = take_quoted(cell); !problem.empty()) return problem;
      if (separator_ != ' ') rest_.remove_prefix(std::min(rest_.find_first_not_of(' '), rest_.size()));
      if (!rest_.empty() && !ends_cell(rest_[0]))
        return "text follows a closing quote: write a quote within a cell as two";
    }
    const std::string_view reach = rest_.substr(0, kMaxMetadataBytes + 1);
    const auto length = static_cast<std::size_t>(std::ranges::find_if(reach, ends_cell) - reach.begin());
    if (length > kMaxMetadataBytes) return "a cell is larger than any item's metadata can be";
    cell += rest_.substr(0, length);
    end = length < rest_.size() ? rest_[length] : '\n';
    rest_.remove_prefix(std::min(rest_.size(), length + (rest_.substr(length).starts_with("\r\n") ? 2 : 1)));
  }
  cells_.resize(count);
  return {};
}

}  // namespace whyvec::ingest
