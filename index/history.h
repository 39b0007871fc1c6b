// Remembers the fields and names that a store has had, so that a filter stays valid after its last match is removed.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "index/snapshot.h"

namespace whyvec::index {

// Whether an item has, or had, this trait in this field, in any letter case. Any value has the empty trait.
bool has_had_field(const Snapshot& snapshot, std::string_view field, std::string_view trait = {});
bool has_had_locations(const Snapshot& snapshot);

// Whether compaction has dropped a concept's name.
bool has_had_name(const Snapshot& snapshot, std::string_view name);

// The digests that Background::history lacks for the fields of the last segment.
std::vector<std::uint32_t> new_field_digests(const Snapshot& snapshot);
std::uint32_t name_digest(std::string_view name);

}  // namespace whyvec::index
