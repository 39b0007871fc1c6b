// Batched searches on the job's GPU. The host always rescores in float32, so scores are identical to the CPU's.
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
  compute::Floats vector;
  const Selection* selection = nullptr;  // All selections in a batch must be of the same index.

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

// Answers each query with FAISS where possible, and otherwise with scan_on_gpu().
void nearest_on_gpu(std::span<GpuQuery* const> queries, const Request& request, const compute::Job& job);

// Runs the planner's route with ScanKernel.
void scan_on_gpu(std::span<GpuQuery* const> queries, const Request& request, const compute::Job& job);

// Compares unfiltered queries with every row in float16. Returns the queries whose results may be wrong.
std::vector<GpuQuery*> search_with_faiss(std::span<GpuQuery* const> queries, std::size_t k, const compute::Job& job);

// Returns the approximate `k` nearest rows of every row, itself included, as [rows, k] padded with kNoRow. The index
// must have one segment. Streams the rows through FAISS.
std::vector<index::Row> own_neighbours_with_faiss(const index::VectorIndex& index, std::size_t k,
                                                  const compute::Job& job);

}  // namespace whyvec::query
