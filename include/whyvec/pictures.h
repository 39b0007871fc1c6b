// Draws explanations for items that have a photo in kPhotoField. Link whyvec::media. Save pictures with write_png().
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "whyvec/encoder.h"
#include "whyvec/methods.h"
#include "whyvec/store.h"

namespace whyvec {

// A heatmap of one reason over one photo.
struct Heat {
  float activation = 0;  // The item's activation. If it is 0, nothing is highlighted.
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<float> values;  // [rows, columns], from 0 to 1.
};

// A reason's heatmaps for both photos. Reasons that share a name are summed.
struct Heatmap {
  std::string name;
  std::vector<std::uint32_t> concepts;
  double importance = 0;
  Heat a;
  Heat b;
};

struct PairPicture {
  Photo picture;
  std::vector<Heatmap> heatmaps;
};

struct PictureOptions {
  std::size_t reasons = 5;
  Locating locating = Locating::kByModel;
  std::filesystem::path photos;  // If set, an item's photo is the file in this folder whose path is its id.
  std::string space = "sae";     // The space of a pair's reasons: "sae" or "word".
};

// Draws both photos, with heatmaps of their strongest reasons.
PairPicture draw_pair(const Store& store, const Encoder& encoder, std::string_view a, std::string_view b,
                      const PictureOptions& options = {});

// Draws each hit's photo, with heatmaps of the reasons that it has. `title` may say what the query was.
Photo draw_hits(const Store& store, const Encoder& encoder, std::span<const Hit> hits, std::string_view title,
                const PictureOptions& options = {});

// Draws a contact sheet of each concept's strongest items.
Photo draw_concepts(const Store& store, std::span<const ConceptDetail> concepts, const PictureOptions& options = {});

// Draws the query pair, and then each exemplar with its reasons.
Photo draw_exemplars(const Store& store, const IdPair& query, std::span<const Exemplar> exemplars,
                     const PictureOptions& options = {});

// Draws a group's strongest shared reasons, each beside the group's items that have it most strongly.
Photo draw_group(const Store& store, std::string_view group, const GroupExplanation& explanation,
                 const PictureOptions& options = {});

// Draws the photo, with heatmaps of its first `k` words.
Photo draw_description(const Description& description, std::size_t k = 5);

// Draws each prototype's region of the photo, beside the stored patches that it resembles.
Photo draw_prediction(const Store& store, const std::filesystem::path& photo, const Prediction& prediction);

// Draws circuits as SVG graphs with crops. `photo` is the first traced photo, and numbering starts at `first`.
std::string draw_circuits(const Store& store, const std::filesystem::path& photo, std::span<const Circuit> circuits,
                          std::size_t first = 0);

// Draws each concept's map, one below another.
Photo draw_map(const ConceptMap& map);

// Returns the explanation's JSON, with an added "heatmaps" member.
std::string to_json(const Explanation& explanation, std::span<const Heatmap> heatmaps);

}  // namespace whyvec
