#include "render/text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <vector>

#include "compute/passage_ids.h"
#include "compute/text.h"
#include "render/grid.h"
#include "render/reason_lines.h"
#include "whyvec/encoder.h"
#include "whyvec/json.h"

namespace whyvec::render {
namespace {

// Short values first, since a line may be cut.
std::string summary_of(const Metadata& meta) {
  std::vector<std::string> fields;
  for (const auto& [field, value] : meta) {
    if (field == kPhotoField) continue;  // It mostly repeats the id.
    const auto* text = std::get_if<std::string>(&value);
    fields.push_back(std::format("{}: {}", field, text != nullptr ? *text : to_json(value)));
  }
  std::ranges::stable_partition(fields, [](const std::string& field) { return field.size() < 24; });
  std::string line = compute::join(fields, "  ");
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\r' || c == '\t'; }, ' ');
  return line;
}

std::string title_of(const Hit& hit) { return compute::PassageId{hit.id, hit.passage}.text(); }

// Rows that each have reasons below them, with bars on one scale.
template <class Result, class Cells>
std::string with_reasons(Grid grid, std::span<const Result> results, const Layout& layout, Sides sides,
                         const Cells& cells) {
  std::vector<std::vector<Line>> lines;
  double largest = 0;
  for (const Result& result : results) {
    for (const Line& line : lines.emplace_back(lines_of(result.reasons, layout.reasons, sides)))
      largest = std::max(largest, std::abs(line.importance));
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    grid.add(cells(results[i]));
    if constexpr (requires { results[i].summary; }) {
      if (!results[i].summary.empty()) grid.add({"", "  " + results[i].summary});
    }
    for (const Line& line : lines[i]) {
      grid.add({"", std::format("  {} {:+.3f}  {}{}{}", bar(line.importance, largest), line.importance, line.label(),
                                line.evidence.empty() ? "" : "  ", line.evidence)});
    }
  }
  return grid.text(layout.width);
}

std::string activation_lines(std::span<const Activation> strongest_first, const Layout& layout) {
  Grid grid("<<>");
  for (const Activation& a : strongest_first) {
    const double largest = std::max(strongest_first.front().activation, -strongest_first.back().activation);
    grid.add({label(a.number, a.name, a.examples), bar(a.activation, largest), std::format("{:.4f}", a.activation)});
  }
  return grid.text(layout.width);
}

std::string accuracy_lines(const GeoReport& report, const Layout& layout) {
  if (report.held_out == 0) return "Too few items have a location to measure the accuracy.\n";
  Grid grid("<>>>>>");
  const auto add = [&](const std::string& title, const GeoReport::Accuracy& figures, const auto& spell) {
    std::vector<std::string> cells = {title};
    for (const double figure : figures) cells.push_back(spell(figure));
    grid.add(cells);
  };
  add(std::format("{} held-out items, within", report.held_out), kAccuracyDistances,
      [](double km) { return std::format("{} km", km); });
  add("this model", report.model, percent);
  add("the nearest neighbour's place", report.nearest_neighbour, percent);
  add("the commonest place", report.commonest_place, percent);
  return grid.text(layout.width) +
         std::format("Its first place claims {} on average, and holds for {}.\n", percent(report.claimed),
                     percent(report.found)) +
         (report.model.back() < report.commonest_place.back()
              ? "It does worse than the commonest place: check the coordinates, or add items.\n"
              : "");
}

}  // namespace

std::string percent(double share) { return std::format("{:.{}f}%", 100 * share, share > 0 && share < 0.01 ? 2 : 1); }

std::string bar(double value, double largest) {
  constexpr long kCells = 12;
  const long filled = largest > 0 ? std::clamp(std::lround(std::abs(value) / largest * kCells), 1L, kCells) : 0;
  std::string text;
  for (long cell = 0; cell < kCells; ++cell) text += cell >= filled ? " " : (value < 0 ? "░" : "█");
  return text;
}

std::string query_heading(std::size_t number, const std::string& id) {
  return std::format("{}query {}{}\n", number > 0 ? "\n" : "", number, id.empty() ? "" : ": " + printable(id));
}

std::string to_text(const SearchResult& result, const Layout& layout) {
  if (result.empty()) return "No hits.\n";
  Grid grid("><<");
  grid.add({"score", "id", ""});
  return with_reasons<Hit>(grid, result.hits, layout, kSearchSides, [](const Hit& hit) {
    return std::vector{std::format("{:.4f}", hit.score), title_of(hit), summary_of(hit.meta)};
  });
}

std::string to_text(const Plan& plan, const Layout& /*layout*/) {
  std::string text = std::format("plan: {}; at most {} matches", name_of(plan.strategy), plan.most_matches);
  if (plan.strategy == Plan::Strategy::kKeywords) return text + '\n';
  if (plan.cells > 0) text += std::format("; {} of {} cells visited", plan.cells_visited, plan.cells);
  if (plan.strategy != Plan::Strategy::kExact) text += std::format("; {} rows scanned", plan.rows_scanned);
  return text + std::format("; {} rows scored in float32\n", plan.rows_rescored);
}

std::string to_text(const Listing& listing, const Layout& layout) {
  Grid grid("<<");
  for (const Listing::Entry& entry : listing.items) grid.add({entry.id, summary_of(entry.meta)});
  return grid.text(layout.width) + std::format("{} shown of {} that match\n", listing.items.size(), listing.matches);
}

std::string to_text(const Facets& facets, const Layout& layout) {
  Grid grid("<<><");
  const auto add = [&](const std::string& title, std::size_t items, const std::string& remark) {
    grid.add({"  " + title, bar(static_cast<double>(items), static_cast<double>(facets.items)), std::to_string(items),
              remark});
  };
  if (!facets.concepts.empty()) grid.add({"concepts"});
  for (const auto& [name, examples, items, frequency] : facets.concepts) {
    const std::string here = percent(static_cast<double>(items) / static_cast<double>(facets.items));
    add(examples.empty() ? name : std::format("like {} ({})", examples[0], name), items,
        here == percent(frequency) ? here : std::format("{} here, {} of the store", here, percent(frequency)));
  }
  for (const Facets::Field& field : facets.fields) {
    grid.add({field.distinct > field.values.size()
                  ? std::format("{} ({} of {} values)", field.name, field.values.size(), field.distinct)
                  : field.name});
    for (const auto& [value, items] : field.values) add(summary_of({{"", value}}).substr(2), items, "");
    if (field.missing > 0) add("(none)", field.missing, "");
  }
  return std::format("{} item{}\n", facets.items, facets.items == 1 ? "" : "s") + grid.text(layout.width);
}

std::string to_text(std::span<const DuplicateGroup> groups, const Layout& layout) {
  if (groups.empty()) return "No near-copies.\n";
  Grid grid("><<");
  for (const DuplicateGroup& group : groups) {
    for (const Hit& hit : group.items) {
      const bool is_first = &hit == group.items.data();
      grid.add({is_first ? std::format("{} items", group.items.size()) : std::format("{:.4f}", hit.score),
                (is_first ? "" : "  ") + title_of(hit), summary_of(hit.meta)});
    }
  }
  return grid.text(layout.width);
}

std::string to_text(std::span<const Exemplar> exemplars, const Layout& layout) {
  if (exemplars.empty()) return "No exemplars.\n";
  Grid grid("><<>");
  grid.add({"agreement", "a", "b", "score"});
  return with_reasons(grid, exemplars, layout, kPairSides, [](const Exemplar& e) {
    return std::vector{std::format("{:.3f}", e.agreement), e.a, e.b, std::format("{:.4f}", e.score)};
  });
}

std::string to_text(const StoredItem& item, const Layout& layout) {
  Grid grid("<<<");
  grid.add({"id", item.id});
  for (const auto& [field, value] : item.meta) grid.add({field, summary_of({{"", value}}).substr(2)});
  const auto start = std::span(item.vector).first(std::min<std::size_t>(item.vector.size(), 4));
  grid.add({"vector", std::format("{:n:.4g}{} ({} dimensions)", start, start.size() < item.vector.size() ? ", …" : "",
                                  item.vector.size())});
  Grid others("<>");
  for (const Activation& a : item.other_concepts) others.add({a.name, std::format("{:.4f}", a.activation)});
  return grid.text(kAll) + (item.concepts.empty() ? "" : "\n") + activation_lines(item.concepts, layout) +
         (item.other_concepts.empty() ? "" : "\n") + others.text(layout.width);
}

std::string to_text(std::span<const ConceptSummary> concepts, const Layout& layout) {
  Grid grid("><>>><");
  grid.add({"concept", "name", "items", "frequency", "mean activation", "name from"});
  for (const ConceptSummary& c : concepts) {
    std::string origin(c.name.empty() || (c.space != "sae" && c.space != "own")
                           ? ""
                           : kOriginNames[static_cast<std::size_t>(c.origin)]);
    if (c.origin != NameOrigin::kUser)
      origin += std::format("{}strength {:.2f}", origin.empty() ? "" : ", ", c.strength);
    if (c.threshold > 0) origin += std::format("{}above {:.3g}", origin.empty() ? "" : ", ", c.threshold);
    for (const ConceptName& alias : c.aliases) origin += std::format("; also '{}'", alias.name);
    if (c.ignored) origin.insert(0, origin.empty() ? "ignored" : "ignored; ");
    grid.add({c.space == "sae"   ? std::format("{}", c.number)
              : c.space == "own" ? c.space
                                 : std::format("{}:{}", c.space, c.number),
              c.examples.empty() ? c.name : std::format("like {:.48}", compute::join(c.examples, ", ")),
              std::format("{}", c.items), percent(c.frequency), std::format("{:.4f}", c.mean_activation), origin});
  }
  return grid.text(layout.width);
}

std::string to_text(std::span<const ValueConcepts> values, const Layout& layout) {
  Grid grid("<>>><");
  grid.add({"", "correlation", "has it", "others", "strongest items"});
  for (const auto& [value, items, concepts] : values) {
    grid.add({std::format("{}, {} items", summary_of({{"", value}}).substr(2), items)});
    for (const ValueConcepts::Concept& c : concepts) {
      grid.add({"  " + label(c.number, c.name), std::format("{:.2f}", c.correlation), percent(c.share),
                percent(c.share_elsewhere), compute::join(c.examples, ", ")});
    }
  }
  return grid.text(layout.width);
}

std::string to_text(const ConceptDetail& detail, const Layout& layout) {
  Grid items("><<");
  items.add({"activation", "strongest items", ""});
  for (const auto& member : detail.strongest)
    items.add({std::format("{:.4f}", member.activation), member.id, summary_of(member.meta)});
  Grid companions("><>");
  companions.add({"   overlap", "occurs with", "items"});
  for (const auto& c : detail.co_occurring)
    companions.add({percent(c.overlap),
                    detail.space == "sae" ? label(c.number, c.name)
                    : c.name.empty()      ? std::format("{}:{}", detail.space, c.number)
                                          : c.name,
                    std::format("{}", c.items)});
  return std::format("{}\n{}\n{}", to_text(std::vector<ConceptSummary>{detail}, layout), items.text(layout.width),
                     companions.text(layout.width));
}

std::string to_text(const Info& info, const Layout& layout) {
  Grid grid("<<");
  grid.add({"items", std::format("{} of {} dimensions, under {}", info.items, info.dimensions,
                                 kMetricNames[static_cast<std::size_t>(info.metric)])});
  if (info.documents) grid.add({"documents", std::format("{}, whose passages are the items", *info.documents)});
  if (!info.fields.empty()) grid.add({"fields", compute::join(info.fields, ", ")});
  if (!info.keywords.empty())
    grid.add({"keywords", std::format("{} (language: {})", compute::join(info.keywords, ", "), info.language)});
  if (info.located + info.geo_concepts > 0)
    grid.add(
        {"located",
         std::format("{}{}", info.located,
                     info.geo_concepts > 0 ? std::format(", with {} geographic concepts", info.geo_concepts) : "")});
  if (!info.given_spaces.empty()) grid.add({"other spaces", compute::join(info.given_spaces, ", ")});
  if (!info.health.merge_failure.empty()) grid.add({"last merge failed", info.health.merge_failure});
  if (!info.model.empty()) grid.add({"model", info.model});
  grid.add({"pairs", std::format("{}{}", info.pairs,
                                 info.own_pairs > 0 ? std::format(", {} of them your own", info.own_pairs) : "")});
  if (info.dictionary.empty()) {
    grid.add({"concepts", "none yet, and searches are exact: run `whyvec retrain`"});
    return grid.text(layout.width);
  }
  grid.add({"concepts", std::format("{}, {} named{}", info.concepts, info.named,
                                    info.active > 0 ? std::format(", up to {} an item", info.active) : "")});
  if (info.phrases > 0) grid.add({"phrases", std::format("{}", info.phrases)});
  if (!info.ignored.empty()) grid.add({"ignored concepts", compute::join(info.ignored, ", ")});
  grid.add({"dictionary", info.dictionary});
  grid.add({"variance explained", percent(info.quality.variance_explained)});
  grid.add({"dead concepts", percent(info.quality.dead_share)});
  grid.add({"recall@10",
            std::format("{:.3f}, and {:.3f} under filters", info.quality.recall, info.quality.filtered_recall)});
  if (info.drift.items > 0) {
    grid.add({"new items", std::format("{}, with {} of variance explained{}", info.drift.items,
                                       percent(info.drift.variance_explained),
                                       info.drift.worse ? ": they fit worse, so run `whyvec retrain`" : "")});
  }
  return grid.text(layout.width);
}

std::string to_text(const Evaluation& evaluation, const Layout& layout) {
  using Pairs = Evaluation::Pairs;
  Grid grid("<>>");
  grid.add({"", "stored pairs", "random pairs"});
  const auto add = [&](const std::string& name, const auto& figure) {
    const auto cell = [&](const Pairs& pairs) { return pairs.pairs > 0 ? figure(pairs) : "too few"; };
    grid.add({name, cell(evaluation.stored), cell(evaluation.random)});
  };
  add("pairs", [](const Pairs& p) { return std::format("{}", p.pairs); });
  add("mean score", [](const Pairs& p) { return std::format("{:.3f}", p.score); });
  add("remainder, as a share of the score", [](const Pairs& p) { return percent(p.remainder_share); });
  add("  less the baseline of all items", [](const Pairs& p) { return percent(p.unexplained_share); });
  add("linear recoverability, R²", [](const Pairs& p) { return std::format("{:.3f}", p.recoverability); });
  add(std::format("drop in score without the top {} reasons", evaluation.reasons),
      [](const Pairs& p) { return std::format("{:.3f}", p.top_drop); });
  add(std::format("  without {} random reasons", evaluation.reasons),
      [](const Pairs& p) { return std::format("{:.3f}", p.random_drop); });
  add("top reasons' share of the score above the baseline", [](const Pairs& p) { return percent(p.top_share); });
  add("top reasons whose concept has a name", [](const Pairs& p) { return percent(p.named_share); });
  add("top reasons with words that fit both items", [](const Pairs& p) { return percent(p.fitting_share); });
  return std::format("The concepts explain {} of the variance of held-out items.\n\n",
                     percent(evaluation.variance_explained)) +
         grid.text(layout.width);
}

std::string to_text(const GeoReport& report, const Layout& layout) {
  constexpr std::size_t kShown = 10;
  std::vector<GeoReport::Concept> concepts = report.concepts;
  std::ranges::stable_sort(concepts, {},
                           [](const auto& c) { return std::pair(c.kept, std::min(c.cosine, c.correlation)); });
  const auto kept = static_cast<std::size_t>(std::ranges::count(concepts, true, &GeoReport::Concept::kept));
  Grid grid("<>><");
  grid.add({concepts.size() > kShown ? "drifted most" : "concept", "cosine", "correlation", ""});
  for (std::size_t i = 0; i < concepts.size() && (i < kShown || !concepts[i].kept); ++i) {
    const GeoReport::Concept& c = concepts[i];
    grid.add({label(c.number, c.name), std::format("{:.3f}", c.cosine), std::format("{:.3f}", c.correlation),
              c.kept ? "" : "name withheld"});
  }
  return std::format(
             "{} items have a location. The projection is {}, with {} axes. {} of {} concepts keep their names.\n\n",
             report.items, report.projection, report.axes, kept, concepts.size()) +
         accuracy_lines(report, layout) + (concepts.empty() ? "" : "\n" + grid.text(layout.width));
}

std::string to_text(const PlaceConcepts& place, const Layout& layout) {
  return (place.known ? "" : "Unknown: this lies far from all training data, so its concepts are a guess.\n") +
         (place.concepts.empty() ? "There are no named concepts to show.\n" : activation_lines(place.concepts, layout));
}

std::string to_text(const Guesses& guesses, const Layout& layout) {
  Grid grid("><");
  grid.add({"probability", guesses.within > 0 ? std::format("within {} km of", guesses.within) : "at"});
  return with_reasons<Guess>(grid, guesses.places, layout, kSearchSides, [](const Guess& guess) {
    return std::vector{percent(guess.probability),
                       std::format("{:.5f}, {:.5f}{}", guess.location.lat, guess.location.lon,
                                   guess.known ? "" : "  far from all training data")};
  });
}

}  // namespace whyvec::render
