#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "compute/fork.h"
#include "geo/index/geo_space.h"
#include "index/lazy.h"
#include "index/spaces/space_catalog.h"
#include "index/spaces/strongest_rows.h"
#include "index/vector_index.h"
#include "storage/folder.h"
#include "storage/records.h"

namespace whyvec::index {

// Caches statistics of concepts that are expensive to compute. They hold for one snapshot, so a copy starts empty.
class Memo {
 public:
  Memo() = default;
  Memo(const Memo& /*other*/) {}
  Memo& operator=(const Memo& other);

  using Key = std::tuple<std::uint64_t, compute::ConceptNumber, double>;  // A space, a concept and a statistic.
  float get(Key key, const std::function<float()>& compute) const;

 private:
  mutable compute::ForkSafeMutex mutex_;
  mutable std::map<Key, float> values_;
};

// One state of a store: the index of its embeddings, its concept spaces and its manifest. It never changes once it has
// been shared, and copies share their parts. Code that needs only the index or the spaces takes only that part.
struct Snapshot : VectorIndex {
  storage::Generation generation;
  storage::Manifest manifest;
  SpaceCatalog spaces;
  std::shared_ptr<const storage::Background> background;
  Memo memo;
  Lazy<StrongestRows> strongest;
  bool is_salvage = false;  // As in Address.
  bool is_shard = false;    // Other stores hold other items, and perhaps other fields.

  // The parts of the geographic index that are in no segment. geo_index.h puts it together.
  std::shared_ptr<const Cells> geo_cells;
  StopRule geo_stop_rule;
  Lazy<VectorIndex> geo_index;
  Lazy<concepts::geo::Gallery> own_places;

  const concepts::Space& sae(ErrorCode code = ErrorCode::kInvalidArgument) const { return spaces.sae(code).concepts(); }

  // Null if the store has no geographic model. subspace() then throws `code`, and says what to do.
  std::shared_ptr<const GeoSpace> geo() const { return spaces.get<GeoSpace>(); }
  const concepts::geo::Subspace& subspace(ErrorCode code = ErrorCode::kInvalidArgument) const;

  // The ids of the few items with the largest activations of a dictionary concept.
  std::vector<std::string> examples_of(compute::ConceptNumber k) const;

  std::vector<OwnConcept> own_concepts() const;
  void set_own_concepts(std::vector<OwnConcept> list);
  std::vector<GivenSpace> given_spaces() const;
  void set_given_spaces(std::vector<GivenSpace> list);

  // Shares the other snapshot's cells, and what was built with them: the stop rules and the geographic space.
  void share_cells(const Snapshot& other);

  // Shares the other snapshot's background and non-geographic spaces, whose changes Manifest::names_version counts.
  void share_concepts(const Snapshot& other);

  storage::SequenceNumber end_sequence() const { return segments.empty() ? 0 : segments.back().record.range.end; }

  // Whether the first segment had to be built in memory, because its files could not be used.
  bool is_indexed_in_memory() const { return !segments.empty() && segments[0].record.file == 0; }

  std::vector<std::string> fields() const;          // Those of its rows, and the declared ones.
  std::string kinds(std::string_view field) const;  // One character for each Kind that the field holds.
  bool holds(std::string_view field, std::string_view trait) const;

  using VectorIndex::is_live;
  bool is_live(const Segment& segment, PairNumber pair) const;
};

}  // namespace whyvec::index
