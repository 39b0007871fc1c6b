#include "render/reason_lines.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "compute/text.h"

namespace whyvec::render {

std::string label(std::uint32_t number, const std::string& name) {
  return name.empty() ? std::format("concept {}", number) : std::format("{} ({})", name, number);
}

std::string Line::label() const {
  if (numbers.empty()) return name;
  if (numbers.size() == 1) return render::label(numbers[0], name);
  return numbers.size() > 3 ? std::format("{} ({} concepts)", name, numbers.size())
                            : std::format("{} ({})", name, compute::join(numbers, ", "));
}

std::vector<Line> lines_of(std::span<const Reason> reasons, std::size_t shown) {
  std::vector<Line> lines;
  for (const Reason& reason : reasons) {
    // A geographic axis without a name has no meaning of its own.
    const std::string name = reason.name.empty() && reason.space == "geo" ? "unnamed axes" : reason.name;
    const auto same = name.empty() ? lines.end() : std::ranges::find(lines, name, &Line::name);
    Line& line = same != lines.end() ? *same : lines.emplace_back(name);
    line.numbers.push_back(reason.number);
    line.importance += reason.importance;
    line.contribution += reason.contribution;
  }
  std::ranges::stable_sort(lines, std::greater{}, [](const Line& line) { return std::abs(line.importance); });
  lines.resize(std::min(shown, lines.size()));
  return lines;
}

}  // namespace whyvec::render
