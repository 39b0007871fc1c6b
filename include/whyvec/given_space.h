// An external space: concepts that cannot be computed from the embedding, so the caller supplies each item's code.
// docs/methods.md describes three methods that create such spaces.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "whyvec/dictionary.h"

namespace whyvec {

struct GivenSpace {
  std::string title;          // Lower-case letters. Filters say concept('title:name').
  std::uint64_t version = 0;  // Codes of any other version are ignored.
  std::size_t size = 0;
  std::vector<ConceptName> names;

  // Optional. With these, the space supports reasons and boosts. An embedding (at unit length under cosine) is
  // approximately bias + the sum of activation * directions[k].
  std::vector<float> directions;  // [size, dimensions]
  std::vector<float> bias;

  std::string model;  // Describes what produces the codes. Opaque to the store.
};

struct GivenCode {
  std::string space;
  std::uint64_t version = 0;
  std::vector<std::uint32_t> concepts;  // In ascending order.
  std::vector<float> activations;       // Above 0.

  bool operator==(const GivenCode&) const = default;
  bool is_of(const GivenSpace& other) const { return space == other.title && version == other.version; }
};

using CodesById = std::map<std::string, std::vector<GivenCode>, std::less<>>;

// Returns the code that belongs to `space`, or null.
inline const GivenCode* code_of(const GivenSpace& space, std::span<const GivenCode> codes) {
  for (const GivenCode& code : codes) {
    if (code.is_of(space)) return &code;
  }
  return nullptr;
}

// External spaces and their codes, as an export stores them. docs/format.md specifies the bytes.
struct GivenSpacesFile {
  std::vector<GivenSpace> spaces;
  CodesById codes;
};
std::string to_bytes(const GivenSpacesFile& file);
GivenSpacesFile given_spaces_from(std::string_view bytes);

}  // namespace whyvec
