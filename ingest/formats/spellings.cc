#include "ingest/formats/spellings.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <format>
#include <utility>

#include "compute/instant.h"
#include "ingest/input.h"
#include "ingest/table.h"

namespace whyvec::ingest {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";

// Removes and returns the leading run of these characters.
std::string_view take(std::string_view& text, std::string_view characters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(run.size());
  return run;
}

bool skip(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

unsigned number_of(std::string_view digits) {
  unsigned number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

// The digits before the decimal mark, without the marks that group them.
std::optional<std::string> take_whole_part(std::string_view& text, bool decimal_comma) {
  std::string digits(take(text, kDigits));
  if (digits.size() > 1 && digits[0] == '0') return std::nullopt;
  const bool may_group = !digits.empty() && digits.size() <= 3 && digits != "0";
  while (may_group && (skip(text, decimal_comma ? "." : ",") || skip(text, "'") || skip(text, " ") ||
                       skip(text, "\u00A0") || skip(text, "\u202F"))) {
    const std::string_view group = take(text, kDigits);
    if (group.size() != 3) return std::nullopt;
    digits += group;
  }
  return digits;
}

unsigned month_named(std::string_view word) {
  constexpr std::array<std::string_view, 12> kMonths = {"january",   "february", "march",    "april",
                                                        "may",       "june",     "july",     "august",
                                                        "september", "october",  "november", "december"};
  const auto* month =
      std::ranges::find_if(kMonths, [&](std::string_view name) { return word.size() >= 3 && name.starts_with(word); });
  return month == kMonths.end() ? 0 : static_cast<unsigned>(month - kMonths.begin()) + 1;
}

// Parses what follows a time into an offset such as "Z" or "+02:00". Empty text gives "".
std::optional<std::string> parse_offset(std::string_view text) {
  if (text.empty()) return "";
  if ((skip(text, "z") || skip(text, "utc") || skip(text, "gmt")) && text.empty()) return "Z";
  const std::string_view sign = take(text, "+-");
  std::string digits(take(text, kDigits));
  if (skip(text, ":")) digits += take(text, kDigits);
  if (digits.size() <= 2) digits += "00";
  if (sign.size() != 1 || !text.empty() || digits.size() < 3 || digits.size() > 4) return std::nullopt;
  return std::format("{}{:02}:{:02}", sign, number_of(digits) / 100, number_of(digits) % 100);
}

// Parses what follows a date into a time such as "T14:30:00". Empty text gives "".
std::optional<std::string> parse_time(std::string_view text) {
  if (text.empty()) return "";
  if (take(text, " ,t").empty()) return std::nullopt;
  const std::string_view hours = take(text, kDigits);
  const std::string_view minutes = skip(text, ":") ? take(text, kDigits) : "";
  const std::string_view seconds = skip(text, ":") ? take(text, "0123456789.") : "00";
  text = trim(text);
  unsigned hour = number_of(hours);
  if (const bool afternoon = skip(text, "pm"); afternoon || skip(text, "am")) hour = hour % 12 + (afternoon ? 12 : 0);
  const std::optional<std::string> offset = parse_offset(trim(text));
  if (!offset || hours.empty() || hour > 23 || minutes.size() != 2 || seconds.size() < 2) return std::nullopt;
  return std::format("T{:02}:{}:{}{}", hour, minutes, seconds, *offset);
}

}  // namespace

bool is_missing_mark(std::string_view text) {
  constexpr std::array<std::string_view, 10> kMarks = {"na",  "n/a",  "#n/a", "<na>", "nan",
                                                       "nat", "null", "none", "-",    "\\n"};
  return text.size() <= 4 && std::ranges::contains(kMarks, lower_case(text));
}

std::optional<bool> parse_bool(std::string_view text) {
  const std::string word = lower_case(text.substr(0, 6));
  return word == "true" || word == "false" ? std::optional(word == "true") : std::nullopt;
}

std::optional<Value> parse_number(std::string_view text, bool decimal_comma) {
  const bool negative = skip(text, "-") || skip(text, "\u2212");
  const std::optional<std::string> whole = take_whole_part(text, decimal_comma);
  if (!whole) return std::nullopt;
  std::string plain = (negative ? "-" : "") + *whole;
  const auto parse = [&](auto number) -> std::optional<Value> {
    const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), number);
    if (error != std::errc{} || end != plain.data() + plain.size() || !std::isfinite(static_cast<double>(number)))
      return std::nullopt;
    return number;
  };
  if (text.empty()) return parse(std::int64_t{}).or_else([&] { return parse(std::uint64_t{}); });
  // Accept 1e3, 1.2E45 and 12E+45 as numbers, but not 12E45, which is more likely a part number.
  if ((text[0] == 'E' || (text[0] == 'e' && whole->size() > 1)) && text.find_first_of("+-") == std::string_view::npos)
    return std::nullopt;
  if (skip(text, decimal_comma ? "," : ".")) plain += '.';
  if (text.find_first_of(".,") != std::string_view::npos) return std::nullopt;
  plain += text;
  return parse(0.0);
}

