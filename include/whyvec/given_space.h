// Concepts that do not follow from the embedding, and whose codes therefore come with the items. docs/methods.md has
// three methods that make such spaces.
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
  std::uint64_t version = 0;  // A code of another version counts as none.
  std::size_t size = 0;
  std::vector<ConceptName> names;

  // If it has these, it gives reasons and boosts: an embedding, at unit length under cosine, is about bias + the sum
  // of activation * directions[k].
  std::vector<float> directions;  // [size, dimensions]
  std::vector<float> bias;

  std::string model;  // Whatever makes its codes. The store only keeps it.
};

struct GivenCode {
  std::string space;
  std::uint64_t version = 0;
  std::vector<std::uint32_t> concepts;  // Rising.
  std::vector<float> activations;       // Above 0.

  bool operator==(const GivenCode&) const = default;
  bool is_of(const GivenSpace& other) const { return space == other.title && version == other.version; }
};

using CodesById = std::map<std::string, std::vector<GivenCode>, std::less<>>;

// Null if there is none.
inline const GivenCode* code_of(const GivenSpace& space, std::span<const GivenCode> codes) {
  for (const GivenCode& code : codes) {
    if (code.is_of(space)) return &code;
  }
  return nullptr;
}

// As an export keeps them. docs/format.md specifies the bytes.
struct GivenSpacesFile {
  std::vector<GivenSpace> spaces;
  CodesById codes;
};
std::string to_bytes(const GivenSpacesFile& file);
GivenSpacesFile given_spaces_from(std::string_view bytes);

}  // namespace whyvec
