#include "whyvec/geo.h"

#include <format>
#include <ranges>
#include <utility>

#include "compute/earth.h"
#include "engine/validation.h"
#include "geo/engine/geo_state.h"
#include "geo/query/locate.h"
#include "geo/query/map.h"
#include "geo/query/search.h"
#include "whyvec/limits.h"

namespace whyvec {

struct Gallery::State {
  std::uint64_t model;  // Its fingerprint.
  concepts::geo::Gallery gallery;
};

Geo::Geo(std::shared_ptr<const State> state) : state_(std::move(state)) {}

const GeoModel& Geo::model() const { return state_->snapshot->subspace().model(); }

PlaceConcepts Geo::at(const Area& area, std::size_t k) const { return std::move(at_batch({&area, 1}, k)[0]); }

std::vector<PlaceConcepts> Geo::at_batch(std::span<const Area> areas, std::size_t k) const {
  return query::concepts_at(*state_->snapshot, areas, k, state_->job);
}

bool Geo::knows(const Area& area) const { return query::knows(state_->snapshot->subspace(), area); }

SearchResult Geo::search(const Area& area, const SearchOptions& options) const {
  engine::check_dictionary(state_->snapshot->manifest, options.dictionary);
  return std::move(query::search_like(*state_->snapshot, {&area, 1}, options, compute::Job())[0]);
}

std::vector<SearchResult> Geo::search_batch(std::span<const Area> areas, const SearchOptions& options) const {
  engine::check_dictionary(state_->snapshot->manifest, options.dictionary);
  return query::search_like(*state_->snapshot, areas, options, state_->job.reporting_to(options.progress));
}

Gallery Geo::gallery(std::span<const Location> places, const Progress& progress) const {
  if (places.empty() || places.size() > kMaxPlaces)
    throw Error(ErrorCode::kInvalidInput,
                std::format("a gallery has 1 to {} places, not {}", kMaxPlaces, places.size()));
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (const std::string flaw = compute::flaw_in(places[i]); !flaw.empty())
      engine::reject([&] { return std::format("place {}", i); }, flaw);
  }
  const index::GeoSpace& geo = *state_->snapshot->geo();
  Gallery result;
  // NOLINTNEXTLINE(modernize-make-shared): a gallery cannot be moved into place.
  result.state_.reset(new Gallery::State{
      geo.fingerprint(), {geo.subspace(), concepts::geo::spots_of(places, kAll), state_->job.reporting_to(progress)}});
  return result;
}

Guesses Geo::locate(std::span<const float> vector, const LocateOptions& options) const {
  engine::check_query(state_->snapshot->manifest, vector, [] { return "the query"; });
  return std::move(locate_batch(vector, options)[0]);
}

Guesses Geo::locate_id(std::string_view id, const LocateOptions& options) const {
  return locate(state_->snapshot->vector(state_->snapshot->require(id)), options);
}

std::vector<Guesses> Geo::locate_batch(std::span<const float> vectors, const LocateOptions& options) const {
  const index::Snapshot& snapshot = *state_->snapshot;
  const compute::MatrixView rows = engine::check_queries(snapshot.manifest, vectors);
  const Gallery::State* given = options.gallery.state_.get();
  if (given != nullptr && given->model != snapshot.geo()->fingerprint())
    throw Error(ErrorCode::kConflict, "the gallery belongs to another geographic model: make it again");
  return query::locate(snapshot.subspace(),
                       given != nullptr ? given->gallery : query::own_places(snapshot, state_->job), given == nullptr,
                       rows, options, rows.rows > 1 ? state_->job : compute::Job());
}

void Geo::locate_batch(ItemSource& queries, const LocateOptions& options,
                       const std::function<void(Guesses)>& take) const {
  constexpr std::size_t kAtOnce = 512;
  std::vector<std::string> ids;
  std::vector<float> vectors;
  const auto answer = [&] {
    for (auto&& [guesses, id] : std::views::zip(locate_batch(vectors, options), ids)) {
      guesses.query_id = std::move(id);
      take(std::move(guesses));
    }
    ids.clear();
    vectors.clear();
  };
  for (Item item; queries.next(item);) {
    engine::check_query(state_->snapshot->manifest, item.vector, [&] { return queries.place(); });
    ids.push_back(item.id);
    vectors.append_range(item.vector);
    if (ids.size() == kAtOnce) answer();
  }
  answer();
}

ConceptMap Geo::map(std::span<const std::string> concepts, const MapOptions& options) const {
  return query::map_concepts(state_->snapshot->subspace(), concepts, options,
                             state_->job.reporting_to(options.progress));
}

}  // namespace whyvec
