#include "geo/query/locate.h"

#include <cmath>

#include "query/search/search.h"

namespace whyvec::query {

using concepts::geo::Gallery;

const Gallery& own_places(const index::Snapshot& snapshot, const compute::Job& job) {
  return snapshot.own_places.get([&] {
    std::vector<Location> places;
    snapshot.for_each_located([&](index::Row /*row*/, Location location) {
      if (concepts::geo::is_real(location)) places.push_back(location);
    });
    if (places.empty()) throw Error(ErrorCode::kInvalidArgument, "no item has a location: give a gallery of places");
    return snapshot.geo()->gallery_of(concepts::geo::spots_of(places, concepts::geo::kMostOwnPlaces), job);
  });
}

std::vector<Guesses> locate(const concepts::geo::Subspace& subspace, const Gallery& gallery, bool is_own,
                            compute::MatrixView vectors, const LocateOptions& options, const compute::Job& job) {
  const GeoModel& model = subspace.model();
  const double within = options.within.value_or(model.within);
  check_k(options.k);
  if (!std::isfinite(within) || within < 0) throw Error(ErrorCode::kInvalidArgument, "a radius is 0 km or more");
  compute::Matrix points(vectors.rows, subspace.axes());
  job.parallel_for(vectors.rows, 128, [&](std::size_t first, std::size_t end) {
    std::ranges::copy(subspace.project_items(vectors.slice(first, end)).values(), points[first].begin());
  });
  const auto found =
      gallery.locate(points.view(), {options.k, model.scale, is_own ? model.trust : 1, within, options.exact}, job);
  std::vector<Guesses> results(vectors.rows, {.within = within});
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const auto& [row, score, probability] : found[i]) {
      results[i].places.push_back({gallery.spots().places[row], probability, score,
                                   subspace.reasons(points[i], gallery.points()[row], options.reasons),
                                   subspace.knows(gallery.spots().places[row], model.reach)});
    }
  }
  return results;
}

}  // namespace whyvec::query
