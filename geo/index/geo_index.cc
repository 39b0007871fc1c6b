#include "geo/index/geo_index.h"

#include <memory>
#include <utility>

#include "compute/earth.h"
#include "compute/random.h"
#include "index/segments.h"

namespace whyvec::index {
namespace {

using concepts::geo::Subspace;

constexpr std::string_view kGeoCodes = "geo-codes";

Address geo_address(Address address) {
  address.prefix = "geo-index-";
  return address;
}

// Calls visit(sequence number, point) in order of sequence number.
template <class Visit>
void scan_points(const Rows& rows, const compute::RowSource& points, const Visit& visit) {
  for (const Row row : rows.by_sequence().all()) visit(rows.sequence(row), points[row]);
}

std::shared_ptr<const Codes> geo_codes(const Subspace& subspace, const Rows& rows, const compute::RowSource& points,
                                       const Address& address) {
  compute::SparseVector code;
  const auto scan = [&](const Codes::Visit& visit) {
    scan_points(rows, points, [&](storage::SequenceNumber sequence, std::span<const float> point) {
      subspace.encode(point, code);
      visit(sequence, code.view());
    });
  };
  return std::make_shared<Codes>(Codes::build(scan, subspace.axes(), rows, address, kGeoCodes));
}

}  // namespace

compute::Matrix likely_queries(const Snapshot& snapshot, std::size_t count, std::uint64_t seed) {
  std::vector<Location> own;
  snapshot.for_each_located([&](Row /*row*/, Location location) { own.push_back(location); });
  const GeoModel& model = snapshot.subspace().model();
  compute::Random random(seed);
  std::vector<Location> places(std::min(count, 100 + snapshot.rows() / 10));
  for (std::size_t i = 0; i < places.size(); ++i) {
    if (i % 2 == 0 && !own.empty()) {
      places[i] = own[random.below(own.size())];
    } else {
      const compute::Region around({model.coverage[random.below(model.coverage.size())], model.reach});
      places[i] = around.sample(8)[random.below(8)];
    }
  }
  return snapshot.subspace().project_places(places);
}

void add_geo_segment(Snapshot& snapshot, const storage::View& view, const Address& address, const compute::Job& job) {
  const Subspace& subspace = snapshot.geo()->subspace();
  Segment& segment = snapshot.segments.back();
  const Rows& rows = *segment.rows;
  IndexWriter scratch(address, "points");  // Never finished: it only keeps the points out of private memory.
  const std::span<float> values = scratch.add<float>("points", rows.size() * subspace.axes());
  const auto project = [&](std::size_t first, std::size_t end) {
    std::ranges::copy(subspace.project_items(rows.vectors().copy(first, end).view()).values(),
                      &values[first * subspace.axes()]);
  };
  job.parallel_for(rows.size(), 256, project, "projecting items");
  const compute::MatrixView points{values.data(), rows.size(), subspace.axes()};
  segment.geo_codes = geo_codes(subspace, rows, points, address);

  const VectorScan scan = [&](const auto& visit) {
    scan_points(rows, points, [&](storage::SequenceNumber sequence, std::span<const float> point) {
      visit(sequence, {reinterpret_cast<const char*>(point.data()), point.size_bytes()});
    });
  };
  const Address apart = geo_address(address);
  if (snapshot.segments.size() == 1) {
    snapshot.geo_cells = std::make_shared<Cells>(
        Cells::build_along(likely_queries(snapshot, 4000, 0).view(), scan, rows.size(), apart, job), Metric::kDot);
    snapshot.geo_stop_rule = {};
  }
  const Cells& cells = *snapshot.geo_cells;
  Segment part{segment.record, segment.first_row,
               std::make_shared<Rows>(Rows::build({view, segment.record.range, scan}, cells, apart, job), cells)};
  part.codes = codes_of(snapshot, view, part, apart);
  part.geo_codes = geo_codes(subspace, *part.rows, part.rows->vectors(), apart);
  part.originals = segment.rows;
  segment.geo_segment = std::make_shared<Segment>(std::move(part));
}

void load_geo_segment(Snapshot& snapshot, const Address& address) {
  const Address apart = geo_address(address);
  if (snapshot.segments.size() == 1)
    snapshot.geo_cells = std::make_shared<Cells>(IndexFile(apart, "cells"), Metric::kDot);
  Segment& segment = snapshot.segments.back();
  segment.geo_codes = std::make_shared<Codes>(IndexFile(address, kGeoCodes));
  Segment part{segment.record, segment.first_row,
               std::make_shared<Rows>(IndexFile(apart, "rows"), *snapshot.geo_cells)};
  part.codes = load_codes(snapshot, apart);
  part.geo_codes = std::make_shared<Codes>(IndexFile(apart, kGeoCodes));
  part.originals = segment.rows;
  segment.geo_segment = std::make_shared<Segment>(std::move(part));
}

VectorIndex assemble_geo_index(const Snapshot& snapshot) {
  VectorIndex index{snapshot.geo_cells, snapshot.geo_stop_rule};
  for (const Segment& segment : snapshot.segments) index.segments.push_back(*segment.geo_segment);
  return index;
}

const VectorIndex& geo_index_of(const Snapshot& snapshot) {
  return snapshot.geo_index.get([&] { return std::make_shared<VectorIndex>(assemble_geo_index(snapshot)); });
}

}  // namespace whyvec::index