std::string_view without_unit(std::string_view text) {
  for (const std::string_view unit : {"$", "€", "£", "¥", "%"}) {
    if (!skip(text, unit) && text.ends_with(unit)) text.remove_suffix(unit.size());
  }
  return trim(text);
}

std::optional<List> parse_list(std::string_view text) {
  if (!text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
  if (auto json = parse_json_value(text); json && !text.contains("null")) return std::get<List>(*std::move(json));
  List list;
  text = text.substr(1, text.size() - 2);
  while (take(text, ", \t\r\n"), !text.empty()) {
    const bool quoted = text[0] == '\'' || text[0] == '"';
    const std::size_t end = quoted ? text.find(text[0], 1) : std::min(text.find_first_of(", \t\r\n"), text.size());
    if (end == std::string_view::npos) return std::nullopt;
    std::optional<Value> element =
        quoted ? Value(std::string(text.substr(1, end - 1))) : parse_number(text.substr(0, end), false);
    if (!element) return std::nullopt;
    append_scalar(*std::move(element), list);
    text.remove_prefix(end + (quoted ? 1 : 0));
  }
  return list;
}

std::optional<std::string> parse_date(std::string_view text, bool day_first) {
  if (text.size() < 6 || text.size() > 40) return std::nullopt;
  const std::string lower = lower_case(text);
  std::string_view rest = lower;
  std::array<std::string_view, 3> parts;
  std::string_view mark;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) mark = take(rest, "-/., ");
    if (i > 0 && mark.empty()) return std::nullopt;
    parts[i] = take(rest, kDigits);
    if (parts[i].empty()) parts[i] = take(rest, kLetters);
  }
  auto [day, month, year] = parts;
  const bool named = month_named(parts[0]) + month_named(parts[1]) > 0;
  if (parts[0].size() == 4 && month_named(parts[0]) == 0) {
    std::swap(day, year);
  } else if (named ? month_named(parts[0]) > 0 : !day_first && mark != ".") {
    std::swap(day, month);
  }
  // 1.2.10 is more likely a version than a date, and 10 11 2012 three numbers.
  const bool short_year = year.size() == 2 && (named || mark == "/" || (mark == "." && day.size() + month.size() == 4));
  if ((year.size() != 4 && !short_year) || number_of(year) + (year == "00" ? 1 : 0) == 0 || day.size() > 2 ||
      (!named && (month.size() > 2 || mark.size() > 1 || mark == " " || mark == ",")))
    return std::nullopt;
  unsigned full_year = number_of(year);
  if (short_year && full_year >= 40 && full_year < 69) return std::nullopt;  // Either century is as likely.
  if (short_year) full_year += full_year < 69 ? 2000 : 1900;
  const std::chrono::year_month_day date{std::chrono::year(static_cast<int>(full_year)),
                                         std::chrono::month(named ? month_named(month) : number_of(month)),
                                         std::chrono::day(number_of(day))};
  const std::optional<std::string> time = parse_time(rest);
  if (!date.ok() || !time) return std::nullopt;
  if (mark == "-" && parts[0] == year && time->find_first_of("Z+-") != std::string::npos &&
      compute::plain_instant(text))
    return std::string(text);
  return std::format("{:04}-{:02}-{:02}{}", full_year, unsigned{date.month()}, unsigned{date.day()}, *time);
}

}  // namespace whyvec::ingest
