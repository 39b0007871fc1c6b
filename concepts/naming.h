// Names a concept after the term that is most over-represented among its items.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "whyvec/dictionary.h"
#include "whyvec/item.h"

namespace whyvec::concepts {

using VisitTerm = std::function<void(const std::string& term)>;

// Visits the words of a field's text in lower case, less English function words.
void for_each_word(const Value& value, const VisitTerm& visit);

// Visits a value, or each element of a list. Numbers and booleans are prefixed with their field: "size 4".
void for_each_value(std::string_view field, const Value& value, const VisitTerm& visit);

// The values and words that each item has. Items are numbered in the order of the calls to finish_item().
class Terms {
 public:
  // Adds a term to the current item. Skips terms that are not valid names.
  void add(const std::string& text, NameOrigin origin);
  void finish_item();

  struct Member {
    float activation = 0;
    std::uint32_t item = 0;
  };

  using Members = std::vector<Member>;  // A concept's items, strongest first.

  // Returns the best name for a concept, or nothing if no term stands out. If `only` is set, no other term is
  // considered. Leaves `number` and `threshold` unset.
  std::optional<ConceptName> name_for(const Members& members, std::string_view only = {}) const;

  // Sets the thresholds of concepts that share a name, so that their union best matches the items with that term.
  void set_thresholds(std::span<ConceptName* const> names, std::span<const Members> members) const;

 private:
  struct Term {
    std::string text;
    NameOrigin origin = NameOrigin::kValues;
    std::size_t items = 0;
  };

  std::span<const std::uint32_t> of(std::uint32_t item) const;

  std::unordered_map<std::string, std::uint32_t> numbers_;
  std::vector<Term> terms_;
  std::vector<std::uint32_t> borne_;
  std::vector<std::size_t> starts_ = {0};
};

// Whether `name` can be a concept's name. One that is all digits could not be told from a concept's number.
bool is_valid_name(std::string_view name);

}  // namespace whyvec::concepts
