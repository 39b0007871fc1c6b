// Explanations as tables.

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>
#include <vector>

#include "compute/text.h"
#include "render/grid.h"
#include "render/reason_lines.h"
#include "render/text.h"

namespace whyvec::render {
namespace {

std::string table_of(const Explanation& explanation, Sides sides, const Layout& layout) {
  const std::vector<Line> lines = lines_of(explanation.reasons, layout.reasons, sides);
  const bool has_evidence = std::ranges::any_of(lines, [](const Line& line) { return !line.evidence.empty(); });
  const bool has_words = std::ranges::contains(explanation.reasons, "keyword", &Reason::space);
  Grid grid("<<>><");
  grid.add(
      {"", "", "importance", "contribution", has_evidence ? std::format("words in {} / {}", sides[0], sides[1]) : ""});
  double largest = 0;
  for (const Line& line : lines) largest = std::max(largest, std::abs(line.importance));
  double others = explanation.score - explanation.remainder + explanation.weak;
  for (const Line& line : lines) {
    grid.add({line.label(), bar(line.importance, largest), std::format("{:+.4f}", line.importance),
              line.is_own ? "" : std::format("{:+.4f}", line.contribution), line.evidence});
    others -= line.contribution;
  }
  const auto add = [&](const std::string& title, double value) {
    grid.add({title, "", "", std::format("{:+.4f}", value), ""});
  };
  if (std::abs(others) >= 5e-5) add(has_words ? "other reasons" : "other concepts", others);
  if (explanation.baseline != 0 || explanation.remainder != 0) {
    add("what all items share", explanation.baseline);
    add("unexplained", explanation.remainder - explanation.baseline - explanation.weak);
  }
  add("score", explanation.score);
  std::string summary = printable(explanation.summary);
  if (!summary.empty())
    summary = std::format("{}{}.\n\n", static_cast<char>(summary[0] - 'a' + 'A'), summary.substr(1));
  return summary + grid.text(layout.width);
}

}  // namespace

std::string to_text(const Explanation& explanation, const Layout& layout) {
  return table_of(explanation, kPairSides, layout);
}

std::string to_text(const GroupExplanation& explanation, const Layout& layout) {
  std::string text = std::format("Means over the pairs of {} items", explanation.items);
  if (explanation.other_items > 0) text += std::format(" and {} others", explanation.other_items);
  if (explanation.sampled)
    text += std::format(", from a sample (standard error {:.2g} at most)", explanation.standard_error);
  return text + ".\n" + table_of(explanation, {}, layout);
}

std::string to_text(const QueryExplanation& explanation, const Layout& layout) {
  std::string text;
  for (const std::string& condition : explanation.failed)
    text += std::format("The filter stops the item: it fails {}\n", printable(condition));
  if (explanation.passage > 1) text += std::format("Its best passage is number {}.\n", explanation.passage);
  text += explanation.failed.empty() && explanation.rank > explanation.matches
              ? "The search does not return the item.\n"
          : explanation.failed.empty()
              ? std::format("The item ranks {} of {}.\n", explanation.rank, explanation.matches)
              : std::format("It would rank {} of {}.\n", explanation.rank, explanation.matches + 1);
  const std::vector<Line> lacks = lines_of(explanation.lacks, kAll, {});
  if (!lacks.empty())
    text += std::format("{} lacks the query's {}.\n", explanation.passage > 0 ? "Its best passage" : "It",
                        printable(compute::join(lacks | std::views::transform(&Line::label), ", ")));
  return text + table_of(explanation, {"the query", "the item"}, layout);
}

}  // namespace whyvec::render
