#pragma once

#include <cassert>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "concepts/importance.h"
#include "index/cells.h"
#include "index/segment.h"
#include "index/stop_rule.h"

namespace whyvec::index {

// An inverted file over a store's items: k-means cells, and segments whose rows are sorted by cell. It is all that a
// scan reads. A store has one over the embeddings and, with a geographic model, one over the items' geographic points.
//
// Rows are numbered through all segments, and include dead ones. Copies share the cells and the segments' parts.
struct VectorIndex {
  std::shared_ptr<const Cells> cells;
  StopRule stop_rule;
  std::vector<Segment> segments;  // Oldest first. Each range starts where the one before it ends.

  Metric metric() const { return cells->geometry().metric(); }
  std::size_t dimensions() const { return cells->geometry().centre().size(); }
  std::size_t rows() const { return segments.empty() ? 0 : segments.back().first_row + segments.back().rows->size(); }
  std::size_t items() const;  // The live rows.

  const Segment& segment_of(Row row) const {
    assert(row < rows());
    const Segment* segment = segments.data();
    while (row - segment->first_row >= segment->rows->size()) ++segment;
    return *segment;
  }

  bool is_live(Row row) const;
  compute::Floats vector(Row row) const;
  void prefetch_vector(Row row) const {
    const Segment& segment = segment_of(row);
    segment.rows->prefetch_vector(row - segment.first_row);
  }
  compute::SparseView code(Row row) const {  // In the dictionary's space. Empty if there is no dictionary.
    const Segment& segment = segment_of(row);
    return segment.codes ? segment.codes->code(row - segment.first_row) : compute::SparseView();
  }
  compute::ExplanationCode explanation(const Pairs& pairs, PairNumber pair) const {
    const auto [a, b] = pairs.ends()[pair];
    return pairs.explanation(pair, code(a).numbers, code(b).numbers);
  }
  concepts::Encoded encoded(Row row) const;  // The vector and the code.
  std::string_view record(Row row) const;
  std::string_view id(Row row) const;
  Metadata meta(Row row) const;
  storage::SequenceNumber sequence(Row row) const;

  // These find only live rows. require() throws kNotFound.
  std::optional<Row> find(std::string_view id) const;
  std::optional<Row> find(storage::SequenceNumber sequence) const;
  Row require(std::string_view id) const;

  // Calls visit(row, location) for each live row that has a location.
  template <class Visit>
  void for_each_located(const Visit& visit) const {
    for (const Segment& segment : segments) {
      const auto locations = segment.rows->places().by_row().all();
      for (Row row = 0; row < locations.size(); ++row) {
        if (!std::isnan(locations[row].lat) && segment.is_live(row)) visit(segment.first_row + row, locations[row]);
      }
    }
  }
};

[[noreturn]] void reject_id(std::string_view id);

}  // namespace whyvec::index
