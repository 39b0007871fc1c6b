// Dates and times, as filters compare them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace whyvec::compute {

// The shortest ISO 8601 spelling of a time in UTC, such as "2026-03-01T10:30": one instant has one, and they sort by
// time. Reads ISO 8601, RFC 3339, RFC 5322 and EXIF. A time without an offset is in UTC. Other text gives nothing.
std::optional<std::string> plain_instant(std::string_view text);

// Whether the text is that, or a year or a month such as "2026-03", which compares as its start does.
bool is_time_bound(std::string_view text);

}  // namespace whyvec::compute
