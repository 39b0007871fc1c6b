#include "compute/gpu/gpu.h"

#include <algorithm>
#include <chrono>
#include <format>
#include <mutex>

#include "compute/floats.h"
#include "whyvec/error.h"

namespace whyvec::compute {

void Gpu::timed(std::string_view name, const std::function<void()>& work) {
  if (!observer_) return work();
  wait();
  const auto start = std::chrono::steady_clock::now();
  work();
  wait();
  observer_(name, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
}

void Gpu::multiply(MatrixView a, MatrixView b, float* out, std::size_t stride, Precision precision) {
  if (a.rows > 0 && b.rows > 0) timed("product", [&] { run_product(a, b, out, stride, precision); });
}

void Gpu::sort(const Sorting& sorting) {
  timed("sort", [&] { run_sort(sorting); });
}

std::size_t Gpu::workspace_bytes() { return std::min(free_bytes() / 4, std::size_t{1} << 30U); }

void fail_for_memory(Gpu& gpu, std::size_t bytes) {
  throw Error(ErrorCode::kDevice,
              std::format("the GPU ({}) has too little memory: {:.1f} MB more are needed, and {:.1f} MB are free. "
                          "Free some, or use `device=cpu`",
                          gpu.name(), static_cast<double>(bytes) / 1e6, static_cast<double>(gpu.free_bytes()) / 1e6));
}

const void* Resident::find(Gpu& gpu, const void* key, const std::function<std::shared_ptr<const void>()>& make) const {
  {
    const std::shared_lock lock(mutex_);
    if (const auto known = kept_.find(key); known != kept_.end()) return known->second.get();
  }
  const std::scoped_lock lock(mutex_);
  if (const auto known = kept_.find(key); known != kept_.end()) return known->second.get();
  std::shared_ptr<const void> made = make();
  gpu.wait();  // Other threads have their own streams, which do not wait for this one.
  return (kept_[key] = std::move(made)).get();
}

GpuArray<float> upload_rows(Gpu& gpu, const RowSource& rows) {
  const GpuArray<float> array(gpu, rows.rows * rows.columns);
  const std::size_t piece = 1 + (1U << 22U) / rows.columns;
  for (std::size_t first = 0; first < rows.rows; first += piece) {
    Matrix some = rows.copy(first, std::min(first + piece, rows.rows));
    gpu.upload(array.data() + first * rows.columns, some.values().data(), some.values().size_bytes());
  }
  return array;
}

}  // namespace whyvec::compute
