
#include <algorithm>
#include <array>
#include <format>
#include <set>
#include <utility>

#include "ingest/formats/csv_records.h"
#include "ingest/formats/csv_types.h"
#include "ingest/formats/spellings.h"
#include "ingest/table.h"

namespace whyvec::ingest {
namespace {

std::size_t count_filled(const std::vector<std::string>& cells) {
  return static_cast<std::size_t>(
      std::ranges::count_if(cells, [](const std::string& cell) { return !trim(cell).empty(); }));
}

// Whether a first record is a vector, perhaps after an id. Data frames name their columns 0, 1, 2 and so on.
bool is_vector(const std::vector<std::string>& cells) {
  const std::size_t first =
      cells.size() > 2 && !parse_number(trim(cells[0]), false) && !parse_number(trim(cells[0]), true) ? 1 : 0;
  bool counts_up = true;
  for (std::size_t i = first; i < count_filled(cells); ++i) {
    if (!parse_number(trim(cells[i]), false) && !parse_number(trim(cells[i]), true) && !is_missing_mark(trim(cells[i])))
      return false;
    counts_up = counts_up && cells[i] == std::to_string(i - first);
  }
  return !counts_up;
}

constexpr std::uint64_t kRowsThatCount = 5;  // Fewer rows may count up by chance.

class Csv final : public Table {
 public:
  Csv(const Input& input, const Purpose& purpose) : records_(input, purpose.vectors), options_(purpose.options) {
    std::vector<std::string> names = read_header(purpose);
    types_.resize(names.size());
    std::vector<bool> typed(names.size(), true);
    for (std::size_t i = 0; i < names.size(); ++i)
      typed[i] = !std::ranges::contains(purpose.text_columns, lower_case(names[i]), lower_case);
    std::array<bool, 2> counts_from = {true, true};  // Whether the first column counts the rows from 0, and from 1.
    for (CsvRecords rows = records_; rows.next(); ++rows_) {
      const auto& cells = rows.cells();
      for (const std::size_t start : {0U, 1U})
        counts_from[start] = counts_from[start] && cells[0] == std::to_string(start + rows_);
      const bool spills = std::any_of(cells.begin() + static_cast<std::ptrdiff_t>(std::min(names.size(), cells.size())),
                                      cells.end(), [](const std::string& cell) { return !trim(cell).empty(); });
      if (cells.size() < least_width_ || spills) {
        reject(rows.place(), std::format("the line has {} cells where {} are expected", cells.size(), least_width_));
      }
      for (std::size_t i = 0; i < std::min(names.size(), cells.size()); ++i) {
        if (typed[i]) types_[i].observe(cells[i], rows);
      }
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (std::ranges::contains(purpose.options.text_columns, lower_case(names[i]), lower_case)) types_[i].keep_text();
    }
    CsvType::settle(types_, names, records_.separator(), purpose.options);
    const bool counts = rows_ >= kRowsThatCount && (counts_from[0] || counts_from[1]);
    if (counts && headless_) {
      notify(purpose.options,
             std::format("{}: the first column counts the rows, so it is taken for no part of the vector", input.name));
      names[0] = "column_1";
    }
    for (std::size_t i = 0; i < names.size(); ++i) add_column(std::move(names[i]), types_[i].kind(), counts && i == 0);
  }

  bool advance() override { return records_.next(); }
  std::string place() const override { return records_.place(); }
  std::uint64_t size() const override { return rows_; }
  std::string text(std::size_t column) const override { return std::string(cell(column)); }

  std::optional<Value> value(std::size_t column) const override {
    const CsvType& type = types_[column];
    if (type.version().empty()) return type.read(cell(column));
    if (told_.insert(column).second) {
      notify(
          options_,
          std::format("'{}' is read as text, since it may hold versions: {}. Pass `decimal=point` if they are numbers",
                      columns()[column].name, type.version()));
    }
    return type.read(cell(column)).transform([&](const Value& /*number*/) {
      return Value(std::string(trim(cell(column))));
    });
  }

  // Within a vector, 1.10 is a number.
  void append_floats(std::size_t column, std::vector<float>& out) const override {
    const auto number = types_[column].version().empty()
                            ? std::nullopt
                            : types_[column].read(cell(column)).and_then(compute::as_real<Value>);
    number ? out.push_back(static_cast<float>(*number)) : Table::append_floats(column, out);
  }

 private:
  std::string_view cell(std::size_t column) const {
    if (column >= records_.cells().size()) return {};
    return padded_ ? trim(records_.cells()[column]) : records_.cells()[column];
  }

  // Reads the header, and leaves records_ positioned before the first data row.
  std::vector<std::string> read_header(const Purpose& purpose) {
    CsvRecords before = records_;
    for (;; before = records_) {
      if (!records_.next()) reject(records_.place(), "the file has no header line");
      const std::size_t filled = count_filled(records_.cells());
      const bool short_of_names =
          2 * filled <= records_.usual_width() && (filled == 1 || records_.cells().size() < records_.usual_width());
      const bool comment = records_.cells()[0].starts_with("# ") && filled < records_.usual_width();
      if (!short_of_names && !comment) break;
      notify(purpose.options, std::format("{} is taken for a title, and passed over", records_.place()));
    }
    std::vector<std::string> names = records_.cells();
    least_width_ = names.size();
    while (trim(names[least_width_ - 1]).empty()) --least_width_;
    if (purpose.vectors && is_vector(names)) {
      const bool has_id = !parse_number(trim(names[0]), false) && !parse_number(trim(names[0]), true);
      for (std::size_t i = 0; i < names.size(); ++i) names[i] = i == 0 && has_id ? "id" : std::to_string(i);
      names.resize(least_width_);
      records_ = before;
      headless_ = true;
      return names;
    }
    std::set<std::string> seen;
    for (std::size_t i = 0; i < names.size(); ++i) {
      padded_ = padded_ || trim(names[i]) != names[i];
      names[i] = trim(names[i]).empty() ? std::format("column_{}", i + 1) : std::string(trim(names[i]));
      if (!seen.insert(lower_case(names[i])).second)
        reject(records_.place(), std::format("two columns are named '{}'", names[i]));
    }
    return names;
  }

  CsvRecords records_;
  ReadOptions options_;
  std::vector<CsvType> types_;
  std::size_t least_width_ = 0;
  bool headless_ = false;
  bool padded_ = false;  // The header's names are padded with spaces, so cells are trimmed too.
  std::uint64_t rows_ = 0;
  mutable std::set<std::size_t> told_;  // Columns for which the warning about versions has been given.
};

}  // namespace

std::unique_ptr<Table> open_csv(const Input& input, const Purpose& purpose) {
  return std::make_unique<Csv>(input, purpose);
}

}  // namespace whyvec::ingest
