// Dates and times, as filters compare them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace whyvec::compute {

// Normalises a time to its shortest ISO 8601 form in UTC, such as "2026-03-01T10:30", which is unique and sorts by
// time. Reads ISO 8601, RFC 3339, RFC 5322 and EXIF; a missing offset means UTC. Returns nothing for other text.
std::optional<std::string> plain_instant(std::string_view text);

// Whether the text is such a time, or a year or a month such as "2026-03", which compares as its first instant.
bool is_time_bound(std::string_view text);

}  // namespace whyvec::compute
