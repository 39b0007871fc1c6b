// Concepts of places. docs/geo.md explains them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "whyvec/geo_model.h"
#include "whyvec/location.h"
#include "whyvec/options.h"
#include "whyvec/results.h"

namespace whyvec {

// With neither `vocabulary` nor `values`, the concepts are the store's named ones, or else its commonest.
struct GeoOptions {
  std::vector<Word> vocabulary;
  std::vector<std::string> values;  // Fields. Each common value is a concept: what its items have over the others.
  bool concepts = true;             // False leaves all axes unnamed and free, to see what the concepts cost.

  // Its location encoder is kept, and none is trained. If it has a projection that suits the items, that is the start.
  GeoModel start;

  std::string split_by;  // Items that share a value of this field are held out together.
  double held_out = 0.2;
  std::optional<std::size_t> steps;  // Of 256 items. Default: by the data's size.
  std::uint64_t seed = 0;
  Progress progress;
};

inline constexpr std::array<double, 5> kAccuracyDistances = {1, 25, 200, 750, 2500};

struct GeoReport {
  using Accuracy = std::array<double, kAccuracyDistances.size()>;  // The share located within each.

  struct Concept {
    std::uint32_t number = 0;
    std::string name;
    double cosine = 1;       // Between its axis and the direction that it started from.
    double correlation = 1;  // Between the items' values on that axis and along that direction.
    bool nearest = true;     // The axis is nearer that direction than any other concept's.
    bool kept = true;        // False: it has drifted, and its name is withheld.
  };

  std::size_t items = 0;     // With a location.
  std::size_t held_out = 0;  // On which the figures below were measured.
  std::size_t axes = 0;
  std::string projection;  // "trained", "fine-tuned" or "as published".
  Accuracy model{};
  Accuracy nearest_neighbour{};
  Accuracy commonest_place{};
  double within = 0;
  double claimed = 0;  // The mean probability of the first place,
  double found = 0;    // and the share of items that lay within its radius.
  std::vector<Concept> concepts;
};

struct PlaceConcepts {
  Area area;
  bool known = false;                // False: it lies far from all training data, and the rest is a guess.
  std::vector<Activation> concepts;  // The named ones, strongest first, in standard deviations among places.
  std::vector<float> embedding;      // From the location encoder.
};

// Places to choose among, encoded once. Immutable, cheap to copy, and safe to share between threads.
class Gallery {
 private:
  friend class Geo;
  struct State;
  std::shared_ptr<const State> state_;
};

struct LocateOptions {
  std::size_t k = 5;
  std::size_t reasons = 0;
  std::optional<double> within;  // A place stands for all within this many km. Default: by the model's accuracy.
  bool exact = false;            // Score every place.
  Gallery gallery;               // Default: the places of the store's items.
};

struct Guess {
  Location location;
  double probability = 0;  // That the item lies within the radius.
  double score = 0;
  std::vector<Reason> reasons;
  bool known = true;  // As in PlaceConcepts.
};

struct Guesses {
  std::vector<Guess> places;  // The likeliest first.
  double within = 0;
  std::string query_id;  // In a stream of queries, if they have ids.
};

struct MapOptions {
  std::optional<Bounds> box;    // Default: around the training data.
  std::size_t columns = 360;    // Cells are square, in degrees.
  std::optional<double> reach;  // Cells further than this many km from training data are unknown.
  Progress progress;
};

struct ConceptMap {
  struct Sheet {
    std::string name;
    std::vector<float> values;  // [rows, columns] from the north-west, as in PlaceConcepts. NaN where unknown.
  };

  Bounds box;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<Sheet> concepts;
};

// The geographic queries on one state of a store. Cheap to copy, and safe to share between threads. Batches use the
// store's threads and device. A concept may be named with "geo:" or without.
class Geo {
 public:
  const GeoModel& model() const;

  PlaceConcepts at(const Area& area, std::size_t k = 10) const;
  std::vector<PlaceConcepts> at_batch(std::span<const Area> areas, std::size_t k = 10) const;

  // Whether training data lay near.
  bool knows(const Area& area) const;

  // Items that look like the place, wherever they are from. Reasons and steering are in the space `geo`.
  SearchResult search(const Area& area, const SearchOptions& options = {}) const;
  std::vector<SearchResult> search_batch(std::span<const Area> areas, const SearchOptions& options = {}) const;

  // It serves any state of the store until the next fit. A place that comes twice counts twice.
  Gallery gallery(std::span<const Location> places, const Progress& progress = {}) const;

  Guesses locate(std::span<const float> vector, const LocateOptions& options = {}) const;
  Guesses locate_id(std::string_view id, const LocateOptions& options = {}) const;

  // `vectors` is [n, dimensions].
  std::vector<Guesses> locate_batch(std::span<const float> vectors, const LocateOptions& options = {}) const;
  void locate_batch(ItemSource& queries, const LocateOptions& options, const std::function<void(Guesses)>& take) const;

  ConceptMap map(std::span<const std::string> concepts, const MapOptions& options = {}) const;

 private:
  friend class Store;
  struct State;
  explicit Geo(std::shared_ptr<const State> state);

  std::shared_ptr<const State> state_;
};

}  // namespace whyvec
