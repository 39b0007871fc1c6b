// Names a concept after the term that is most over-represented among its items.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "whyvec/dictionary.h"

namespace whyvec::concepts {

// The values and words that each item bears. Items are numbered in the order in which they are finished.
class Terms {
 public:
  void add_value(std::string_view value, NameOrigin origin = NameOrigin::kValues);

  // Adds the words of `text` in lower case, less numbers and English function words.
  void add_words(std::string_view text);

  void finish_item();

  struct Member {
    float activation = 0;
    std::uint32_t item = 0;
  };

  using Members = std::vector<Member>;  // A concept's items, strongest first.

  // The best name for a concept, or none if no term stands out. With `only`, no other term may be it.
  // Leaves `number` and `threshold` unset.
  std::optional<ConceptName> name_for(const Members& members, std::string_view only = {}) const;

  // Sets the thresholds of the concepts that got one name, so that their union best picks out its bearers.
  void set_thresholds(std::span<ConceptName* const> names, std::span<const Members> members) const;

 private:
  struct Term {
    std::string text;
    NameOrigin origin = NameOrigin::kValues;
    std::size_t items = 0;
  };

  void add(std::string text, NameOrigin origin);
  std::span<const std::uint32_t> of(std::uint32_t item) const;

  std::unordered_map<std::string, std::uint32_t> numbers_;
  std::vector<Term> terms_;
  std::vector<std::uint32_t> borne_;
  std::vector<std::size_t> starts_ = {0};
};

// Whether `name` can be a concept's name. One that is all digits could not be told from a concept's number.
bool is_valid_name(std::string_view name);

}  // namespace whyvec::concepts
