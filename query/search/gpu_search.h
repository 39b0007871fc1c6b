// Batches of searches on the job's GPU. Scores are always taken again in float32 on the host, so they are the CPU's.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "compute/job.h"
#include "query/filter/selection.h"
#include "query/search/planner.h"
#include "whyvec/results.h"

namespace whyvec::query {

struct GpuQuery {
  std::span<const float> vector;
  const Selection* selection = nullptr;  // All of a batch are of one index.

  std::vector<Scored> rows;  // The answer, as nearest() gives it.
  Plan plan;
};

// Enough queries to keep a GPU busy.
inline constexpr std::size_t kGpuBatch = 8192;

inline std::vector<GpuQuery*> pointers_to(std::span<GpuQuery> queries) {
  std::vector<GpuQuery*> pointers(queries.size());
  for (std::size_t i = 0; i < queries.size(); ++i) pointers[i] = &queries[i];
  return pointers;
}

// Answers each query: through FAISS where that serves, and else through scan_on_gpu().
void nearest_on_gpu(std::span<GpuQuery* const> queries, const Request& request, const compute::Job& job);

// Follows the planner, with whyvec's own kernel.
void scan_on_gpu(std::span<GpuQuery* const> queries, const Request& request, const compute::Job& job);

// Compares queries that have no filter with every row, in float16. Returns those whose answers it cannot vouch for.
std::vector<GpuQuery*> search_with_faiss(std::span<GpuQuery* const> queries, std::size_t k, const compute::Job& job);

// For each row of an index with one segment, about its `k` nearest, itself included. Streams the rows through FAISS.
// The result is [rows, k], padded with kNoRow.
std::vector<index::Row> own_neighbours_with_faiss(const index::VectorIndex& index, std::size_t k,
                                                  const compute::Job& job);

}  // namespace whyvec::query
