// A CSV column's type is the narrowest that all its cells fit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ingest/formats/csv_records.h"
#include "ingest/table.h"

namespace whyvec::ingest {

class CsvType {
 public:
  // Call this first, for each cell.
  void observe(std::string_view cell, const CsvRecords& records);

  // Keeps the column as text, to match an existing text field. Dates are still normalised.
  void keep_text();

  // Then call this once. One column's number or date format also settles the others'. Throws if it stays ambiguous.
  static void settle(std::span<CsvType> types, std::span<const std::string> names, char separator,
                     const ReadOptions& options);

  Column::Kind kind() const;
  std::optional<Value> read(std::string_view cell) const;

  // A cell such as 1.10 and its place, if the column's numbers look like versions. Else empty.
  const std::string& version() const { return version_; }

 private:
  enum class Type : std::uint8_t { kText, kBool, kNumber, kDate, kList };

  // Two ways to read a column: decimal point or comma; month or day first.
  struct Readings {
    bool first = true;
    bool second = true;
    std::string open_case;  // An ambiguous cell, with its position.

    template <class Parse>
    void observe(std::string_view cell, const CsvRecords& records, const Parse& parse);
  };

  // Checks a column that parses only with decimal commas, in a file where those are unexpected.
  void doubt_decimal_commas(std::string_view name, char separator, const ReadOptions& options);
  void observe_version(std::string_view cell, const CsvRecords& records);
  void finish(std::string_view name, const ReadOptions& options);

  bool may_be_bool_ = true;
  bool may_be_list_ = true;
  Readings numbers_;
  Readings dates_;
  bool has_marks_ = false;  // Of missing values, such as NA.
  bool has_comma_ = false;
  bool has_reals_ = false;
  bool lists_have_text_ = false;
  std::size_t cells_ = 0;
  std::size_t typed_ = 0;   // Cells that are numbers or dates.
  std::string misfit_;      // The cell that ruled out both numbers and dates, and its place.
  std::string short_year_;  // The first date with a year of two digits, its place and its reading.
  std::string version_;
  bool may_be_versions_ = true;  // All cells are like 1.9 or 1.10.
  bool has_cents_ = false;       // Decimals such as .05 or .99, which a version seldom has.
  bool has_one_decimal_ = false;

  Type type_ = Type::kText;
  bool second_reading_ = false;
};

}  // namespace whyvec::ingest
