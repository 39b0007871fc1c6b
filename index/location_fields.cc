#include "index/location_fields.h"

#include <fmt/format.h>

#include <GeographicLib/DMS.hpp>
#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>

#include "compute/earth.h"
#include "whyvec/error.h"
#include "whyvec/location.h"

namespace whyvec {
namespace index {
namespace {

using GeographicLib::DMS;

// "GPS Latitude", "decimalLongitude", "location.lng" and "lat_deg" all count.
DMS::flag axis_of(std::string_view field) {
  std::array<char, 32> letters{};
  std::size_t count = 0;
  for (const char c : field.substr(0, letters.size())) {
    const char lower = static_cast<char>(c | 0x20);
    if ((lower >= 'a' && lower <= 'z') || (c >= '0' && c <= '9')) letters[count++] = lower;
  }
  std::string_view name(letters.data(), count);
  if (name.find('l') == std::string_view::npos) return DMS::NONE;
  for (const std::string_view prefix : {"exif", "gps", "geo", "location", "decimal"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  for (const std::string_view suffix : {"wgs84", "degrees", "deg", "decimal", "dd"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  if (name == "lat" || name == "latitude") return DMS::LATITUDE;
  return name == "lon" || name == "lng" || name == "long" || name == "longitude" ? DMS::LONGITUDE : DMS::NONE;
}

// Nothing if it is no angle, or names the other axis' hemisphere.
std::optional<double> parse_angle(std::string text, DMS::flag axis) {
  if (const std::size_t at = text.find("deg"); at != std::string::npos) text.replace(at, 3, "d");
  // Spaces alone must not join "48 51" into one number.
  for (std::size_t i = 1; i + 1 < text.size(); ++i) {
    const auto is_digit = [&](std::size_t at) { return std::isdigit(static_cast<unsigned char>(text[at])) != 0; };
    if (text[i] == ' ' && is_digit(i - 1) && is_digit(i + 1)) text[i] = ':';
  }
  std::erase(text, ' ');
  std::ranges::replace(text, ',', '.');
  try {
    DMS::flag named = DMS::NONE;
    const double angle = DMS::Decode(text, named);
    if (named == DMS::NONE || named == axis) return angle;
  } catch (const GeographicLib::GeographicErr&) {  // NOLINT(bugprone-empty-catch): the caller names the field.
  }
  return std::nullopt;
}

double angle_of(const std::string& field, const Value& value, DMS::flag axis) {
  if (const auto* real = std::get_if<double>(&value)) return *real;
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<double>(*whole);
  const auto* text = std::get_if<std::string>(&value);
  if (const auto angle = text != nullptr ? parse_angle(text->substr(0, 100), axis) : std::nullopt) return *angle;
  throw Error(ErrorCode::kInvalidInput,
              fmt::format("'{}' holds {}, which is no {}: write degrees such as 48.85 or 48°51'{}, leave it empty, or "
                          "rename the field",
                          field, text != nullptr ? fmt::format("'{:.40}'", *text) : "something else than a number",
                          axis == DMS::LATITUDE ? "latitude" : "longitude", axis == DMS::LATITUDE ? 'N' : 'E'));
}

bool is_blank(const Value& value) {
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr && text->find_first_not_of(' ') == std::string::npos;
}

bool has_field(const Metadata& meta, DMS::flag axis) {
  return std::ranges::any_of(meta, [&](const auto& f) { return axis_of(f.first) == axis && !is_blank(f.second); });
}

double coordinate(const Metadata& meta, DMS::flag axis) {
  const std::string* first = nullptr;
  double angle = 0;
  for (const auto& [field, value] : meta) {
    if (axis_of(field) != axis || is_blank(value)) continue;
    const double here = angle_of(field, value, axis);
    if (first != nullptr && std::abs(here - angle) > 1e-4)
      throw Error(ErrorCode::kInvalidInput, fmt::format("'{}' and '{}' disagree: keep one of them", *first, field));
    first = &field;
    angle = here;
  }
  return angle;
}

}  // namespace

void settle_location(Metadata& meta) {
  if (!location_of(meta)) return;
  for (auto& [field, value] : meta) {
    if (std::holds_alternative<std::string>(value) && !is_blank(value) && axis_of(field) != DMS::NONE)
      value = angle_of(field, value, axis_of(field));
  }
}

}  // namespace index

bool is_coordinate(std::string_view field) { return index::axis_of(field) != index::DMS::NONE; }

std::optional<Location> location_of(const Metadata& meta) {
  using index::DMS;
  if (!index::has_field(meta, DMS::LATITUDE) || !index::has_field(meta, DMS::LONGITUDE)) return std::nullopt;
  const Location location{index::coordinate(meta, DMS::LATITUDE), index::coordinate(meta, DMS::LONGITUDE)};
  if (const std::string flaw = compute::flaw_in(location); !flaw.empty()) throw Error(ErrorCode::kInvalidInput, flaw);
  return location;
}

}  // namespace whyvec
