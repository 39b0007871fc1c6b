#include <algorithm>
#include <cassert>
#include <cmath>
#include <optional>
#include <ranges>

#include "compute/dense.h"
#include "compute/gpu/gpu_index.h"
#include "query/gpu/gpu_search.h"
#include "query/search/placed_query.h"

namespace whyvec::query {
namespace {

using compute::GpuIndex;
using compute::Matrix;
using index::Row;
using index::VectorIndex;

// Scales the index's points to about unit length for FAISS, so that float16 represents them well.
class Points {
 public:
  explicit Points(const VectorIndex& index)
      : index_(index),
        geometry_(index.cells->geometry()),
        by_product_(geometry_.metric() == Metric::kDot),
        scale_(index.cells->variance() > 0 ? 1 / std::sqrt(index.cells->variance()) : 1) {}

  std::size_t width() const { return geometry_.width(); }
  GpuIndex::Options flat() const { return {.width = width(), .by_product = by_product_, .half_precision = true}; }

  Matrix centroids() const {
    Matrix centroids = index_.cells->all_centroids();
    compute::scale(centroids.values(), scale_);
    return centroids;
  }

  GpuIndex to_gpu(const GpuIndex::Options& options, Row first, std::size_t count, const compute::Job& job) const {
    const auto write = [&](std::size_t i, std::span<float> point) {
      geometry_.place_item(index_.vector(first + static_cast<Row>(i)), point);
      compute::scale(point, scale_);
    };
    return {options, count, write, job};
  }

  PlacedQuery place(std::span<const float> query, std::span<float> point) const {
    const PlacedQuery placed(index_, query, point);
    compute::combine(scale_, point, by_product_ ? scale_ : 0, geometry_.rotated_centre(), point);
    return placed;
  }

  float closeness_of(const GpuIndex::Near& near, const PlacedQuery& query) const {
    return near.score / scale_ / scale_ + (by_product_ ? 0 : query.squared_length() / 2);
  }

 private:
  const VectorIndex& index_;
  const index::Geometry& geometry_;
  bool by_product_;
  float scale_;
};

// How many candidates to request from a segment, so that slightly more than k of them are live.
std::size_t candidates_for(std::size_t k, const index::Segment& segment) {
  const std::size_t live = std::max<std::size_t>(1, segment.rows->size() - segment.dead);
  return std::min({(k + k / 8 + 12) * (live + 2 * segment.dead) / live, segment.rows->size(), GpuIndex::kMostK});
}

using Candidates = std::vector<std::vector<std::vector<GpuIndex::Near>>>;  // By segment and query.

// Rescores the candidates, which also measures the float16 error. Returns false if that error could hide a better row.
bool choose(const Points& points, const PlacedQuery& placed, const Candidates& candidates, std::size_t i, std::size_t k,
            GpuQuery& query) {
  const VectorIndex& index = query.selection->index();
  const ExactScore exact(index.metric(), query.vector);
  BestRows best(k, {&index});
  Plan plan{Plan::Strategy::kFlatIndex, index.rows(), 0, 0, index.rows()};
  float left_out = compute::kNoScore;
  float error = 0;
  for (std::size_t s = 0; s < candidates.size(); ++s) {
    const index::Segment& segment = index.segments[s];
    const auto& found = candidates[s][i];
    if (found.size() < candidates_for(k, segment)) return false;
    if (found.size() < segment.rows->size()) left_out = std::max(left_out, points.closeness_of(found.back(), placed));
    for (const GpuIndex::Near& near : found) segment.rows->prefetch_vector(near.row);
    for (const GpuIndex::Near& near : found) {
      if (!segment.is_live(near.row)) continue;
      const float score = exact(segment.rows->vector(near.row));
      error = std::max(error, std::abs(placed.closeness_of(score) - points.closeness_of(near, placed)));
      best.offer({score, segment.first_row + near.row});
      ++plan.rows_rescored;
    }
  }
  if (left_out != compute::kNoScore && (!best.full() || left_out + 2 * error >= placed.closeness_of(best.last().score)))
    return false;
  query.rows = std::move(best).sorted();
  follow_with(query.plan, plan);
  return true;
}

}  // namespace

std::vector<GpuQuery*> search_with_faiss(std::span<GpuQuery* const> queries, std::size_t k, const compute::Job& job) {
  if (queries.empty()) return {};
  const VectorIndex& index = queries[0]->selection->index();
  const Points points(index);
  Matrix asked(queries.size(), points.width());
  std::vector<std::optional<PlacedQuery>> placed(queries.size());
  job.parallel_for(queries.size(), 64, [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) placed[i].emplace(points.place(queries[i]->vector, asked[i]));
  });
  Candidates candidates;
  for (const index::Segment& segment : index.segments) {
    const auto make = [&] { return points.to_gpu(points.flat(), segment.first_row, segment.rows->size(), job); };
    const auto& on_gpu = segment.rows->resident().get<GpuIndex>(*job.gpu(), segment.rows.get(), make);
    candidates.push_back(on_gpu.search(asked.view(), candidates_for(k, segment)));
  }
  std::vector<GpuQuery*> doubtful(queries.begin(), queries.end());
  job.parallel_for(queries.size(), 16, [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      if (const auto& own = placed[i]; own && choose(points, *own, candidates, i, k, *queries[i]))
        doubtful[i] = nullptr;
    }
  });
  std::erase(doubtful, nullptr);
  return doubtful;
}

std::vector<Row> own_neighbours_with_faiss(const VectorIndex& index, std::size_t k, const compute::Job& job) {
  assert(index.segments.size() == 1);
  constexpr std::size_t kPiece = 65'536;
  const Points points(index);
  const Matrix centroids = points.centroids();
  GpuIndex::Options options = points.flat();
  options.centroids = centroids.view();
  options.probes = 24;
  const std::size_t rows = index.rows();
  const std::size_t shard = std::max<std::size_t>(1024, job.gpu()->free_bytes() / 2 / GpuIndex::bytes_a_row(options));

  std::vector<GpuIndex::Near> best(rows * k, {compute::kNoScore, index::kNoRow});
  Matrix asked(std::min(rows, kPiece), points.width());
  for (std::size_t base = 0; base < rows; base += shard) {
    const GpuIndex on_gpu = points.to_gpu(options, static_cast<Row>(base), std::min(shard, rows - base), job);
    for (std::size_t done = 0; done < rows; done += kPiece) {
      const std::size_t count = std::min(kPiece, rows - done);
      job.parallel_for(count, 256, [&](std::size_t first, std::size_t end) {
        for (std::size_t i = first; i < end; ++i) points.place(index.vector(static_cast<Row>(done + i)), asked[i]);
      });
      auto found = on_gpu.search(asked.view().slice(0, count), k);
      job.parallel_for(count, 256, [&](std::size_t first, std::size_t end) {
        for (std::size_t i = first; i < end; ++i) {
          const auto kept = std::span(best).subspan((done + i) * k, k);
          for (GpuIndex::Near& near : found[i]) near.row += static_cast<Row>(base);
          found[i].append_range(kept);
          std::ranges::partial_sort_copy(found[i], kept, std::greater{}, &GpuIndex::Near::score,
                                         &GpuIndex::Near::score);
        }
      });
      job.report("finding neighbours", base / shard * rows + done + count, compute::ceil_div(rows, shard) * rows);
    }
  }
  return {std::from_range, best | std::views::transform(&GpuIndex::Near::row)};
}

}  // namespace whyvec::query
