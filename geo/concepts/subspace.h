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

// A location encoder at work. That must outlive it.
class Embedder {
 public:
  explicit Embedder(const LocationEncoder& encoder) : encoder_(encoder), table_(encoder.places) {}

  Matrix operator()(std::span<const Location> locations) const;

 private:
  const LocationEncoder& encoder_;
  compute::PlaceTree table_;
};

// A geographic model at work. Immutable, and safe to share between threads.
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

  // Points of the subspace, at unit length.
  Matrix project_items(MatrixView vectors) const;
  Matrix project_embeddings(MatrixView embeddings) const;
  Matrix project_places(std::span<const Location> locations) const;

  // The concepts on which an item's point stands out, in standard deviations.
  void encode(std::span<const float> point, compute::SparseVector& code) const;

  // Likewise among places, but of any size and sign, for each axis.
  Matrix activations_of(MatrixView embeddings) const;

  // The largest terms of two points' product.
  std::vector<Reason> reasons(std::span<const float> a, std::span<const float> b, std::size_t count) const;

  bool knows(Location location, double reach) const { return coverage_.has_within(location, reach); }

 private:
  GeoModel model_;
  Space space_;
  Embedder embedder_;
  compute::PlaceTree coverage_;
};

}  // namespace whyvec::concepts::geo
