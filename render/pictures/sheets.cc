
#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <ranges>

#include "render/pictures/parts.h"

namespace whyvec {
namespace {

using namespace render;

constexpr std::size_t kThumbnail = 132;
constexpr std::size_t kThumbnailsAcross = 8;
constexpr std::size_t kRow = kThumbnail + kLine + kGap;
constexpr std::size_t kReasonsWidth = 250;
constexpr std::size_t kMostPhotos = 1000;

void draw_tile(Canvas& canvas, std::size_t x, std::size_t y, const Store& store, std::string_view id,
               const PictureOptions& options) {
  draw_item(canvas, {x, y, kThumbnail, kThumbnail}, store, id, options);
  canvas.write({x, y + kThumbnail + 3, kThumbnail, kLine - 3}, id, kFaint);
}

// The group's items with the strongest activations of the line's first concept. A search avoids reading them all.
std::vector<std::string> strongest_in(const Store& store, std::string_view group, const Line& line, std::size_t count) {
  const Explainer explainer = store.explainer();
  const Dictionary& dictionary = explainer.dictionary();
  const std::uint32_t first = line.numbers[0];
  const auto row = std::span(dictionary.encoder)
                       .subspan((first - dictionary.first_number) * dictionary.dimensions, dictionary.dimensions);
  const std::string where =
      std::format("concept('sae:{}'){}", first, group.empty() ? "" : std::format(" AND ({})", group));
  std::multimap<float, std::string, std::greater<>> ranked;
  for (const Hit& hit : store.search(row, {.k = 20 * count, .where = where})) {
    for (const Activation& held : store.get(hit.id).value_or(StoredItem{}).concepts) {
      if (held.number == first) ranked.emplace(held.activation, hit.id);
    }
  }
  return ranked | std::views::values | std::views::take(count) | std::ranges::to<std::vector>();
}

}  // namespace

Photo draw_concepts(const Store& store, std::span<const ConceptDetail> concepts, const PictureOptions& options) {
  const auto rows_for = [](const ConceptDetail& detail) {
    return (detail.strongest.size() + kThumbnailsAcross - 1) / kThumbnailsAcross;
  };
  std::size_t height = 0;
  std::size_t photos = 0;
  for (const ConceptDetail& detail : concepts) {
    height += kLine + 6 + rows_for(detail) * kRow;
    photos += detail.strongest.size();
  }
  check_count(photos, kMostPhotos, "photos");
  const std::size_t width = kThumbnailsAcross * (kThumbnail + kGap) + kGap;
  Canvas canvas = titled(width, height, "The strongest items of each concept");
  std::size_t y = kTitle;
  for (const ConceptDetail& detail : concepts) {
    const std::string name = detail.space == "sae" ? label(detail.number, detail.name) : detail.name;
    canvas.write({kGap, y, width, kLine}, std::format("{}, in {} items", name, detail.items));
    y += kLine + 6;
    for (std::size_t i = 0; i < detail.strongest.size(); ++i)
      draw_tile(canvas, kGap + i % kThumbnailsAcross * (kThumbnail + kGap), y + i / kThumbnailsAcross * kRow, store,
                detail.strongest[i].id, options);
    y += rows_for(detail) * kRow;
  }
  return std::move(canvas).finish();
}

Photo draw_exemplars(const Store& store, const IdPair& query, std::span<const Exemplar> exemplars,
                     const PictureOptions& options) {
  check_count(2 * exemplars.size(), kMostPhotos, "photos");
  const Explanation asked = store.explain(query.first, query.second);
  std::vector<Exemplar> pairs = {{query.first, query.second, 1, asked.score, asked.reasons}};
  pairs.append_range(exemplars);
  constexpr std::size_t kColumn = 2 * (kThumbnail + kGap) + kReasonsWidth + 2 * kGap;
  Canvas canvas = titled(2 * kColumn, (pairs.size() + 1) / 2 * kRow, "Pairs that are alike for the same reasons");
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const Exemplar& pair = pairs[i];
    const std::size_t x = kGap + i % 2 * kColumn;
    const std::size_t y = kTitle + i / 2 * kRow;
    draw_tile(canvas, x, y, store, pair.a, options);
    draw_tile(canvas, x + kThumbnail + kGap, y, store, pair.b, options);
    Box box{x + 2 * (kThumbnail + kGap), y, kReasonsWidth, kLine};
    const std::string heading = i == 0 ? "Your pair" : std::format("Agreement {:.2f}", pair.agreement);
    canvas.write(box, std::format("{}, score {:.3g}", heading, pair.score), kInk, true);
    const std::vector<Line> lines = lines_of(pair.reasons, std::min<std::size_t>(options.reasons, 3));
    for (const Line& line : lines) {
      box.y += kReason;
      draw_reason(canvas, box, line, std::abs(lines[0].importance));
    }
  }
  return std::move(canvas).finish();
}

Photo draw_group(const Store& store, std::string_view group, const GroupExplanation& explanation,
                 const PictureOptions& options) {
  constexpr std::size_t kShown = 6;
  check_count(options.reasons, 64, "reasons");
  const Store pinned = store.snapshot();
  std::vector<Line> lines = lines_of(explanation.reasons, kAll, {});
  // Skip reasons that few of the group's items have. In a contrast, a concept may occur only in the other group.
  std::vector<std::pair<Line, std::vector<std::string>>> rows;
  double largest = 0;
  for (auto line = lines.begin(); line != lines.end() && rows.size() < options.reasons; ++line) {
    std::vector<std::string> ids = strongest_in(pinned, group, *line, kShown);
    if (ids.size() < std::min<std::size_t>(3, explanation.items)) continue;
    rows.emplace_back(*line, std::move(ids));
    largest = std::max(largest, std::abs(line->importance));
  }
  const std::string others =
      explanation.other_items > 0 ? std::format(", beside {} others", explanation.other_items) : "";
  Canvas canvas = titled(kReasonsWidth + kShown * (kThumbnail + kGap) + 3 * kGap, rows.size() * kRow,
                         std::format("{} items{}: {}", explanation.items, others, group));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::size_t y = kTitle + i * kRow;
    draw_reason(canvas, {kGap, y + kThumbnail / 2 - kLine, kReasonsWidth}, rows[i].first, largest);
    for (std::size_t j = 0; j < rows[i].second.size(); ++j)
      draw_tile(canvas, kReasonsWidth + 3 * kGap + j * (kThumbnail + kGap), y, pinned, rows[i].second[j], options);
  }
  return std::move(canvas).finish();
}

}  // namespace whyvec
