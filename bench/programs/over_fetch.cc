// FAISS alone on the GPU, fetching more rows than k so that a filter can be applied afterwards.

#include <faiss/IndexFlat.h>
#include <faiss/IndexScalarQuantizer.h>

#include <algorithm>
#include <cmath>
#include <format>
#include <fstream>
#include <print>

#include "bench/programs/matrix_file.h"
#include "bench/programs/tasks.h"
#include "compute/gpu/gpu_index.h"
#include "compute/kmeans.h"

namespace whyvec::bench {
namespace {

using faiss::idx_t;

// Writes a line to `out` for each setting: its seconds, k and probes. Its rows go to the file NAME.K.PROBES.
void try_settings(const Setup& setup, const std::string& name, compute::MatrixView queries, const faiss::Index& index,
                  std::size_t probes, std::ofstream& out) {
  faiss::SearchParametersIVF parameters;
  parameters.nprobe = probes;
  // Above 1,024, FAISS's scan of 8-bit codes needs more shared memory than a block has, and aborts.
  for (const std::size_t k : {16, 128, 512, probes > 0 ? 1024 : 2048}) {
    std::vector<float> scores(queries.rows * k);
    std::vector<idx_t> rows(scores.size());
    // Within its scratch, FAISS allocates nothing on the clock.
    const std::size_t piece = compute::GpuIndex::queries_at_once(*setup.job.gpu(), queries.columns, k, probes);
    double best = INFINITY;
    for (int pass = 0; pass < 2; ++pass) {
      const auto start = Clock::now();
      for (std::size_t first = 0; first < queries.rows; first += piece) {
        index.search(static_cast<idx_t>(std::min(piece, queries.rows - first)), queries[first].data(),
                     static_cast<idx_t>(k), &scores[first * k], &rows[first * k], probes > 0 ? &parameters : nullptr);
      }
      best = std::min(best, seconds_since(start));
    }
    std::print(out, "{} {} {}\n", best, k, probes);
    dump(setup.folder / std::format("{}.{}.{}", name, k, probes), std::vector<std::int32_t>(rows.begin(), rows.end()));
  }
}

}  // namespace

// A line is a query's number. The vectors are base.npy, beside the store.
void over_fetch(const Setup& setup) {
  const compute::Matrix base = read_matrix(setup.store_path.parent_path() / "base.npy");
  const std::size_t cells = setup.store->info().cells;
  const std::size_t sample = std::min(base.rows(), 64 * cells);
  compute::Matrix drawn(sample, base.columns());
  for (std::size_t i = 0; i < sample; ++i) std::ranges::copy(base[i * (base.rows() / sample)], drawn[i].begin());
  const compute::Matrix centroids = compute::kmeans(drawn.view(), cells, setup.job);

  compute::Gpu& gpu = *setup.job.gpu();
  gpu.with_faiss([&] {
    faiss::IndexFlatL2 empty(static_cast<idx_t>(base.columns()));
    const auto flat = gpu.copy_index(empty, true);
    empty.add(static_cast<idx_t>(cells), centroids.view().data);
    faiss::IndexIVFScalarQuantizer trained(&empty, base.columns(), cells, faiss::ScalarQuantizer::QT_8bit);
    trained.train(static_cast<idx_t>(sample), drawn.view().data);
    const auto inverted = gpu.copy_index(trained, false);
    for (faiss::Index* index : {flat.get(), inverted.get()})
      index->add(static_cast<idx_t>(base.rows()), base.view().data);

    for_each_case(setup, [&](const std::string& name, const std::vector<Fields>& lines) {
      compute::Matrix queries(lines.size(), base.columns());
      for (std::size_t i = 0; i < lines.size(); ++i)
        std::ranges::copy(setup.queries[std::stoul(lines[i][0])], queries[i].begin());
      auto out = answers(setup, name);
      try_settings(setup, name, queries.view(), *flat, 0, out);
      for (std::size_t probes = 8; probes <= std::min<std::size_t>(cells, 128); probes *= 4)
        try_settings(setup, name, queries.view(), *inverted, probes, out);
    });
  });
}

}  // namespace whyvec::bench
