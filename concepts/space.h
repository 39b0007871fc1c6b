#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compute/sparse.h"
#include "concepts/autoencoder.h"
#include "concepts/importance.h"
#include "whyvec/error.h"
#include "whyvec/results.h"

namespace whyvec::concepts {

inline constexpr std::string_view kDefaultSpace = "sae";

// A set of concepts, with the numbers and names that users know them by. Immutable.
class Space {
 public:
  explicit Space(std::shared_ptr<const Autoencoder> autoencoder, std::string_view title = kDefaultSpace);

  // For concepts that are not directions in the embedding space, and so have no autoencoder.
  Space(std::string_view title, std::size_t size, std::uint32_t first_number = 0);

  // Returns a copy in which each concept in `changes` has exactly the names listed there, in that order. Throws
  // kInvalidArgument for a bad number or name. With `numerals`, a name may be all digits, and then takes precedence
  // over the concept of that number. Automatic names come last, and give way to any other name with the same text.
  Space with_names(std::span<const ConceptName> changes, bool numerals = false) const;

  const std::string& title() const { return title_; }
  std::size_t size() const { return names_.size(); }
  bool has_directions() const { return autoencoder_ != nullptr; }
  const Autoencoder& autoencoder() const { return *autoencoder_; }

  // Returns the concept's public number, and its first name if it has one.
  const ConceptName& describe(compute::ConceptNumber k) const { return names_[k]; }
  std::vector<ConceptName> names_of(compute::ConceptNumber k) const;
  std::vector<ConceptName> names() const;  // Of all concepts, by number.

  // Converts a public number to a position in this space. Throws `code` if there is no such concept.
  compute::ConceptNumber position_of(std::uint64_t number, ErrorCode code) const;

  struct Member {
    compute::ConceptNumber k = 0;
    float threshold = 0;
  };

  // The concepts that a name or a number stands for. Throws `code` if there are none, with a suggestion
  // from this space's names and those `elsewhere`.
  std::vector<Member> find(std::string_view name, ErrorCode code, std::span<const ConceptName> elsewhere = {}) const;
  bool has_name(std::string_view name) const { return by_name_.contains(name); }
  bool has_names() const { return !by_name_.empty(); }

  // These two leave out the automatic names.
  bool has_chosen_name(std::string_view name) const { return chosen_.contains(name); }
  bool has_chosen_names() const { return !chosen_.empty(); }

  // The concepts with exactly this name, if any.
  std::span<const Member> named(std::string_view name) const;

  std::vector<Activation> activations(compute::SparseView code) const;

 private:
  std::string title_;
  std::shared_ptr<const Autoencoder> autoencoder_;
  std::vector<ConceptName> names_;  // For every concept.
  std::map<compute::ConceptNumber, std::vector<ConceptName>> aliases_;
  std::map<std::string, std::vector<Member>, std::less<>> by_name_;
  std::set<std::string, std::less<>> chosen_;
};

}  // namespace whyvec::concepts
