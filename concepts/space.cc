#include "concepts/space.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "compute/text.h"
#include "concepts/naming.h"
#include "whyvec/limits.h"

namespace whyvec::concepts {

using compute::ConceptNumber;

Space::Space(std::shared_ptr<const Autoencoder> autoencoder) : autoencoder_(std::move(autoencoder)) {}

ConceptNumber Space::position_of(std::uint64_t number, ErrorCode code) const {
  const std::uint64_t first = autoencoder_->dictionary().first_number;
  if (number >= first && number - first < size()) return static_cast<ConceptNumber>(number - first);
  throw Error(code, fmt::format("{} {}{}: the concepts are numbered {} to {}",
                                number < first ? "concept" : "there is no concept", number,
                                number < first ? " belonged to an earlier dictionary" : "", first, first + size() - 1));
}

Space Space::with_names(std::span<const ConceptName> changes) const {
  Space result = *this;
  for (const ConceptName& change : changes) {
    const ConceptNumber k = position_of(change.number, ErrorCode::kInvalidArgument);
    if (change.name.empty()) {
      result.names_.erase(k);
      continue;
    }
    if (!is_valid_name(change.name) || !compute::is_utf8(change.name)) {
      throw Error(ErrorCode::kInvalidArgument,
                  fmt::format("concept {}: a name is UTF-8 text of at most {} bytes, and not all digits", change.number,
                              kMaxNameBytes));
    }
    if (!std::isfinite(change.threshold) || change.threshold < 0) {
      throw Error(ErrorCode::kInvalidArgument, fmt::format("concept {}: a threshold is 0 or more", change.number));
    }
    result.names_[k] = change;
  }
  result.by_name_.clear();
  for (const auto& [k, name] : result.names_) result.by_name_[name.name].push_back({k, name.threshold});
  return result;
}

ConceptName Space::describe(ConceptNumber k) const {
  const auto named = names_.find(k);
  return named != names_.end() ? named->second : ConceptName{.number = autoencoder_->dictionary().first_number + k};
}

std::vector<ConceptName> Space::names() const {
  std::vector<ConceptName> names;
  names.reserve(names_.size());
  for (const auto& [k, name] : names_) names.push_back(name);
  return names;
}

std::vector<Space::Member> Space::find(std::string_view name, ErrorCode code) const {
  if (const auto named = by_name_.find(name); named != by_name_.end()) return named->second;
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(name.begin(), name.end(), number);
  if (error == std::errc{} && end == name.end()) return {{position_of(number, code), 0}};

  std::vector<std::string> known;
  known.reserve(by_name_.size());
  for (const auto& [text, members] : by_name_) known.push_back(text);
  const std::string_view otherwise =
      known.empty() ? "none has a name yet, so use a number or run `whyvec name`" : "`whyvec concepts` lists the names";
  throw Error(code,
              fmt::format("no concept is named '{:.300}': {}", name, compute::suggestion(name, known, otherwise)));
}

Explanation Space::explanation(Breakdown breakdown, std::size_t reasons) const {
  Explanation result{.score = breakdown.score, .remainder = breakdown.score, .baseline = breakdown.baseline};
  auto& parts = breakdown.parts;
  for (const Part& part : parts) result.remainder -= part.contribution;
  const auto rank = [](const Part& part) { return std::pair(-std::abs(part.importance), part.number); };
  if (reasons < parts.size()) {
    std::ranges::partial_sort(parts, parts.begin() + static_cast<std::ptrdiff_t>(reasons), {}, rank);
    parts.resize(reasons);
  } else {
    std::ranges::sort(parts, {}, rank);
  }
  result.reasons.reserve(parts.size());
  for (const Part& part : parts) {
    ConceptName known = describe(part.number);
    result.reasons.push_back({title_, known.number, std::move(known.name), part.importance, part.contribution});
  }
  return result;
}

std::vector<Activation> Space::activations(compute::SparseView code) const {
  std::vector<Activation> result;
  for (std::size_t i = 0; i < code.size(); ++i) {
    ConceptName known = describe(code.numbers[i]);
    result.push_back({known.number, std::move(known.name), code.values[i]});
  }
  std::ranges::stable_sort(result, std::greater{}, &Activation::activation);
  return result;
}

}  // namespace whyvec::concepts
