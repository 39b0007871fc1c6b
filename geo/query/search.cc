#include "geo/query/search.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <ranges>

#include "compute/dense.h"
#include "compute/earth.h"
#include "compute/misuse.h"
#include "geo/index/geo_index.h"
#include "query/names.h"
#include "query/search/search.h"

namespace whyvec::query {
namespace {

using compute::Matrix;
using concepts::geo::Subspace;
using index::Snapshot;

constexpr std::size_t kPiece = 256;

void check(std::span<const Area> areas) {
  for (std::size_t i = 0; i < areas.size(); ++i) {
    const std::string flaw = compute::flaw_in(areas[i]);
    if (!flaw.empty())
      throw Error(ErrorCode::kInvalidArgument, areas.size() == 1 ? flaw : std::format("place {}: {}", i, flaw));
  }
}

// A region's embedding is the mean over its sample points that the model covers, or over all if it covers none.
Matrix embed(const Subspace& subspace, std::span<const Area> areas) {
  Matrix embeddings = subspace.embed(std::views::transform(areas, &Area::centre) | std::ranges::to<std::vector>());
  for (std::size_t i = 0; i < areas.size(); ++i) {
    if (!areas[i].box && areas[i].radius == 0) continue;
    const std::vector<Location> all = compute::Region(areas[i]).sample(kPiece);
    std::vector<Location> known = all;
    std::erase_if(known, [&](Location place) { return !subspace.knows(place, subspace.model().reach); });
    std::ranges::copy(concepts::geo::Moments(subspace.embed(known.empty() ? all : known).view()).mean,
                      embeddings[i].begin());
  }
  return embeddings;
}

void steer(const Snapshot& snapshot, const SearchOptions& options, Matrix& points) {
  require(options.change.empty(), "words cannot change a place: use `boost`");
  if (options.boost.empty() && options.without.empty()) return;
  const Subspace& subspace = snapshot.subspace();
  for (const std::string& name : options.without) {
    for (const auto& axis : find_axes(subspace, name)) {
      for (std::size_t i = 0; i < points.rows(); ++i) points[i][axis.k] = 0;
    }
  }
  for (const auto& [name, weight] : options.boost) {
    for (const auto& axis : find_axes(subspace, name)) {
      const float unit = mean_activation(snapshot, *snapshot.geo(), axis.k) * subspace.model().item_deviation[axis.k];
      for (std::size_t i = 0; i < points.rows(); ++i) points[i][axis.k] += weight * unit;
    }
  }
  for (const float factor : concepts::geo::normalise(points)) {
    if (factor == 0)
      throw Error(ErrorCode::kInvalidArgument,
                  "steering leaves no query: use finite boosts, and remove fewer concepts");
  }
}

}  // namespace

std::vector<concepts::Space::Member> find_axes(const Subspace& subspace, std::string_view name) {
  const bool prefixed = name.starts_with("geo:") && !subspace.space().has_name(name);
  return subspace.space().find(name.substr(prefixed ? 4 : 0), ErrorCode::kInvalidArgument);
}

bool knows(const Subspace& subspace, const Area& area) {
  check({&area, 1});
  return std::ranges::any_of(compute::Region(area).sample(kPiece),
                             [&](Location place) { return subspace.knows(place, subspace.model().reach); });
}

std::vector<PlaceConcepts> concepts_at(const Snapshot& snapshot, std::span<const Area> areas, std::size_t k,
                                       const compute::Job& job) {
  const Subspace& subspace = snapshot.subspace();
  const std::vector<std::string>& names = subspace.model().names;
  check(areas);
  std::vector<PlaceConcepts> results(areas.size());
  job.parallel_for(areas.size(), kPiece, [&](std::size_t first, std::size_t end) {
    const Matrix embeddings = embed(subspace, areas.subspan(first, end - first));
    Matrix activations = subspace.activations_of(embeddings.view());
    std::vector<std::uint32_t> strongest;
    for (std::size_t i = 0; i < activations.rows(); ++i) {
      PlaceConcepts& result = results[first + i];
      result = {areas[first + i], knows(subspace, areas[first + i]), {}, {embeddings[i].begin(), embeddings[i].end()}};
      for (std::size_t axis = 0; axis < names.size(); ++axis)
        if (names[axis].empty()) activations[i][axis] = compute::kNoScore;
      compute::select_largest(activations[i], k, compute::kNoScore, 0, strongest);
      for (const std::uint32_t axis : strongest) result.concepts.push_back({axis, names[axis], activations[i][axis]});
    }
  });
  return results;
}

std::vector<SearchResult> search_like(const Snapshot& snapshot, std::span<const Area> areas,
                                      const SearchOptions& options, const compute::Job& job) {
  const Subspace& subspace = snapshot.subspace();
  check(areas);
  Matrix points(areas.size(), subspace.axes());
  job.parallel_for(areas.size(), kPiece, [&](std::size_t first, std::size_t end) {
    const Matrix embeddings = embed(subspace, areas.subspan(first, end - first));
    std::ranges::copy(subspace.project_embeddings(embeddings.view()).values(), points[first].begin());
  });
  steer(snapshot, options, points);

  // The geographic index is calibrated for single places that the model knows. Any other query scans all its cells.
  const bool usual =
      options.boost.empty() && options.without.empty() && std::ranges::all_of(areas, [&](const Area& area) {
        return !area.box && area.radius <= subspace.model().reach &&
               subspace.knows(area.centre, subspace.model().reach);
      });
  SearchOptions plain = options;  // Steering and reasons are in the geographic space, which Search does not know.
  plain.boost.clear();
  plain.without.clear();
  plain.reasons = 0;
  if (!usual && plain.recall > 0) plain.recall = std::max(plain.recall, 0.995);
  const index::VectorIndex& places = index::geo_index_of(snapshot);
  Search search(snapshot, places, plain);
  search.prepare_for(areas.size(), job);
  std::vector<SearchResult> results = search.run(points.view(), {}, 0, job);
  job.parallel_for(options.reasons == 0 ? 0 : areas.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
    for (Hit& hit : results[i].hits)
      hit.reasons = subspace.reasons(
          points[i], places.vector(places.require(compute::PassageId{hit.id, hit.passage}.text())), options.reasons);
  });
  return results;
}

}  // namespace whyvec::query
