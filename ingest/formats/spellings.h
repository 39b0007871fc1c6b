// Parses values as people and spreadsheets write them. Each parser takes trimmed text, and returns nullopt on failure.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "whyvec/item.h"

namespace whyvec::ingest {

// "NA", "null", "#N/A" and the like. They mean NULL only in a column that is not text.
bool is_missing_mark(std::string_view text);

std::optional<bool> parse_bool(std::string_view text);

// Parses an integer or a real. The mark that is not decimal may group thousands. It rejects codes such as 007, +4930123
// and 12E45, and integers of over 64 bits.
std::optional<Value> parse_number(std::string_view text, bool decimal_comma);

// Strips a currency or percent sign.
std::string_view without_unit(std::string_view text);

// JSON, or a list as Python or NumPy prints it.
std::optional<List> parse_list(std::string_view text);

// Returns ISO 8601, with the offset if there is one. `day_first` only affects dates such as 01/02/2026.
std::optional<std::string> parse_date(std::string_view text, bool day_first);

}  // namespace whyvec::ingest
