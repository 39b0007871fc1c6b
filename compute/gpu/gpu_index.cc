#include "compute/gpu/gpu_index.h"

#include <faiss/IndexFlat.h>
#include <faiss/IndexScalarQuantizer.h>
#include <faiss/impl/FaissException.h>

#include <algorithm>
#include <cmath>
#include <format>

#include "whyvec/error.h"

namespace whyvec::compute {
namespace {

using faiss::idx_t;

void call_faiss(Gpu& gpu, const std::function<void()>& work) {
  try {
    gpu.with_faiss(work);
  } catch (const faiss::FaissException& error) {
    throw Error(ErrorCode::kDevice, std::format("FAISS failed on the GPU ({}), which has {} MB free: {:.300}",
                                                gpu.name(), gpu.free_bytes() / 1'000'000, error.what()));
  }
}

std::unique_ptr<faiss::Index> empty_index(Gpu& gpu, const GpuIndex::Options& options) {
  const auto metric = options.by_product ? faiss::METRIC_INNER_PRODUCT : faiss::METRIC_L2;
  faiss::IndexFlat flat(static_cast<idx_t>(options.width), metric);
  if (options.centroids.rows == 0) return gpu.copy_index(flat, options.half_precision);
  flat.add(static_cast<idx_t>(options.centroids.rows), options.centroids.data);
  // Float16 quantisation needs no training.
  faiss::IndexIVFScalarQuantizer cells(&flat, options.width, options.centroids.rows, faiss::ScalarQuantizer::QT_fp16,
                                       metric, false);
  cells.is_trained = true;
  return gpu.copy_index(cells, false);
}

}  // namespace

std::size_t GpuIndex::bytes_a_row(const Options& options) {
  // A growing array takes twice its size while it is reallocated.
  return 2 * (options.width * (options.half_precision ? 2 : 4) + sizeof(idx_t));
}

std::size_t GpuIndex::queries_at_once(Gpu& gpu, std::size_t width, std::size_t k, std::size_t probes) {
  return 1 + gpu.workspace_bytes() / ((probes + 1) * (4 * width + 12 * k));
}

GpuIndex::GpuIndex(const Options& options, std::size_t rows, const WritePoint& write_point, const Job& job)
    : gpu_(job.gpu()->shared_from_this()), probes_(std::min({options.probes, options.centroids.rows, kMostK})) {
  const auto release = [gpu = gpu_](faiss::Index* index) {
    try {
      gpu->with_faiss([&] { delete index; });
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): on a GPU that has failed, FAISS would abort.
    }
  };
  std::unique_ptr<faiss::Index> made;
  call_faiss(*gpu_, [&] { made = empty_index(*gpu_, options); });
  index_ = {made.release(), release};
  if (rows * bytes_a_row(options) > gpu_->free_bytes()) fail_for_memory(*gpu_, rows * bytes_a_row(options));

  constexpr std::size_t kPieceValues = std::size_t{1} << 25U;
  Matrix piece(std::min(rows, kPieceValues / options.width), options.width);
  for (std::size_t done = 0; done < rows; done += piece.rows()) {
    const std::size_t count = std::min(piece.rows(), rows - done);
    job.parallel_for(count, 256, [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) write_point(done + i, piece[i]);
    });
    call_faiss(*gpu_, [&] { index_->add(static_cast<idx_t>(count), piece.view().data); });
  }
}

std::vector<std::vector<GpuIndex::Near>> GpuIndex::search(MatrixView queries, std::size_t k) const {
  std::vector<std::vector<Near>> found(queries.rows);
  k = std::min(k, static_cast<std::size_t>(index_->ntotal));
  if (k == 0 || queries.rows == 0) return found;
  std::vector<float> scores(queries.rows * k);
  std::vector<idx_t> rows(scores.size());
  faiss::SearchParametersIVF parameters;
  parameters.nprobe = probes_;
  const std::size_t piece = queries_at_once(*gpu_, queries.columns, k, probes_);
  for (std::size_t first = 0; first < queries.rows; first += piece) {
    call_faiss(*gpu_, [&] {
      index_->search(static_cast<idx_t>(std::min(piece, queries.rows - first)), queries[first].data(),
                     static_cast<idx_t>(k), &scores[first * k], &rows[first * k], probes_ > 0 ? &parameters : nullptr);
    });
  }
  const float factor = index_->metric_type == faiss::METRIC_L2 ? -0.5F : 1;
  for (std::size_t q = 0; q < queries.rows; ++q) {
    found[q].reserve(k);
    for (std::size_t i = q * k; i < (q + 1) * k; ++i) {
      if (rows[i] >= 0 && std::isfinite(scores[i]))
        found[q].push_back({factor * scores[i], static_cast<std::uint32_t>(rows[i])});
    }
  }
  return found;
}

}  // namespace whyvec::compute
