// The interface to a GPU. compute/cuda/runtime.cc implements it with CUDA, and the tests with an emulator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <shared_mutex>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "compute/matrix.h"

namespace faiss {
struct Index;
}

namespace whyvec::compute {

// Safe to share between threads. Calls may be asynchronous, but each thread's work runs in the order of its calls.
// Failures throw kDevice.
class Gpu : public std::enable_shared_from_this<Gpu> {
 public:
  enum class Precision : std::uint8_t { kFull, kTensorCores };

  virtual ~Gpu() = default;

  virtual std::string name() const = 0;
  virtual std::size_t free_bytes() = 0;

  // Aligned to 256 bytes, and not cleared.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  virtual void clear(void* memory, std::size_t bytes) = 0;

  // The host buffer can be reused as soon as these return.
  virtual void upload(void* to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, const void* from, std::size_t bytes) = 0;

  // Blocks until this thread's work has finished.
  virtual void wait() = 0;

  // engine/kernels.h lists the kernels.
  template <class Kernel>
  void launch(const Kernel& kernel, std::size_t items) {
    static_assert(std::is_trivially_copyable_v<Kernel>);
    if (items > 0) timed(Kernel::kName, [&] { run_kernel(Kernel::kName, &kernel, items); });
  }

  // out[i * stride + j] = a[i] . b[j], all on the GPU.
  void multiply(MatrixView a, MatrixView b, float* out, std::size_t stride, Precision precision);

  // A stable sort of keys below `limit`. Writes the keys to `sorted`, and their `values` to `sorted_values`.
  struct Sorting {
    const std::uint32_t* keys;
    const std::uint32_t* values;
    std::uint32_t* sorted;
    std::uint32_t* sorted_values;
    std::size_t count;
    std::uint32_t limit;
  };
  void sort(const Sorting& sorting);

  // FAISS's GPU indexes are not thread-safe even for reads, so they must be created, used and freed within `work`.
  virtual void with_faiss(const std::function<void()>& work) = 0;
  virtual std::unique_ptr<faiss::Index> copy_index(const faiss::Index& index, bool half_precision) = 0;

  // The GPU memory that one call may use for temporary arrays.
  std::size_t workspace_bytes();

  // For benchmarks: waits for each kernel, and reports its time. Set it only while no work is running.
  using Observer = std::function<void(std::string_view kernel, double seconds)>;
  void observe(Observer observer) { observer_ = std::move(observer); }

 protected:
  virtual void run_kernel(std::string_view name, const void* kernel, std::size_t items) = 0;
  virtual void run_product(MatrixView a, MatrixView b, float* out, std::size_t stride, Precision precision) = 0;
  virtual void run_sort(const Sorting& sorting) = 0;

 private:
  void timed(std::string_view name, const std::function<void()>& work);

  Observer observer_;
};

[[noreturn]] void fail_for_memory(Gpu& gpu, std::size_t bytes);

// An array on the GPU. Copies share it.
template <class T>
class GpuArray {
 public:
  GpuArray() = default;

  GpuArray(Gpu& gpu, std::size_t size) : gpu_(&gpu), size_(size) {
    if (size == 0) return;
    const auto release = [owner = gpu.shared_from_this()](T* memory) { owner->release(memory); };
    memory_ = {static_cast<T*>(gpu.allocate(size * sizeof(T))), release};
  }

  GpuArray(Gpu& gpu, std::span<const T> values) : GpuArray(gpu, values.size()) { upload(values); }

  static GpuArray zeros(Gpu& gpu, std::size_t size) {
    GpuArray array(gpu, size);
    if (size > 0) gpu.clear(array.data(), size * sizeof(T));
    return array;
  }

  T* data() const { return memory_.get(); }
  std::size_t size() const { return size_; }

  // These two copy to or from the start of the array.
  void upload(std::span<const T> values) const {
    if (!values.empty()) gpu_->upload(data(), values.data(), values.size_bytes());
  }
  void download(std::span<T> values) const {
    if (!values.empty()) gpu_->download(values.data(), data(), values.size_bytes());
  }

  std::vector<T> download(std::size_t count) const {
    std::vector<T> values(count);
    download(values);
    return values;
  }

 private:
  Gpu* gpu_ = nullptr;
  std::shared_ptr<T> memory_;
  std::size_t size_ = 0;
};

struct RowSource;
GpuArray<float> upload_rows(Gpu& gpu, const RowSource& rows);

// Caches an immutable object's data on the GPU: created on first use, and freed with the object. Thread-safe.
class Resident {
 public:
  // Returns the T cached under `key`, and calls `make` to create it the first time.
  template <class T, class Make>
  const T& get(Gpu& gpu, const void* key, const Make& make) const {
    return *static_cast<const T*>(find(gpu, key, [&] { return std::shared_ptr<const void>(new T(make())); }));
  }

  // Returns the GPU's copy of an array that the object owns. The first call gets the array from read().
  template <class T, class Read>
  const T* copy_of(Gpu& gpu, std::span<const T> values, const Read& read) const {
    if (values.empty()) return nullptr;
    return get<GpuArray<T>>(gpu, values.data(), [&] { return GpuArray<T>(gpu, read()); }).data();
  }

  template <class T>
  const T* copy_of(Gpu& gpu, std::span<const T> values) const {
    return copy_of(gpu, values, [&] { return values; });
  }

 private:
  const void* find(Gpu& gpu, const void* key, const std::function<std::shared_ptr<const void>()>& make) const;

  mutable std::shared_mutex mutex_;
  mutable std::map<const void*, std::shared_ptr<const void>> kept_;
};

}  // namespace whyvec::compute
