
#include <algorithm>
#include <cmath>
#include <format>

#include "compute/dense.h"
#include "render/pictures/parts.h"
#include "whyvec/error.h"

namespace whyvec {
namespace render {
namespace {

constexpr std::size_t kTile = 224;

// Sums the line's concepts, weighted by the item's activations, or else takes the direction of its words. It maps the
// median region to 0 and the strongest to 1.
Heat heat_of(const Dictionary& dictionary, const Encoder& encoder, const StoredItem& item, const Regions& regions,
             const Line& line) {
  const std::size_t d = dictionary.dimensions;
  Heat heat{0, regions.rows, regions.columns, std::vector<float>(regions.rows * regions.columns)};
  if (regions.features.size() != heat.values.size() * d)
    throw Error(ErrorCode::kConflict, "the model's vectors have not the store's dimensions");
  const auto add = [&](std::span<const float> direction, float activation) {
    heat.activation += activation;
    for (std::size_t i = 0; i < heat.values.size(); ++i)
      heat.values[i] += activation * compute::dot(direction, std::span(regions.features).subspan(i * d, d));
  };
  if (line.numbers.empty() && encoder.phrases().embed) add(encoder.embed_text(line.name), 1);
  for (const Activation& held : item.concepts) {
    if (std::ranges::contains(line.numbers, held.number))
      add(std::span(dictionary.directions).subspan((held.number - dictionary.first_number) * d, d), held.activation);
  }
  std::vector<float> sorted = heat.values;
  std::ranges::sort(sorted);
  const float median = sorted[sorted.size() / 2];
  for (float& value : heat.values) value = value > median ? (value - median) / (sorted.back() - median) : 0;
  return heat;
}

Heat heat_of(const Description& description, const std::string& word) {
  Heat heat{0, description.rows, description.columns, std::vector<float>(description.rows * description.columns)};
  const auto found = std::ranges::find(description.words, word, &Description::Entry::word);
  if (found == description.words.end()) return heat;
  heat.activation = found->activation;
  compute::combine(1 / std::max(1.0F, std::ranges::max(found->map)), found->map, 0, found->map, heat.values);
  return heat;
}

// Returns the model's view of an item's photo, and each reason's heatmap over that view.
std::pair<Photo, std::vector<Heat>> locate(const Store& store, const Encoder& encoder, std::string_view id,
                                           std::span<const Line> lines, const PictureOptions& options) {
  const std::filesystem::path file = photo_of(store, id, options);
  std::vector<Heat> heats(lines.size());
  if (options.space != "sae") {
    const Description description = describe(store, encoder, file);
    std::ranges::transform(lines, heats.begin(), [&](const Line& line) { return heat_of(description, line.name); });
    return {description.view, heats};
  }
  const Explainer explainer = store.explainer();
  const StoredItem item = store.get(id).value_or(StoredItem{});
  const Regions regions = encoder.regions(file, options.locating);
  std::ranges::transform(lines, heats.begin(), [&](const Line& line) {
    return heat_of(explainer.dictionary(), encoder, item, regions, line);
  });
  return {regions.view, heats};
}

// Interpolates bilinearly between the regions' centres.
float heat_at(const Heat& heat, float across, float down) {
  const auto place = [](float share, std::size_t count) {
    return std::clamp(share * static_cast<float>(count) - 0.5F, 0.0F, static_cast<float>(count - 1));
  };
  const float x = place(across, heat.columns);
  const float y = place(down, heat.rows);
  const auto along = [&](float row) {
    const float* values = &heat.values[static_cast<std::size_t>(row) * heat.columns];
    return std::lerp(values[static_cast<std::size_t>(x)], values[static_cast<std::size_t>(std::ceil(x))],
                     x - std::floor(x));
  };
  return std::lerp(along(y), along(std::ceil(y)), y - std::floor(y));
}

// Dims the photo to grey, and highlights the concept's regions in colour.
Photo lit(Photo photo, const Heat& heat, Colour colour) {
  for (std::size_t i = 0; i < photo.width * photo.height; ++i) {
    const std::size_t row = i / photo.width;
    const float light = heat_at(heat, (static_cast<float>(i % photo.width) + 0.5F) / static_cast<float>(photo.width),
                                (static_cast<float>(row) + 0.5F) / static_cast<float>(photo.height));
    std::uint8_t* pixel = &photo.pixels[3 * i];
    const float dark = 14 + 0.12F * static_cast<float>(pixel[0] + pixel[1] + pixel[2]);
    for (std::size_t c = 0; c < 3; ++c) {
      const float bright =
          std::min(255.0F, (dark - 14) + 0.2F * static_cast<float>(pixel[c]) + 0.7F * static_cast<float>(colour[c]));
      pixel[c] = static_cast<std::uint8_t>(std::lerp(dark, bright, light));
    }
  }
  return photo;
}

}  // namespace
}  // namespace render

Photo draw_description(const Description& description, std::size_t k) {
  using namespace render;
  k = std::min(k, description.words.size());
  check_count(k, 64, "words");
  Canvas canvas =
      titled(std::max<std::size_t>(2, k + 1) * (kTile + kGap) + kGap, kReason + kTile + kGap, "Where each word lies");
  canvas.paste({kGap, kTitle + kReason, kTile, kTile}, description.view);
  for (std::size_t i = 0; i < k; ++i) {
    const Description::Entry& entry = description.words[i];
    const std::size_t x = kGap + (i + 1) * (kTile + kGap);
    draw_reason(canvas, {x, kTitle, kTile}, {entry.word, {}, entry.activation}, description.words[0].activation);
    canvas.paste({x, kTitle + kReason, kTile, kTile}, lit(description.view, heat_of(description, entry.word), kJoins));
  }
  return std::move(canvas).finish();
}

Photo draw_hits(const Store& store, const Encoder& encoder, std::span<const Hit> hits, std::string_view title,
                const PictureOptions& options) {
  using namespace render;
  check_count(hits.size(), 100, "hits");
  check_count(options.reasons, 64, "reasons");
  std::vector<std::vector<Line>> rows;
  std::size_t most = 2;
  double largest = 0;
  for (const Hit& hit : hits) {
    std::vector<Reason> visible = hit.reasons;
    std::erase_if(visible, [](const Reason& reason) { return reason.space == "keyword"; });
    const std::vector<Line>& lines = rows.emplace_back(lines_of(visible, options.reasons));
    most = std::max(most, lines.size());
    for (const Line& line : lines) largest = std::max(largest, std::abs(line.importance));
  }
  constexpr std::size_t kRow = kReason + kTile + kGap;
  Canvas canvas = titled((most + 1) * (kTile + kGap) + kGap, hits.size() * kRow, title);
  for (std::size_t i = 0; i < hits.size(); ++i) {
    const auto [view, heats] = locate(store, encoder, hits[i].id, rows[i], options);
    const std::size_t y = kTitle + i * kRow;
    canvas.write({kGap, y, kTile, kLine}, std::format("{:.3f}  {}", hits[i].score, hits[i].id), kFaint);
    canvas.paste({kGap, y + kReason, kTile, kTile}, view);
    for (std::size_t j = 0; j < heats.size(); ++j) {
      const std::size_t x = kGap + (j + 1) * (kTile + kGap);
      draw_reason(canvas, {x, y, kTile}, rows[i][j], largest);
      canvas.paste({x, y + kReason, kTile, kTile}, lit(view, heats[j], rows[i][j].importance < 0 ? kParts : kJoins));
    }
  }
  return std::move(canvas).finish();
}

PairPicture draw_pair(const Store& store, const Encoder& encoder, std::string_view a, std::string_view b,
                      const PictureOptions& options) {
  using namespace render;
  check_count(options.reasons, 64, "reasons");
  const Store pinned = store.snapshot();
  const Explanation explanation = pinned.explain(a, b, std::max(options.reasons, kMainReasons), options.space);
  const std::vector<Line> lines = lines_of(explanation.reasons, options.reasons);

  PairPicture result;
  Canvas canvas =
      titled(std::max<std::size_t>(3, lines.size() + 1) * (kTile + kGap) + kGap, kReason + 2 * (kTile + kLine + kGap),
             std::format("Score {:.3f}. Orange joins the two, and blue sets them apart.", explanation.score));
  for (std::size_t i = 0; i < lines.size(); ++i) {
    result.heatmaps.push_back({lines[i].name, lines[i].numbers, lines[i].importance});
    draw_reason(canvas, {kGap + (i + 1) * (kTile + kGap), kTitle, kTile}, lines[i], std::abs(lines[0].importance));
  }
  for (const bool second : {false, true}) {
    const std::string_view id = second ? b : a;
    const auto [view, heats] = locate(pinned, encoder, id, lines, options);
    Box box{kGap, kTitle + kReason + (second ? kTile + kLine + kGap : 0), kTile, kTile};
    const auto draw = [&](const Photo& photo, std::string_view caption) {
      canvas.paste(box, photo);
      canvas.write({box.x, box.y + kTile + 4, kTile, kLine - 2}, caption, kFaint);
      box.x += kTile + kGap;
    };
    draw(view, id);
    for (std::size_t i = 0; i < lines.size(); ++i) {
      Heat& heat = second ? result.heatmaps[i].b : result.heatmaps[i].a;
      heat = heats[i];
      draw(lit(view, heat, lines[i].importance < 0 ? kParts : kJoins),
           heat.activation > 0 ? std::format("activation {:.3g}", heat.activation) : "absent");
    }
  }
  result.picture = std::move(canvas).finish();
  return result;
}

}  // namespace whyvec
