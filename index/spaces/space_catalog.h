#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <typeinfo>
#include <vector>

#include "index/spaces/concept_space.h"
#include "index/spaces/lexicon.h"

namespace whyvec::index {

// The concepts that a name stands for. They are all of one space.
struct NamedConcepts {
  std::shared_ptr<const ConceptSpace> space;
  std::vector<concepts::Space::Member> members;
};

// A store's concept spaces. It is empty until the store has a dictionary. Copies share the spaces.
class SpaceCatalog {
 public:
  using Entry = std::shared_ptr<const ConceptSpace>;

  bool empty() const { return spaces_.empty(); }
  std::span<const Entry> all() const { return spaces_; }  // The dictionary's space comes first.

  // Throws `code`, and says what to do, if the store has no dictionary yet.
  const ConceptSpace& sae(ErrorCode code = ErrorCode::kInvalidArgument) const;

  const ConceptSpace* find(std::string_view title) const;

  // `name` is a concept's name or number, perhaps after its space's title and a colon. The user's own concepts hide the
  // dictionary's, and both hide phrases. Throws `code`, with a suggestion, if the name stands for nothing.
  NamedConcepts resolve(std::string_view name, ErrorCode code) const;

  // The spaces whose class is Kind, which must be final.
  template <class Kind>
  std::vector<std::shared_ptr<const Kind>> all_of() const {
    std::vector<std::shared_ptr<const Kind>> found;
    for (const Entry& space : spaces_) {
      if (is<Kind>(*space)) found.push_back(std::static_pointer_cast<const Kind>(space));
    }
    return found;
  }

  // The first such space, or null.
  template <class Kind>
  std::shared_ptr<const Kind> get() const {
    const auto found = all_of<Kind>();
    return found.empty() ? nullptr : found[0];
  }

  // No other space may have its title.
  void add(Entry space);

  // Replaces the spaces of its class. Null only removes them.
  template <class Kind>
  void set(const std::shared_ptr<const Kind>& space) {
    std::erase_if(spaces_, [](const Entry& old) { return is<Kind>(*old); });
    if (space) add(space);
  }

  // Replaces the dictionary's space, or its names.
  void set_sae(concepts::Space sae) { set<SaeSpace>(std::make_shared<SaeSpace>(std::move(sae))); }

  // These two belong to the dictionary's space.
  std::shared_ptr<const Lexicon> lexicon;       // Null if the store has no phrases.
  std::vector<compute::ConceptNumber> ignored;  // In ascending order.

 private:
  template <class Kind>
  static bool is(const ConceptSpace& space) {
    return typeid(space) == typeid(Kind);
  }

  std::vector<Entry> spaces_;
};

}  // namespace whyvec::index
