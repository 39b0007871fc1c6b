#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>

#include "compute/dense.h"
#include "compute/gpu/gpu.h"
#include "query/gpu/gpu_search.h"
#include "query/gpu/scan_kernel.h"
#include "query/search/placed_query.h"

namespace whyvec::query {
namespace {

using compute::GpuArray;
using index::VectorIndex;

const float* lengths_on(compute::Gpu& gpu, const index::Rows& rows) {
  static const char kKey = 0;
  const auto measure = [&] {
    std::vector<float> lengths(rows.size());
    for (index::Row row = 0; row < rows.size(); ++row)
      lengths[row] = std::sqrt(compute::dot(rows.vector(row), rows.vector(row)));
    return GpuArray<float>(gpu, lengths);
  };
  return rows.resident().get<GpuArray<float>>(gpu, &kKey, measure).data();
}

// The compiled programs of a batch's distinct filters, concatenated.
struct Programs {
  struct Place {
    std::uint64_t first_step = 0;
    std::uint64_t first_word = 0;
    std::uint32_t cells = 0;
  };

  Programs(std::span<GpuQuery* const> queries, const compute::Job& job) {
    for (const GpuQuery* query : queries) places[query->selection];
    std::vector<std::pair<const Selection* const, Place>*> distinct;
    distinct.reserve(places.size());
    for (auto& entry : places) distinct.push_back(&entry);
    std::vector<FilterProgram> each(distinct.size());
    job.parallel_for(each.size(), 16, [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i)
        distinct[i]->second.cells = distinct[i]->first->compile(*job.gpu(), each[i]);
    });
    for (std::size_t i = 0; i < each.size(); ++i) {
      distinct[i]->second.first_step = all.steps.size();
      distinct[i]->second.first_word = all.words.size();
      all.steps.append_range(each[i].steps);
      all.words.append_range(each[i].words);
    }
  }

  std::map<const Selection*, Place> places;
  FilterProgram all;
};

class GpuScan {
 public:
  GpuScan(const VectorIndex& index, const Request& request, const compute::Job& job)
      : index_(index), request_(request), job_(job), gpu_(*job.gpu()), exact_(is_exact(index, request)) {
    std::vector<ScanKernel::Segment> segments;
    for (const index::Segment& segment : index.segments) {
      const auto [cell_blocks, block_starts, quantised] = segment.rows->on(gpu_);
      const auto* dead = segment.dead_rows ? dead_.emplace_back(gpu_, segment.dead_rows->words()).data() : nullptr;
      segments.push_back({segment.first_row, cell_blocks, block_starts, quantised, dead,
                          exact_ ? lengths_on(gpu_, *segment.rows) : nullptr});
      if (exact_) vectors_.push_back(segment.rows->vectors_on(gpu_));
    }
    segments_ = {gpu_, segments};
    const auto [centroids, squared_lengths] = index.cells->on(gpu_);
    kernel_ = {.metric = index.metric(),
               .dimensions = static_cast<std::uint32_t>(index.dimensions()),
               .width = static_cast<std::uint32_t>(index.cells->geometry().width()),
               .cells = static_cast<std::uint32_t>(index.cells->size()),
               .radius = index.cells->radius(),
               .centroids = centroids,
               .squared_lengths = squared_lengths,
               .segments = segments_.data(),
               .segment_count = static_cast<std::uint32_t>(segments.size()),
               .rows = static_cast<std::uint32_t>(index.rows()),
               .k = static_cast<std::uint32_t>(exact_ ? request.k : index::StopRule::watched(request.k)),
               .most_rows = request.most_rows};
  }

  // A query with many near ties can overflow its candidate buffer, and is then rerun with a larger one.
  void run(std::vector<GpuQuery*> queries) {
    for (std::size_t room = 4 * kernel_.k + 1024; !queries.empty(); room *= 8) {
      kernel_.room = static_cast<std::uint32_t>(std::min(room, 2 * index_.rows() + 128));
      const std::size_t query_bytes = sizeof(Scored) * (kernel_.k + 2 * std::size_t{kernel_.room}) +
                                      sizeof(float) * (2 * std::size_t{kernel_.cells} + (exact_ ? index_.rows() : 0)) +
                                      5 * std::size_t{kernel_.width} + 4096;
      const std::size_t piece = 1 + gpu_.workspace_bytes() / query_bytes;
      std::vector<GpuQuery*> overflowed;
      for (std::size_t first = 0; first < queries.size(); first += piece)
        run_piece(std::span(queries).subspan(first, std::min(piece, queries.size() - first)), overflowed);
      queries = std::move(overflowed);
    }
  }

 private:
  GpuArray<float> products_of(std::span<GpuQuery* const> queries) const {
    if (!exact_) return {};
    const std::size_t d = kernel_.dimensions;
    compute::Matrix gathered = compute::gather(queries.size(), [&](std::size_t i) { return queries[i]->vector; });
    const GpuArray<float> vectors(gpu_, gathered.values());
    const GpuArray<float> products(gpu_, queries.size() * kernel_.rows);
    for (std::size_t s = 0; s < vectors_.size(); ++s) {
      const index::Segment& segment = index_.segments[s];
      gpu_.multiply({vectors.data(), queries.size(), d}, {vectors_[s], segment.rows->size(), d},
                    products.data() + segment.first_row, kernel_.rows, compute::Gpu::Precision::kFull);
    }
    return products;
  }

