#include "index/spaces/space_catalog.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <tuple>

namespace whyvec::index {

const ConceptSpace& SpaceCatalog::sae(ErrorCode code) const {
  if (empty())
    throw Error(code, "this store has no concepts yet: once it holds a few hundred items, run `whyvec retrain`");
  assert(spaces_[0]->title() == concepts::kDefaultSpace);
  return *spaces_[0];
}

const ConceptSpace* SpaceCatalog::find(std::string_view title) const {
  const auto found = std::ranges::find(spaces_, title, &ConceptSpace::title);
  return found == spaces_.end() ? nullptr : found->get();
}

void SpaceCatalog::add(Entry space) {
  assert(find(space->title()) == nullptr);
  spaces_.push_back(std::move(space));
  std::ranges::sort(spaces_, {}, [](const Entry& one) { return std::tie(one->traits().order, one->title()); });
}

NamedConcepts SpaceCatalog::resolve(std::string_view name, ErrorCode code) const {
  const ConceptSpace& dictionary = sae(code);
  const std::size_t colon = name.find(':');
  const std::string_view title = colon == std::string_view::npos ? "" : name.substr(0, colon);
  Entry titled;
  Entry holder;  // The last space that has the whole name, and needs no title before it.
  for (const Entry& space : spaces_) {
    if (space->title() == title) titled = space;
    if (space->traits().encodes_vectors && space->concepts().has_name(name)) holder = space;
  }
  if (titled && (titled == spaces_[0] || !holder))
    return {titled, titled->concepts().find(name.substr(colon + 1), code)};
  if (holder) return {holder, holder->concepts().find(name, code)};
  if (name.find_first_not_of("0123456789") == std::string_view::npos)
    return {spaces_[0], dictionary.concepts().find(name, code)};
  if (lexicon && (title.empty() || title == kPhraseSpace)) {
    if (const auto phrase = lexicon->find(concepts::key_of(name.substr(colon + 1)))) {
      // Another spelling of a name means the name.
      const std::string& text = (*lexicon)[*phrase].text;
      if (title.empty() && text != name) return resolve(text, code);
      return {lexicon->space_of(*phrase), {{}}};
    }
  }
  if (title == kPhraseSpace)
    throw Error(code, std::format("the store has no phrase '{:.300}': `boost` and `without` take any words, and for a "
                                  "filter `define` makes a concept of them",
                                  name.substr(colon + 1)));

  std::vector<ConceptName> other_names;
  for (const Entry& space : spaces_ | std::views::drop(1)) {
    if (space->concepts().has_name(name))
      throw Error(code, std::format("no concept is named '{0}': did you mean '{1}:{0}'?", name, space->title()));
    if (space->traits().encodes_vectors) other_names.append_range(space->concepts().names());
  }
  const auto has_title = [&](const ConceptName& known) { return known.name.starts_with(name.substr(0, colon + 1)); };
  if (!title.empty() && std::ranges::none_of(dictionary.concepts().names(), has_title)) {
    throw Error(code, std::format("no concept is named '{:.300}', and the store has no space '{:.40}' yet{}", name,
                                  title, title == "geo" ? ": run `whyvec geo fit`" : ""));
  }
  return {spaces_[0], dictionary.concepts().find(name, code, other_names)};
}

}  // namespace whyvec::index
