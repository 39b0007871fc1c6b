// Values as people and spreadsheets write them. Each parser takes trimmed text, and gives nothing if it does not fit.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "whyvec/item.h"

namespace whyvec::ingest {

// "NA", "null", "#N/A" and the like. They mean NULL only in a column that is not text.
bool is_missing_mark(std::string_view text);

std::optional<bool> parse_bool(std::string_view text);

// An integer or a real. The other mark may group thousands. Codes such as 007, +4930123 and 12E45 are no
// numbers, and neither are integers past 64 bits.
std::optional<Value> parse_number(std::string_view text, bool decimal_comma);

// Less a currency or percent sign.
std::string_view without_unit(std::string_view text);

// JSON, or a list as Python or NumPy prints it.
std::optional<List> parse_list(std::string_view text);

// As ISO 8601, with its offset if it has one. `day_first` settles 01/02/2026 and nothing else.
std::optional<std::string> parse_date(std::string_view text, bool day_first);

}  // namespace whyvec::ingest
