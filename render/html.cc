#include "render/html.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <span>
#include <vector>

#include "render/grid.h"
#include "render/reason_lines.h"

namespace whyvec::render {
namespace {

struct Section {
  std::string title;
  std::span<const Reason> reasons;
  Sides sides = kPairSides;
};

std::string table_of(std::span<const Section> sections) {
  constexpr std::size_t kShown = 10;
  double largest = 1e-30;
  for (const Section& section : sections) {
    for (const Line& line : lines_of(section.reasons, kShown)) largest = std::max(largest, std::abs(line.importance));
  }
  std::string html = R"(<table class="tex2jax_ignore mathjax_ignore">)";
  for (const auto& [title, reasons, sides] : sections) {
    html += std::format(R"(<tr><th colspan="3" style="text-align:left">{}</th></tr>)", escaped(title));
    for (const Line& line : lines_of(reasons, kShown, sides)) {
      html += std::format(
          R"(<tr><td style="text-align:left">{}</td><td><div style="width:{:.1f}em;height:.8em;background:{}"></div></td><td>{:+.3f}</td></tr>)",
          escaped(line.label()), 12 * std::abs(line.importance) / largest, line.importance < 0 ? "#2c78d2" : "#e87614",
          line.importance);
    }
  }
  return html + "</table>";
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : printable(text))
    out += std::string_view("<>&\"'$").contains(c) ? std::format("&#{};", int{c}) : std::string{c};
  return out;
}

std::string to_html(const Explanation& explanation) {
  return table_of(std::array{Section{std::format("score {:.4f}", explanation.score), explanation.reasons}});
}

std::string to_html(const GroupExplanation& explanation) {
  return table_of(std::array{Section{std::format("mean score {:.4f}", explanation.score), explanation.reasons, {}}});
}

std::string to_html(const SearchResult& result) {
  std::vector<Section> sections;
  for (const Hit& hit : result)
    sections.push_back({std::format("{:.4f} {}", hit.score, hit.id), hit.reasons, kSearchSides});
  return table_of(sections);
}

std::string to_html(const Exemplar& exemplar) {
  return table_of(std::array{Section{
      std::format("{} and {}: agreement {:.3f}", exemplar.a, exemplar.b, exemplar.agreement), exemplar.reasons}});
}

std::string to_html(const Guesses& guesses) {
  std::vector<Section> sections;
  sections.reserve(guesses.places.size());
  for (const Guess& guess : guesses.places)
    sections.push_back(
        {std::format("{:.1f}% {:.5f}, {:.5f}", 100 * guess.probability, guess.location.lat, guess.location.lon),
         guess.reasons});
  return table_of(sections);
}

}  // namespace whyvec::render
