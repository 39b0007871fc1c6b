// The filter language's syntax. docs/filters.md describes it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "whyvec/item.h"
#include "whyvec/location.h"

namespace whyvec::query {

// NOT is pushed down to the conditions, where SQL's rule is simple: NULL passes neither a comparison nor its negation.
struct Filter {
  enum class Kind : std::uint8_t {
    kAll,       // All children pass. With no children, everything passes.
    kAny,       // Any child passes.
    kConcept,   // Above the name's own threshold.
    kAbove,     // A field or concept is above values[0]; negated, at or below it.
    kAtLeast,   // A field or concept is at or above values[0]; negated, below it.
    kIn,        // There may be no values.
    kContains,  // Any of the values, of which there may be none.
    kMatches,
    kLike,
    kLikeAnyCase,
    kIsNull,
    kInArea,
  };

  Kind kind = Kind::kAll;
  bool negated = false;
  std::vector<Filter> children;

  bool of_concept = false;
  bool of_id = false;       // The condition is on the item's id, even if a field has that name.
  bool by_passage = false;  // A negated concept is tested in each passage, and not in the whole document.
  bool percentile = false;  // values[0] is a percentile.
  std::string name;         // Of the field or the concept.
  std::vector<Scalar> values;
  Area area;
  std::size_t column = 0;  // Where the condition starts, counted from 1.

  // Where it lies in the filter's text, with any NOT and parentheses. Empty for an AND or OR that has neither.
  std::size_t offset = 0;
  std::size_t length = 0;
};

// Throws kInvalidFilter, naming the column.
Filter parse_filter(std::string_view text);

Filter negation(Filter filter);

[[noreturn]] void reject_filter(std::size_t column, std::string_view problem);

}  // namespace whyvec::query