  void run_piece(std::span<GpuQuery* const> queries, std::vector<GpuQuery*>& overflowed) {
    const std::size_t count = queries.size();
    const Programs programs(queries, job_);
    std::vector<std::optional<PlacedQuery>> placed(count);
    std::vector<ScanKernel::Query> asked(count);
    std::vector<std::int8_t> bytes(count * kernel_.width);
    job_.parallel_for(count, 64, [&](std::size_t first, std::size_t end) {
      std::vector<float> point(kernel_.width);
      for (std::size_t i = first; i < end; ++i) {
        const auto vector = queries[i]->vector;
        const Selection& selection = *queries[i]->selection;
        const float squared_length = placed[i].emplace(index_, vector, point).squared_length();
        const compute::Sq4Query quantised(point);
        std::ranges::copy(quantised.bytes(), &bytes[i * point.size()]);
        const Route route = route_for(selection, request_, Device::kCuda);
        const Programs::Place& place = programs.places.at(&selection);
        asked[i] = {.strategy = route.strategy,
                    .filtered = selection.filtered(),
                    .stop = route.stop,
                    .terms = {squared_length, quantised.step(), static_cast<float>(point.size()), route.margin},
                    .centring = quantised.centring(),
                    .length = std::sqrt(compute::dot(vector, vector)),
                    .cells = place.cells,
                    .most_matches = static_cast<std::uint32_t>(selection.most()),
                    .first_step = place.first_step,
                    .first_word = place.first_word};
      }
    });

    const auto [outcomes, found] = launch(asked, bytes, programs.all, products_of(queries));
    job_.parallel_for(count, 16, [&](std::size_t first, std::size_t end) {
      std::vector<Scored> candidates;
      for (std::size_t i = first; i < end; ++i) {
        const ScanKernel::Outcome& outcome = outcomes[i];
        if (outcome.overflowed != 0) continue;
        candidates.assign_range(std::span(found).subspan(outcome.first_found, outcome.found));
        Plan plan{asked[i].strategy, queries[i]->selection->most()};
        if (exact_) {
          for (Scored& row : candidates) row.score = std::numeric_limits<float>::infinity();
        } else {
          plan = {plan.strategy, plan.most_matches, asked[i].cells, outcome.cells_visited, outcome.rows_scanned};
        }
        queries[i]->rows = placed[i].value().rescore(candidates, request_.k, plan);  // NOLINT(*-optional-access)
        if (exact_) plan.rows_rescored = outcome.rows_scanned;
        follow_with(queries[i]->plan, plan);
      }
    });
    for (std::size_t i = 0; i < count; ++i) {
      if (outcomes[i].overflowed != 0) overflowed.push_back(queries[i]);
    }
  }

  std::pair<std::vector<ScanKernel::Outcome>, std::vector<Scored>> launch(std::span<const ScanKernel::Query> asked,
                                                                          std::span<const std::int8_t> bytes,
                                                                          const FilterProgram& program,
                                                                          const GpuArray<float>& products) {
    const std::size_t count = asked.size();
    const GpuArray<ScanKernel::Query> gpu_queries(gpu_, asked);
    const GpuArray<std::int8_t> gpu_bytes(gpu_, bytes);
    const GpuArray<FilterStep> steps(gpu_, program.steps);
    const GpuArray<std::uint64_t> words(gpu_, program.words);
    const GpuArray<float> keys(gpu_, 2 * count * kernel_.cells);
    const GpuArray<std::uint16_t> waiting(gpu_, count * index::kBlockRows);
    const GpuArray<Scored> surest(gpu_, count * kernel_.k);
    const GpuArray<Scored> candidates(gpu_, count * kernel_.room);
    const GpuArray<Scored> found(gpu_, count * kernel_.room);
    const GpuArray<ScanKernel::Outcome> outcomes(gpu_, count);
    const auto found_count = GpuArray<std::uint32_t>::zeros(gpu_, 1);
    ScanKernel kernel = kernel_;
    kernel.queries = gpu_queries.data();
    kernel.bytes = gpu_bytes.data();
    kernel.products = products.data();
    kernel.steps = steps.data();
    kernel.words = words.data();
    kernel.keys = keys.data();
    kernel.visited_keys = keys.data() + count * kernel_.cells;
    kernel.waiting = waiting.data();
    kernel.surest = surest.data();
    kernel.candidates = candidates.data();
    kernel.outcomes = outcomes.data();
    kernel.found = found.data();
    kernel.found_count = found_count.data();
    gpu_.launch(kernel, count);
    return {outcomes.download(count), found.download(found_count.download(1)[0])};
  }

  const VectorIndex& index_;
  const Request& request_;
  const compute::Job& job_;
  compute::Gpu& gpu_;
  bool exact_;
  std::vector<GpuArray<std::uint64_t>> dead_;
  std::vector<const float*> vectors_;  // Of each segment, for exact searches.
  GpuArray<ScanKernel::Segment> segments_;
  ScanKernel kernel_{};
};

}  // namespace

void scan_on_gpu(std::span<GpuQuery* const> queries, const Request& request, const compute::Job& job) {
  if (queries.empty()) return;
  GpuScan(queries[0]->selection->index(), request, job).run({queries.begin(), queries.end()});
}

}  // namespace whyvec::query
