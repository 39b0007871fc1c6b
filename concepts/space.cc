#include "concepts/space.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>
#include <ranges>
#include <utility>

#include "compute/text.h"
#include "concepts/naming.h"
#include "whyvec/limits.h"

namespace whyvec::concepts {

using compute::ConceptNumber;

Space::Space(std::shared_ptr<const Autoencoder> autoencoder, std::string_view title)
    : Space(title, autoencoder->size(), autoencoder->dictionary().first_number) {
  autoencoder_ = std::move(autoencoder);
}

Space::Space(std::string_view title, std::size_t size, std::uint32_t first_number) : title_(title), names_(size) {
  for (std::uint32_t k = 0; k < size; ++k) names_[k].number = first_number + k;
}

ConceptNumber Space::position_of(std::uint64_t number, ErrorCode code) const {
  const std::uint64_t first = names_[0].number;
  if (number >= first && number - first < size()) return static_cast<ConceptNumber>(number - first);
  throw Error(code, std::format("{} {}{}: the concepts are numbered {} to {}",
                                number < first ? "concept" : "there is no concept", number,
                                number < first ? " belonged to an earlier dictionary" : "", first, first + size() - 1));
}

Space Space::with_names(std::span<const ConceptName> changes, bool numerals) const {
  std::vector<bool> changed(size());
  for (const ConceptName& change : changes) changed[position_of(change.number, ErrorCode::kInvalidArgument)] = true;
  std::vector<ConceptName> all = names();
  std::erase_if(all, [&](const ConceptName& old) { return changed[old.number - names_[0].number]; });
  all.append_range(changes);
  std::ranges::stable_partition(all, [](const ConceptName& one) { return one.origin != NameOrigin::kAutomatic; });

  Space result(title_, size(), names_[0].number);
  result.autoencoder_ = autoencoder_;
  for (const ConceptName& change : all) {
    const ConceptNumber k = position_of(change.number, ErrorCode::kInvalidArgument);
    const bool automatic = change.origin == NameOrigin::kAutomatic;
    if (change.name.empty() || (automatic && result.has_chosen_name(change.name)) ||
        std::ranges::contains(result.names_of(k), change.name, &ConceptName::name))
      continue;
    const bool valid = numerals ? change.name.size() <= kMaxNameBytes : is_valid_name(change.name);
    if (!valid || !compute::is_utf8(change.name)) {
      throw Error(ErrorCode::kInvalidArgument,
                  std::format("concept {}: a name is UTF-8 text of at most {} bytes, and not all digits", change.number,
                              kMaxNameBytes));
    }
    if (!std::isfinite(change.threshold) || change.threshold < 0) {
      throw Error(ErrorCode::kInvalidArgument, std::format("concept {}: a threshold is 0 or more", change.number));
    }
    (result.names_[k].name.empty() ? result.names_[k] : result.aliases_[k].emplace_back()) = change;
    if (!automatic) result.chosen_.insert(change.name);
  }
  for (const ConceptName& name : result.names())
    result.by_name_[name.name].push_back({position_of(name.number, ErrorCode::kInvalidArgument), name.threshold});
  return result;
}

std::vector<ConceptName> Space::names_of(ConceptNumber k) const {
  if (names_[k].name.empty()) return {};
  std::vector names = {names_[k]};
  if (const auto more = aliases_.find(k); more != aliases_.end()) names.append_range(more->second);
  return names;
}

std::vector<ConceptName> Space::names() const {
  std::vector<ConceptName> names;
  for (std::size_t k = 0; k < size(); ++k) names.append_range(names_of(static_cast<ConceptNumber>(k)));
  return names;
}

std::span<const Space::Member> Space::named(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::span<const Member>() : found->second;
}

std::vector<Space::Member> Space::find(std::string_view name, ErrorCode code,
                                       std::span<const ConceptName> elsewhere) const {
  if (const auto named = by_name_.find(name); named != by_name_.end()) return named->second;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(name.begin(), name.end(), number);
  if (error == std::errc{} && end == name.end()) return {{position_of(number, code), 0}};

  std::vector known(std::from_range, elsewhere | std::views::transform(&ConceptName::name));
  known.append_range(std::views::keys(by_name_));
  const std::string_view otherwise = known.empty() && title_ == "sae"
                                         ? "none has a name yet, so use a number or run `whyvec name`"
                                         : "`whyvec concepts` lists the names";
  throw Error(code,
              std::format("no concept is named '{:.300}': {}", name, compute::suggestion(name, known, otherwise)));
}

std::vector<Activation> Space::activations(compute::SparseView code) const {
  std::vector<Activation> result;
  for (std::size_t i = 0; i < code.size(); ++i) {
    const ConceptName& known = describe(code.numbers[i]);
    result.push_back({known.number, known.name, code.values[i]});
  }
  std::ranges::stable_sort(result, std::greater{}, &Activation::activation);
  return result;
}

}  // namespace whyvec::concepts
