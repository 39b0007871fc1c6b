#include "index/location_fields.h"

#include <GeographicLib/DMS.hpp>
#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <format>

#include "compute/earth.h"
#include "compute/text.h"
#include "whyvec/error.h"
#include "whyvec/location.h"

namespace whyvec {
namespace index {
namespace {

using GeographicLib::DMS;

// Returns the axis that a field's name denotes. Accepts "GPS Latitude", "decimalLongitude", "location.lng", "lat_deg".
DMS::flag axis_of(std::string_view field, std::string_view ending = {}) {
  std::array<char, 32> letters{};
  std::size_t count = 0;
  for (const char c : field.substr(0, letters.size())) {
    const char lower = static_cast<char>(c | 0x20);
    if ((lower >= 'a' && lower <= 'z') || (c >= '0' && c <= '9')) letters[count++] = lower;
  }
  std::string_view name(letters.data(), count);
  if (!name.contains('l') || !name.ends_with(ending)) return DMS::NONE;
  name.remove_suffix(ending.size());
  for (const std::string_view prefix : {"exif", "gps", "geo", "location", "decimal"}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  for (const std::string_view suffix : {"wgs84", "degrees", "deg", "decimal", "dd"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  if (name == "lat" || name == "latitude" || name == "latituden") return DMS::LATITUDE;
  return name == "lon" || name == "lng" || name == "long" || name == "longitude" || name == "longitudee"
             ? DMS::LONGITUDE
             : DMS::NONE;
}

// Returns nothing if the text is not an angle, or names a hemisphere of the other axis.
std::optional<double> parse_angle(std::string text, DMS::flag axis) {
  std::ranges::replace(text, ',', '.');
  double plain = 0;
  if (const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), plain);
      error == std::errc{} && *end == '\0')
    return plain;
  if (const std::size_t at = text.find("deg"); at != std::string::npos) text.replace(at, 3, "d");
  // "48 51" is not 4851, and the library would take "48-51" as a difference.
  for (std::size_t i = 1; i + 1 < text.size(); ++i) {
    const auto is_digit = [&](std::size_t at) { return std::isdigit(static_cast<unsigned char>(text[at])) != 0; };
    if ((text[i] == ' ' || text[i] == '-') && is_digit(i - 1) && is_digit(i + 1)) text[i] = ':';
  }
  std::erase(text, ' ');
  if (text.find_first_of("+-", 1) != std::string::npos) return std::nullopt;
  try {
    DMS::flag named = DMS::NONE;
    const double angle = DMS::Decode(text, named);
    if (named == DMS::NONE) return angle;
    // GeographicLib reads "-33 S" as north.
    const bool signed_too = text.starts_with('-') || text.starts_with("−");
    if (named == axis && (!signed_too || angle >= 0)) return signed_too ? -angle : angle;
  } catch (const GeographicLib::GeographicErr&) {  // NOLINT(bugprone-empty-catch): the caller names the field.
  }
  return std::nullopt;
}

double angle_of(const std::string& field, const Value& value, DMS::flag axis) {
  if (const auto real = compute::as_real(value)) return *real;
  const auto* text = std::get_if<std::string>(&value);
  if (const auto angle = text != nullptr ? parse_angle(text->substr(0, 100), axis) : std::nullopt) return *angle;
  throw Error(ErrorCode::kInvalidInput,
              std::format("'{}' holds {}, which is no {}: write degrees such as 48.85 or 48°51'{}", field,
                          text != nullptr ? std::format("'{:.40}'", *text) : "something else than a number",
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
      throw Error(ErrorCode::kInvalidInput, std::format("'{}' and '{}' disagree: keep one of them", *first, field));
    first = &field;
    angle = here;
  }
  // EXIF stores the hemisphere in a separate field.
  for (const auto& [field, value] : meta) {
    const auto* side = std::get_if<std::string>(&value);
    if (side != nullptr && axis_of(field, "ref") == axis && side->find_first_of("SsWw") == 0) return -std::abs(angle);
  }
  return angle;
}

}  // namespace

void settle_location(Metadata& meta) {
  const auto location = location_of(meta);
  if (!location) return;
  for (auto& [field, value] : meta) {
    const DMS::flag axis = axis_of(field);
    if (axis == DMS::NONE || is_blank(value)) continue;
    const double given = angle_of(field, value, axis);
    const double angle = std::copysign(given, axis == DMS::LATITUDE ? location->lat : location->lon);
    if (std::holds_alternative<std::string>(value) || angle != given) value = angle;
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
