#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "compute/place_tree.h"
#include "compute/sparse.h"
#include "concepts/space.h"
#include "geo/concepts/network.h"
#include "whyvec/geo_model.h"

namespace whyvec::concepts::geo {

inline constexpr std::string_view kSpace = "geo";

// These throw kInvalidInput unless the shapes agree and every value is finite.
void check(const LocationEncoder& encoder);
void check(const Network& projection, std::size_t inputs, std::size_t outputs);

// Runs a location encoder, which must outlive it.
class Embedder {
 public:
  explicit Embedder(const LocationEncoder& encoder) : encoder_(encoder), table_(encoder.places) {}

  Matrix operator()(std::span<const Location> locations) const;

 private:
  const LocationEncoder& encoder_;
  compute::PlaceTree table_;
};

// Runs a geographic model. Immutable, and safe to share between threads.
class Subspace {
 public:
  // Throws as check() does.
  explicit Subspace(GeoModel model);
  Subspace(const Subspace&) = delete;
  Subspace& operator=(const Subspace&) = delete;
  ~Subspace() = default;

  const GeoModel& model() const { return model_; }
  const Space& space() const { return space_; }
  std::size_t axes() const { return model_.names.size(); }
  std::size_t dimensions() const { return model_.projection[0].layers[0].inputs(); }

  Matrix embed(std::span<const Location> locations) const { return embedder_(locations); }

  // These three return unit-length points of the subspace.
  Matrix project_items(MatrixView vectors) const;
  Matrix project_embeddings(MatrixView embeddings) const;
  Matrix project_places(std::span<const Location> locations) const;

  // Writes the axes on which an item's point is over one standard deviation above the mean, in that unit.
  void encode(std::span<const float> point, compute::SparseVector& code) const;

  // The z-score of each location embedding on every axis, relative to the model's places.
  Matrix activations_of(MatrixView embeddings) const;

  // The largest terms of the dot product of two points.
  std::vector<Reason> reasons(std::span<const float> a, std::span<const float> b, std::size_t count) const;

  bool knows(Location location, double reach) const { return coverage_.has_within(location, reach); }

 private:
  GeoModel model_;
  Space space_;
  Embedder embedder_;
  compute::PlaceTree coverage_;
};

}  // namespace whyvec::concepts::geo
