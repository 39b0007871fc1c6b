#include "render/reason_lines.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "compute/text.h"

namespace whyvec::render {
namespace {

std::string side_of(const Reason& reason, Sides sides) {
  if (sides[0].empty() || reason.space == "geo") return {};
  const std::string_view stronger = sides[reason.activations[1] > reason.activations[0] ? 1 : 0];
  const bool words_fit_both = reason.phrase.empty() ? reason.name.empty() : reason.importance >= 0;
  if (reason.shared) return words_fit_both ? "" : std::format("mostly {}", stronger);
  // Words that fit both sides are true of both, even though the concept is active in only one.
  const bool is_vouched_for = !reason.phrase.empty() && reason.phrase != reason.name && reason.importance >= 0;
  return std::format("{} {}", is_vouched_for ? "mostly" : "only", stronger);
}

std::string evidence_of(const Reason& reason) {
  const auto& [a, b] = reason.evidence;
  const auto listed = [](const std::vector<std::string>& words) {
    return words.empty() ? "-" : compute::join(words, ", ");
  };
  return a.empty() && b.empty() ? "" : std::format("[{} / {}]", listed(a), listed(b));
}

}  // namespace

std::string label(std::uint32_t number, const std::string& name, std::span<const std::string> examples) {
  if (!name.empty()) return std::format("{} ({})", name, number);
  if (examples.empty()) return std::format("concept {}", number);
  constexpr std::size_t kLongest = 48;
  const std::size_t shown = compute::join(examples, ", ").size() > kLongest ? 1 : examples.size();
  return std::format("like {} ({})", compute::join(examples.first(shown), ", "), number);
}

std::string Line::label() const {
  if (numbers.empty()) return name;
  const std::string text = is_own                ? name + " (yours)"
                           : numbers.size() == 1 ? render::label(numbers[0], name, examples)
                           : numbers.size() > 3  ? std::format("{} ({} concepts)", name, numbers.size())
                                                 : std::format("{} ({})", name, compute::join(numbers, ", "));
  return side.empty() ? text : std::format("{}, {}", text, side);
}

std::vector<Line> lines_of(std::span<const Reason> reasons, std::size_t shown, Sides sides) {
  std::vector<Line> lines;
  bool merged = false;
  for (const Reason& reason : reasons) {
    if (reason.space == "keyword") {
      const bool is_other_form =
          !reason.evidence[1].empty() && !compute::equal_ignoring_case(reason.evidence[1][0], reason.phrase);
      lines.push_back({.name = std::format("word “{}”", reason.phrase),
                       .importance = reason.importance,
                       .contribution = reason.contribution,
                       .evidence = is_other_form ? evidence_of(reason) : ""});
      continue;
    }
    // A geographic axis without a name has no meaning of its own.
    const bool is_axis = reason.name.empty() && reason.space == "geo";
    const std::string name = is_axis                                           ? "unnamed axes"
                             : reason.space == "sae" && !reason.phrase.empty() ? reason.phrase
                                                                               : reason.name;
    const auto same = name.empty() ? lines.end() : std::ranges::find(lines, name, &Line::name);
    if (same == lines.end()) {
      lines.push_back({name, reason.space == "phrase" ? std::vector<std::uint32_t>() : std::vector{reason.number},
                       reason.importance, reason.contribution, reason.examples, side_of(reason, sides),
                       evidence_of(reason), reason.space == "own"});
      continue;
    }
    merged = true;
    same->numbers.push_back(reason.number);
    same->importance += reason.importance;
    same->contribution += reason.contribution;
  }
  if (merged && !sides[0].empty())
    std::ranges::stable_sort(lines, std::greater{}, [](const Line& line) { return std::abs(line.importance); });
  lines.resize(std::min(shown, lines.size()));
  return lines;
}

}  // namespace whyvec::render
