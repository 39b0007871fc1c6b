#include "index/history.h"

#include <crc32c/crc32c.h>

#include <algorithm>
#include <string>

#include "compute/text.h"

namespace whyvec::index {
namespace {

// No field has an empty name, so the empty name is used for properties of the store itself.
std::uint32_t digest_of(std::string_view field, std::string_view trait) {
  return crc32c::Crc32c((compute::lower_case(field) + '\0').append(trait));
}

constexpr std::string_view kLocations = "@";

bool remembers(const Snapshot& snapshot, std::uint32_t digest) {
  return snapshot.background && std::ranges::binary_search(snapshot.background->history, digest);
}

bool has_locations(const Segment& segment) { return segment.rows->places().count() > 0; }

}  // namespace

bool has_had_field(const Snapshot& snapshot, std::string_view field, std::string_view trait) {
  return snapshot.holds(field, trait) || remembers(snapshot, digest_of(field, trait));
}

bool has_had_locations(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.segments, has_locations) || remembers(snapshot, digest_of("", kLocations));
}

bool has_had_name(const Snapshot& snapshot, std::string_view name) { return remembers(snapshot, name_digest(name)); }

std::vector<std::uint32_t> new_field_digests(const Snapshot& snapshot) {
  const Segment& segment = snapshot.segments.back();
  std::vector<std::uint32_t> digests;
  if (has_locations(segment)) digests.push_back(digest_of("", kLocations));
  for (const auto& [field, column] : segment.rows->columns()) {
    for (const std::string_view trait : kTraits) {
      if (!field.empty() && column.holds(trait)) digests.push_back(digest_of(field, trait));
    }
  }
  std::erase_if(digests, [&](std::uint32_t digest) { return remembers(snapshot, digest); });
  return digests;
}

std::uint32_t name_digest(std::string_view name) { return digest_of("", std::string("'").append(name)); }

}  // namespace whyvec::index
