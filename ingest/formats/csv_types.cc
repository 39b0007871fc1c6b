#include "ingest/formats/csv_types.h"

#include <algorithm>
#include <format>
#include <utility>

#include "ingest/formats/spellings.h"
#include "whyvec/location.h"

namespace whyvec::ingest {

template <class Parse>
void CsvType::Readings::observe(std::string_view cell, const CsvRecords& records, const Parse& parse) {
  const auto by_first = first ? parse(cell, false) : std::nullopt;
  const auto by_second = second ? parse(cell, true) : std::nullopt;
  first = by_first.has_value();
  second = by_second.has_value();
  if (first && second && by_first != by_second && open_case.empty())
    open_case = std::format("{}: {}", records.place(), cell);
}

void CsvType::observe(std::string_view cell, const CsvRecords& records) {
  cell = trim(cell);
  has_marks_ = has_marks_ || is_missing_mark(cell);
  if (cell.empty() || is_missing_mark(cell)) return;
  ++cells_;
  has_comma_ = has_comma_ || cell.contains(',');
  may_be_bool_ = may_be_bool_ && parse_bool(cell);
  if (may_be_list_) {
    const std::optional<List> list = parse_list(cell);
    may_be_list_ = list.has_value();
    for (const Scalar& element : list.value_or(List{})) {
      has_reals_ |= std::holds_alternative<double>(element);
      lists_have_text_ |= std::holds_alternative<std::string>(element);
    }
  }
  numbers_.observe(cell, records, parse_number);
  dates_.observe(cell, records, parse_date);
  if (may_be_versions_) observe_version(cell, records);
  if (short_year_.empty() && (dates_.first || dates_.second)) {
    const std::string year = parse_date(cell, !dates_.first).value_or("").substr(0, 4);
    if (!cell.contains(year))
      short_year_ = std::format("{} has '{}', which is taken for a day of {}", records.place(), cell, year);
  }
  const bool fits = numbers_.first || numbers_.second || dates_.first || dates_.second;
  constexpr std::size_t kEnoughToJudge = 1000;
  if (fits) {
    ++typed_;
  } else if (cells_ - typed_ < kEnoughToJudge) {
    const std::string_view amount = without_unit(cell);
    const bool alone =
        parse_number(amount, false) || parse_number(amount, true) || parse_date(cell, false) || parse_date(cell, true);
    typed_ += alone ? 1 : 0;
    if (misfit_.empty()) misfit_ = std::format("{} has '{:.40}'", records.place(), cell);
  }
}

// Programs write numbers with a fixed count of decimals, or without trailing zeros. Versions have neither.
void CsvType::observe_version(std::string_view cell, const CsvRecords& records) {
  const std::size_t point = cell.find('.');
  const std::size_t decimals = cell.size() - point - 1;
  may_be_versions_ = point > 0 && point <= 4 && decimals > 0 && decimals <= 2 && !cell.starts_with('-');
  has_one_decimal_ = has_one_decimal_ || decimals == 1;
  has_cents_ = has_cents_ || (decimals == 2 && (cell[point + 1] == '0' || cell[point + 1] >= '4'));
  if (version_.empty() && decimals == 2 && cell.ends_with('0'))
    version_ = std::format("{} has '{}'", records.place(), cell);
}

void CsvType::keep_text() {
  may_be_bool_ = may_be_list_ = numbers_.first = numbers_.second = has_marks_ = false;
  typed_ = 0;
}

void CsvType::doubt_decimal_commas(std::string_view name, char separator, const ReadOptions& options) {
  if (numbers_.first || !numbers_.second) return;
  numbers_.second = has_comma_;  // 192.168.100.200 is no number.
  if (!numbers_.second) typed_ = 0;
  if (numbers_.second && separator == ',')
    notify(options, std::format("'{}' is read as numbers with decimal commas", name));
}

void CsvType::settle(std::span<CsvType> types, std::span<const std::string> names, char separator,
                     const ReadOptions& options) {
  const auto choose = [&](Readings CsvType::* readings, Type type, std::optional<bool> second,
                          std::optional<bool> usual, std::string_view question) {
    const auto shown = [&](bool by_second) {
      return std::ranges::any_of(types, [&](const CsvType& t) {
        return (t.*readings).second == by_second && (t.*readings).first != by_second;
      });
    };
    // Evidence for the unusual reading in one column is not enough to apply it to other columns.
    if (!second && shown(true) != shown(false) && usual.value_or(shown(true)) == shown(true)) second = shown(true);
    if (shown(true)) usual.reset();
    for (CsvType& column : types) {
      const Readings& own = column.*readings;
      if (column.cells_ == 0 || column.type_ != Type::kText || (!own.first && !own.second)) continue;
      const bool open = own.first && own.second && !own.open_case.empty();
      if (open && !second && !usual) reject(own.open_case, question);
      column.type_ = type;
      column.second_reading_ = open ? second.value_or(usual.value_or(false)) : !own.first;
    }
  };
  const auto given = [](auto option, auto second) {
    return option == decltype(option)::kUnknown ? std::nullopt : std::optional(option == second);
  };
  if (separator != ';' && options.decimal != ReadOptions::Decimal::kComma) {
    for (std::size_t i = 0; i < types.size(); ++i) types[i].doubt_decimal_commas(names[i], separator, options);
  }
  // A semicolon separator suggests decimal commas but does not prove them, so such files have no default.
  choose(&CsvType::numbers_, Type::kNumber, given(options.decimal, ReadOptions::Decimal::kComma),
         separator == ';' ? std::nullopt : std::optional(false),
         "is that mark decimal, or does it group thousands? Pass `decimal=point` or `decimal=comma`");
  choose(&CsvType::dates_, Type::kDate, given(options.dates, ReadOptions::Dates::kDayFirst), std::nullopt,
         "does the day or the month come first? Pass `dates=dmy` or `dates=mdy`");

  for (std::size_t i = 0; i < types.size(); ++i) types[i].finish(names[i], options);
}

void CsvType::finish(std::string_view name, const ReadOptions& options) {
  if (cells_ > 0 && may_be_bool_) type_ = Type::kBool;
  if (cells_ > 0 && may_be_list_) type_ = Type::kList;
  if (cells_ == 0 && has_marks_) type_ = Type::kNumber;  // So they read as NULL.
  const std::string lower = lower_case(name);
  const bool is_number = options.decimal != ReadOptions::Decimal::kUnknown || is_coordinate(name) ||
                         std::ranges::contains(options.number_columns, lower, lower_case);
  const bool likely_versions = (has_one_decimal_ && !has_cents_) || lower.contains("version");
  if (type_ != Type::kNumber || is_number || !may_be_versions_ || !likely_versions) version_.clear();
  if (type_ == Type::kDate && !short_year_.empty())
    notify(options, std::format("'{}' has years of two digits, which leave the century open: {}", name, short_year_));
  if (type_ == Type::kText && 2 * typed_ > cells_) {
    notify(options, std::format("'{}' is read as text, though most of it is numbers or dates: {}", name, misfit_));
  }
}

Column::Kind CsvType::kind() const {
  if (type_ == Type::kList && !lists_have_text_) return has_reals_ ? Column::Kind::kReals : Column::Kind::kIntegers;
  return type_ == Type::kNumber ? Column::Kind::kNumber : Column::Kind::kOther;
}

std::optional<Value> CsvType::read(std::string_view cell) const {
  const std::string_view text = trim(cell);
  if (text.empty()) return std::nullopt;
  switch (type_) {
    case Type::kBool:
      return parse_bool(text);
    case Type::kNumber:
      return parse_number(text, second_reading_);
    case Type::kDate:
      return parse_date(text, second_reading_);
    case Type::kList:
      return parse_list(text);
    default:
      return std::string(cell);
  }
}

}  // namespace whyvec::ingest
