// Geographic concepts and queries. See docs/geo.md.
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

// Without `vocabulary` or `values`, the fit uses the store's named concepts, or else its most common ones.
struct GeoOptions {
  std::vector<Word> vocabulary;
  std::vector<std::string> values;  // Fields. Each common value is a concept: how its items differ from the rest.
  bool concepts = true;             // False leaves all axes unnamed and unconstrained, to measure the concepts' cost.

  // A model to start from. Its location encoder is kept, and its projection is the initial one if it suits the items.
  GeoModel start;

  std::string split_by;  // Items that share a value of this field are held out together.
  double held_out = 0.2;
  std::optional<std::size_t> steps;  // Training steps of 256 items. Default: chosen by the data's size.
  std::uint64_t seed = 0;
  Progress progress;
};

inline constexpr std::array<double, 5> kAccuracyDistances = {1, 25, 200, 750, 2500};

struct GeoReport {
  using Accuracy = std::array<double, kAccuracyDistances.size()>;  // The share of items located within each distance.

  struct Concept {
    std::uint32_t number = 0;
    std::string name;
    double cosine = 1;       // Between the concept's axis and its initial direction.
    double correlation = 1;  // Between the items' values on that axis and along that direction.
    bool nearest = true;     // The axis is nearer to that direction than to any other concept's.
    bool kept = true;        // False if the axis has drifted, in which case it is left unnamed.
  };

  std::size_t items = 0;     // Items that have a location.
  std::size_t held_out = 0;  // Items on which the figures below were measured.
  std::size_t axes = 0;
  std::string projection;  // "trained", "fine-tuned" or "as published".
  Accuracy model{};
  Accuracy nearest_neighbour{};
  Accuracy commonest_place{};
  double within = 0;
  double claimed = 0;  // The mean predicted probability of the top place.
  double found = 0;    // The share of items that actually lay within its radius.
  std::vector<Concept> concepts;
};

struct PlaceConcepts {
  Area area;
  bool known = false;                // False if the area is far from all training data: the rest is then a guess.
  std::vector<Activation> concepts;  // Named concepts, strongest first, in standard deviations over places.
  std::vector<float> embedding;      // From the location encoder.
};

// Candidate places for locate(), encoded once. Immutable, cheap to copy, and safe to share between threads.
class Gallery {
 private:
  friend class Geo;
  struct State;
  std::shared_ptr<const State> state_;
};

struct LocateOptions {
  std::size_t k = 5;
  std::size_t reasons = 0;
  std::optional<double> within;  // The radius in km that a place covers. Default: chosen by the model's accuracy.
  bool exact = false;            // Score every place.
  Gallery gallery;               // Default: the places of the store's items.
};

struct Guess {
  Location location;
  double probability = 0;  // The probability that the item lies within the radius.
  double score = 0;
  std::vector<Reason> reasons;
  bool known = true;  // As in PlaceConcepts.
};

struct Guesses {
  std::vector<Guess> places;  // The likeliest first.
  double within = 0;
  std::string query_id;  // Set for a stream of queries that have ids.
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

// Geographic queries on one state of a store. Cheap to copy, and safe to share between threads. Batches use the store's
// threads and device. The prefix "geo:" of a concept's name is optional.
class Geo {
 public:
  const GeoModel& model() const;

  PlaceConcepts at(const Area& area, std::size_t k = 10) const;
  std::vector<PlaceConcepts> at_batch(std::span<const Area> areas, std::size_t k = 10) const;

  // Returns whether there was training data near the area.
  bool knows(const Area& area) const;

  // Finds items that look like the place, wherever they are from. Reasons and steering use the space `geo`.
  SearchResult search(const Area& area, const SearchOptions& options = {}) const;
  std::vector<SearchResult> search_batch(std::span<const Area> areas, const SearchOptions& options = {}) const;

  // The gallery is valid for any state of the store until the next fit. A place that is listed twice counts twice.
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
