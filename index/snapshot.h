#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compute/fork.h"
#include "concepts/importance.h"
#include "concepts/space.h"
#include "index/bits.h"
#include "index/cells.h"
#include "index/codes.h"
#include "index/geo_space.h"
#include "index/given_index.h"
#include "index/lazy.h"
#include "index/own_space.h"
#include "index/pairs.h"
#include "index/rows.h"
#include "index/stop_rule.h"
#include "storage/folder.h"
#include "storage/records.h"

namespace whyvec::index {

// The index of a range of serials. Its parts never change; later removals only mark them.
struct Segment {
  storage::SegmentRecord record;
  Row first_row = 0;  // The snapshot's number for this segment's row 0.
  std::shared_ptr<const Rows> rows;
  std::vector<std::shared_ptr<const Codes>> codes;  // For each space.
  std::shared_ptr<const Pairs> pairs;
  std::shared_ptr<const Bits> dead_rows;   // Or none.
  std::shared_ptr<const Bits> dead_pairs;  // Or none. A pair with a dead end is dead without being marked.
  std::size_t dead = 0;

  // Under a geographic model. twins.h explains them.
  std::shared_ptr<const Codes> geo_codes;
  std::shared_ptr<const Segment> twin;
  std::shared_ptr<const Rows> originals;  // Of a twin only.

  bool is_live(Row row) const { return !dead_rows || !dead_rows->test(row); }
};

// Figures that are dear to compute and hold for one snapshot. A copy starts empty.
class Memo {
 public:
  Memo() = default;
  Memo(const Memo& /*other*/) {}
  Memo& operator=(const Memo& other);

  using Key = std::pair<std::uint32_t, double>;
  float get(Key key, const std::function<float()>& compute) const;

 private:
  mutable compute::ForkSafeMutex mutex_;
  mutable std::map<Key, float> values_;
};

// One state of a store: all that a query reads. It never changes once it is shared, and copies share their parts.
struct Snapshot {
  storage::Generation generation;
  storage::Settings settings;
  std::vector<std::shared_ptr<const concepts::Space>> spaces;  // None until the store has a dictionary.
  std::shared_ptr<const OwnSpace> own;                         // Or none.
  std::vector<std::shared_ptr<const GivenIndex>> given;
  std::shared_ptr<const storage::Background> background;
  std::shared_ptr<const Cells> cells;  // All segments share them.
  StopRule stop_rule;
  std::vector<Segment> segments;  // Oldest first. Their ranges adjoin.
  Memo memo;
  bool is_shard = false;  // Other stores hold other items, and perhaps other fields.

  std::shared_ptr<const GeoSpace> geo;  // Or none. It comes with the cells, as do the next two.
  std::shared_ptr<const Cells> twin_cells;
  StopRule twin_stop_rule;
  Lazy<Snapshot> twins;
  Lazy<concepts::geo::Gallery> own_places;

  bool is_of_twins() const { return segments[0].originals != nullptr; }

  // Takes the cells, and all that comes with them.
  void share_cells(const Snapshot& other);

  // The default space. Throws `code`, and says what to do, if there is none yet.
  const concepts::Space& sae(ErrorCode code = ErrorCode::kInvalidArgument) const;

  // Throws `code`, and says what to do, if there is no geographic model.
  const concepts::geo::Subspace& subspace(ErrorCode code = ErrorCode::kInvalidArgument) const;

  // Wherever a space is a number, it is a position among `spaces`, or one of these.
  static constexpr std::size_t kFirstGiven = 128;  // Plus a position among `given`.
  static constexpr std::size_t kGeoSpace = 254;
  static constexpr std::size_t kOwnSpace = 255;
  const concepts::Space& space(std::size_t number) const {
    if (number == kGeoSpace) return subspace().space();
    if (number < kFirstGiven) return *spaces[number];
    return number == kOwnSpace ? own->space() : given[number - kFirstGiven]->space();
  }
  const Codes& codes(std::size_t number, const Segment& segment) const {
    if (number < kFirstGiven) return *segment.codes[number];
    if (number == kGeoSpace) return *segment.geo_codes;
    const Rows& originals = segment.originals ? *segment.originals : *segment.rows;
    return number == kOwnSpace ? own->codes(segment.rows, originals)
                               : given[number - kFirstGiven]->codes(segment.rows, originals);
  }

  std::vector<OwnConcept> own_concepts() const { return own ? own->list() : std::vector<OwnConcept>(); }
  void set_own_concepts(std::vector<OwnConcept> list);
  std::vector<GivenSpace> given_spaces() const;
  void set_given_spaces(std::vector<GivenSpace> list);

  // Takes all that Settings::names_version counts.
  void share_concepts(const Snapshot& other);

  storage::Serial end_serial() const { return segments.empty() ? 0 : segments.back().record.range.end; }
  std::size_t rows() const { return segments.empty() ? 0 : segments.back().first_row + segments.back().rows->size(); }
  std::size_t items() const;
  std::vector<std::string> fields() const;  // Those of its rows, and the declared ones.

  // Whether the first segment had to be made in memory, because its files could not be used.
  bool is_indexed_in_memory() const { return !segments.empty() && segments[0].record.file == 0; }

  // The Kinds of a field's values, as characters.
  std::string kinds(std::string_view field) const;
  bool holds(std::string_view field, std::string_view trait) const;

  const Segment& segment_of(Row row) const {
    const Segment* segment = segments.data();
    while (row - segment->first_row >= segment->rows->size()) ++segment;
    return *segment;
  }

  bool is_live(Row row) const;
  bool is_live(const Segment& segment, PairNumber pair) const;
  std::span<const float> vector(Row row) const;
  concepts::Encoded encoded(Row row) const;  // In the default space.
  std::string_view record(Row row) const;
  std::string_view id(Row row) const;
  Metadata meta(Row row) const;
  storage::Serial serial(Row row) const;

  // Only live rows are found.
  std::optional<Row> find(std::string_view id) const;
  std::optional<Row> find(storage::Serial serial) const;
  Row require(std::string_view id) const;

  // Calls visit(row, location) for the live rows that have one.
  template <class Visit>
  void for_each_located(const Visit& visit) const {
    for (const Segment& segment : segments) {
      const auto locations = segment.rows->places().by_row().all();
      for (Row row = 0; row < locations.size(); ++row) {
        if (!std::isnan(locations[row].lat) && segment.is_live(row)) visit(segment.first_row + row, locations[row]);
      }
    }
  }

  // Calls visit(row, activation) for the live rows that have a concept, by rising row.
  template <class Visit>
  void for_each_member(std::size_t space, compute::ConceptNumber k, const Visit& visit) const {
    for (const Segment& segment : segments) {
      codes(space, segment).postings(k).for_each(*segment.rows, [&](Row row, float activation) {
        if (segment.is_live(row)) visit(segment.first_row + row, activation);
      });
    }
  }
};

// Throws kNotFound.
[[noreturn]] void reject_id(std::string_view id);

}  // namespace whyvec::index
