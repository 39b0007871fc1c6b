#include "indexing/neighbours.h"

#include <algorithm>
#include <ranges>

#include "query/gpu/gpu_search.h"
#include "query/sameness.h"
#include "query/search/planner.h"

namespace whyvec::indexing {
namespace {

using index::Row;

constexpr std::size_t kNearestCells = 64;  // They hold more rows than a search for neighbours reads.

class NeighbourSearch {
 public:
  NeighbourSearch(const index::Snapshot& snapshot, std::span<const Row> rows, const compute::Job& job)
      : snapshot_(snapshot),
        rows_(rows),
        job_(job),
        wanted_(snapshot.manifest.pairs_per_item),
        everything_(snapshot, query::Filter{}),
        sameness_(snapshot, snapshot.manifest.distinct),
        chosen_(rows.size() * wanted_, index::kNoRow),
        settled_(rows.size()),
        open_(std::from_range, std::views::iota(0U, static_cast<std::uint32_t>(rows.size()))) {}

  // Duplicates use up candidates, so each round asks for more for the rows that still lack neighbours.
  std::vector<Row> run() && {
    constexpr std::size_t kMostCandidates = 1000;
    // A build's rows may not fit on the GPU, so FAISS streams them. The CPU finishes the rows with many duplicates.
    const bool builds = snapshot_.segments.size() == 1 && rows_.size() == snapshot_.rows();
    std::size_t k = wanted_ + 3;
    if (job_.gpu() != nullptr && builds) ask_faiss(2 * k);
    for (; k <= kMostCandidates; k *= 5) {
      std::erase_if(open_, [&](std::uint32_t i) { return settled_[i] != 0; });
      const query::Request request{.k = k, .recall = 0.8, .most_rows = 8000};
      job_.gpu() != nullptr && !builds ? ask_gpu(request) : ask_cpu(request);
    }
    return std::move(chosen_);
  }

 private:
  // Returns whether the row now has enough neighbours.
  template <class Candidates>
  bool choose(std::size_t i, const Candidates& candidates) {
    const auto own = std::span(chosen_).subspan(i * wanted_, wanted_);
    std::ranges::fill(own, index::kNoRow);
    std::size_t count = 0;
    for (const Row near : candidates) {
      if (count == wanted_ || near == index::kNoRow) break;
      const auto same = [&](Row other) { return sameness_.same(near, other); };
      if (!same(rows_[i]) && std::ranges::none_of(own.first(count), same)) own[count++] = near;
    }
    return count == wanted_;
  }

  void take(std::size_t i, const std::vector<query::Scored>& found, std::size_t k) {
    settled_[i] = choose(i, found | std::views::transform(&query::Scored::row)) || found.size() < k ? 1 : 0;
  }

  // Ranking cells is half of a search's cost, and is much cheaper in batches. Not for dot, which ranks differently.
  std::vector<std::uint32_t> nearest_cells(std::span<const std::uint32_t> piece) const {
    const index::Cells& cells = *snapshot_.cells;
    if (cells.size() < 16 * kNearestCells || snapshot_.manifest.metric == Metric::kDot) return {};
    compute::Matrix points(piece.size(), cells.geometry().width());
    for (std::size_t j = 0; j < piece.size(); ++j)
      cells.geometry().place_item(snapshot_.vector(rows_[piece[j]]), points[j]);
    std::vector<std::uint32_t> nearest(piece.size() * kNearestCells);
    cells.nearest().rank(points.view(), kNearestCells, nearest);
    return nearest;
  }

  void ask_cpu(const query::Request& request) {
    const auto find = [&](std::size_t first, std::size_t end) {
      const auto piece = std::span(open_).subspan(first, end - first);
      const std::vector<std::uint32_t> cells = nearest_cells(piece);
      query::Request own = request;
      for (std::size_t j = 0; j < piece.size(); ++j) {
        if (!cells.empty()) own.cells = std::span(cells).subspan(j * kNearestCells, kNearestCells);
        Plan plan;
        take(piece[j], query::nearest(everything_, snapshot_.vector(rows_[piece[j]]), own, plan), request.k);
      }
    };
    if (!open_.empty()) job_.parallel_for(open_.size(), 2 * compute::ByteMatrix::kTile, find, "finding neighbours");
  }

  void ask_gpu(const query::Request& request) {
    for (std::size_t done = 0; done < open_.size(); done += query::kGpuBatch) {
      std::vector<query::GpuQuery> queries(std::min(query::kGpuBatch, open_.size() - done));
      for (std::size_t j = 0; j < queries.size(); ++j)
        queries[j] = {snapshot_.vector(rows_[open_[done + j]]), &everything_};
      query::nearest_on_gpu(query::pointers_to(queries), request, job_);
      job_.parallel_for(queries.size(), 64, [&](std::size_t first, std::size_t end) {
        for (std::size_t j = first; j < end; ++j) take(open_[done + j], queries[j].rows, request.k);
      });
      job_.report("finding neighbours", done + queries.size(), open_.size());
    }
  }

  void ask_faiss(std::size_t k) {
    const std::vector<Row> found = query::own_neighbours_with_faiss(snapshot_, k, job_);
    job_.parallel_for(rows_.size(), 256, [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) settled_[i] = choose(i, std::span(found).subspan(i * k, k)) ? 1 : 0;
    });
  }

  const index::Snapshot& snapshot_;
  std::span<const Row> rows_;
  const compute::Job& job_;
  std::size_t wanted_;
  query::Selection everything_;
  query::Sameness sameness_;
  std::vector<Row> chosen_;
  std::vector<std::uint8_t> settled_;  // For each row, whether its search is finished.
  std::vector<std::uint32_t> open_;    // The positions of the unfinished rows.
};

}  // namespace

std::vector<Row> neighbours(const index::Snapshot& snapshot, std::span<const Row> rows, const compute::Job& job) {
  if (rows.empty() || snapshot.manifest.pairs_per_item == 0) return {};
  return NeighbourSearch(snapshot, rows, job).run();
}

}  // namespace whyvec::indexing
