// Explanations as pictures, for items that name their photos in kPhotoField. Link whyvec::media. write_png() saves
// them.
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

// Where a reason lies in one photo.
struct Heat {
  float activation = 0;  // Of the item. At 0 it lacks the concept, and nothing is lit.
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<float> values;  // [rows, columns], from 0 to 1.
};

// Reasons that share a name are added up.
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
  std::filesystem::path photos;  // If given, an item's photo is the file of its id below this folder.
  std::string space = "sae";     // Of a pair's reasons. It may also be "word".
};

// Both photos, and where each of their strongest reasons lies in each.
PairPicture draw_pair(const Store& store, const Encoder& encoder, std::string_view a, std::string_view b,
                      const PictureOptions& options = {});

// A contact sheet of each concept's strongest items.
Photo draw_concepts(const Store& store, std::span<const ConceptDetail> concepts, const PictureOptions& options = {});

// The query pair, and then each exemplar with its reasons.
Photo draw_exemplars(const Store& store, const IdPair& query, std::span<const Exemplar> exemplars,
                     const PictureOptions& options = {});

// The reasons that join a group most, each beside the group's items that have most of it.
Photo draw_group(const Store& store, std::string_view group, const GroupExplanation& explanation,
                 const PictureOptions& options = {});

// The photo, and where each of its first `k` words lies.
Photo draw_description(const Description& description, std::size_t k = 5);

// Each prototype's region of the photo, beside the stored patches that it resembles.
Photo draw_prediction(const Store& store, const std::filesystem::path& photo, const Prediction& prediction);

// Graphs with crops, as SVG. `photo` is the first that was traced, and the circuits are numbered from `first`.
std::string draw_circuits(const Store& store, const std::filesystem::path& photo, std::span<const Circuit> circuits,
                          std::size_t first = 0);

// Each concept's map, one below another.
Photo draw_map(const ConceptMap& map);

// The explanation's JSON, with "heatmaps".
std::string to_json(const Explanation& explanation, std::span<const Heatmap> heatmaps);

}  // namespace whyvec
