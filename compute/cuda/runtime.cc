#include "compute/cuda/runtime.h"

#include <cublas_v2.h>
#include <faiss/gpu/GpuCloner.h>
#include <faiss/gpu/StandardGpuResources.h>

#include <algorithm>
#include <array>
#include <bit>
#include <format>
#include <mutex>
#include <utility>

#include "whyvec/error.h"

namespace whyvec::compute {
namespace {

constexpr int kGpuNumber = 0;
constexpr std::size_t kGigabyte = std::size_t{1} << 30U;

[[noreturn]] void fail(const std::string& message) { throw Error(ErrorCode::kDevice, message); }

void check(cudaError_t status, std::string_view doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears the error, since FAISS aborts on a pending one.
  fail(std::format("CUDA failed while {}: {}", doing, cudaGetErrorString(status)));
}

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  cudaGetLastError();
  fail(std::format("cuBLAS failed with status {}: the GPU may have too little memory", static_cast<int>(status)));
}

// Makes our GPU the thread's current device for the lifetime of this object.
class GpuScope {
 public:
  GpuScope() {
    check(cudaGetDevice(&before_), "choosing the GPU");
    if (before_ != kGpuNumber) check(cudaSetDevice(kGpuNumber), "choosing the GPU");
  }
  GpuScope(const GpuScope&) = delete;
  GpuScope& operator=(const GpuScope&) = delete;
  ~GpuScope() {
    if (before_ != kGpuNumber) cudaSetDevice(before_);
  }

 private:
  int before_ = kGpuNumber;
};

void check_driver() {
  int version = 0;
  if (cudaDriverGetVersion(&version) != cudaSuccess || version == 0)
    fail("`device=cuda` needs an NVIDIA driver, and none is loaded: install one, or use `device=cpu`");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  cudaGetLastError();
  if (status == cudaErrorInsufficientDriver) {
    fail(std::format("the NVIDIA driver supports CUDA {}.{}, and whyvec needs {}: update it, or use `device=cpu`",
                     version / 1000, version % 1000 / 10, CUDART_VERSION / 1000));
  }
  if (status != cudaSuccess || count == 0) {
    fail(std::format("CUDA finds no GPU ({}): check nvidia-smi and CUDA_VISIBLE_DEVICES, or use `device=cpu`",
                     cudaGetErrorString(status)));
  }
}

// Each thread works on its own default stream.
class Cuda final : public Gpu {
 public:
  explicit Cuda(CudaKernels kernels) : kernels_(std::move(kernels)) {
    const GpuScope scope;
    cudaDeviceProp properties{};
    check(cudaGetDeviceProperties(&properties, kGpuNumber), "asking about the GPU");
    name_ = properties.name;
    cudaFuncAttributes attributes{};
    const cudaError_t status = cudaFuncGetAttributes(&attributes, kernels_.begin()->second);
    check(status, std::format("loading kernels on the {} (compute capability {}.{})", name_, properties.major,
                              properties.minor));

    // A pool of our own keeps freed memory for the next batch, without changing the process's default pool.
    cudaMemPoolProps pool{};
    pool.allocType = cudaMemAllocationTypePinned;
    pool.location.type = cudaMemLocationTypeDevice;
    pool.location.id = kGpuNumber;
    check(cudaMemPoolCreate(&pool_, &pool), "making a memory pool");
    std::uint64_t keep = ~std::uint64_t{0};
    check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &keep), "making a memory pool");
  }

  ~Cuda() override {
    try {
      with_faiss_lock([&] { faiss_.reset(); });
    } catch (const std::exception&) {  // FAISS would abort if the GPU has failed or the process is exiting.
      [[maybe_unused]] const auto* const abandoned = faiss_.release();
    }
    if (blas_ != nullptr) cublasDestroy(blas_);
    cudaMemPoolDestroy(pool_);
    cudaGetLastError();
  }

  std::string name() const override { return name_; }

  std::size_t free_bytes() override {
    std::uint64_t reserved = 0;
    std::uint64_t used = 0;
    check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrReservedMemCurrent, &reserved), "asking about memory");
    check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrUsedMemCurrent, &used), "asking about memory");
    return unreserved_bytes() + (reserved > used ? reserved - used : 0);
  }

  void* allocate(std::size_t bytes) override {
    const GpuScope scope;
    void* memory = nullptr;
    const cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, pool_, cudaStreamPerThread);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      fail_for_memory(*this, bytes);
    }
    check(status, "allocating");
    return memory;
  }

  void release(void* memory) noexcept override {
    try {
      const GpuScope scope;
      check(cudaFreeAsync(memory, cudaStreamPerThread), "freeing");
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next call reports the failed GPU.
    }
  }

  void clear(void* memory, std::size_t bytes) override {
    const GpuScope scope;
    check(cudaMemsetAsync(memory, 0, bytes, cudaStreamPerThread), "clearing memory");
  }

  // whyvec uploads only pageable memory, which CUDA has staged when the call returns.
  void upload(void* to, const void* from, std::size_t bytes) override {
    const GpuScope scope;
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, cudaStreamPerThread), "copying to the GPU");
  }

  void download(void* to, const void* from, std::size_t bytes) override {
    const GpuScope scope;
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, cudaStreamPerThread), "copying from the GPU");
    wait();
  }

  void wait() override {
    const GpuScope scope;
    check(cudaStreamSynchronize(cudaStreamPerThread), "running kernels");
  }

  void with_faiss(const std::function<void()>& work) override {
    with_faiss_lock([&] {
      // FAISS allocates outside the pool.
      if (unreserved_bytes() < 2 * kGigabyte) check(cudaMemPoolTrimTo(pool_, 0), "freeing");
      work();
    });
  }

  std::unique_ptr<faiss::Index> copy_index(const faiss::Index& index, bool half_precision) override {
    check(cudaMemPoolTrimTo(pool_, 0), "freeing");
    if (!faiss_) {
      // FAISS aborts if it cannot make its cuBLAS handle and streams.
      const std::size_t free = unreserved_bytes();
      if (free < kGigabyte) fail_for_memory(*this, kGigabyte);
      faiss_ = std::make_unique<faiss::gpu::StandardGpuResources>();
      faiss_->setTempMemory(std::min(2 * kGigabyte, free / 4 / 4096 * 4096));  // A flat search's tiles take 1 GB.
      faiss_->setPinnedMemory(0);
    }
    faiss::gpu::GpuClonerOptions options;
    options.useFloat16 = half_precision;
    return std::unique_ptr<faiss::Index>(faiss::gpu::index_cpu_to_gpu(faiss_.get(), kGpuNumber, &index, &options));
  }

 private:
  static std::size_t unreserved_bytes() {
    const GpuScope scope;
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "asking about memory");
    return free;
  }

  void with_faiss_lock(const std::function<void()>& work) {
    const std::scoped_lock lock(faiss_mutex_);
    const GpuScope scope;
    check(cudaStreamSynchronize(cudaStreamPerThread), "running kernels");  // FAISS aborts on a GPU that has failed.
    work();
  }

  void run_kernel(std::string_view name, const void* kernel, std::size_t items) override {
    const GpuScope scope;
    std::array<void*, 2> arguments = {const_cast<void*>(kernel), &items};
    const dim3 blocks(static_cast<unsigned>(ceil_div(items, kWarpsABlock)));
    check(
        cudaLaunchKernel(kernels_.at(name), blocks, dim3(32 * kWarpsABlock), arguments.data(), 0, cudaStreamPerThread),
        name);
  }

  // cuBLAS reads matrices by column, so it computes the transpose: b a^T.
  void run_product(MatrixView a, MatrixView b, float* out, std::size_t stride, Precision precision) override {
    const GpuScope scope;
    // Threads share the handle and their products may overlap, so each needs its own workspace.
    const GpuArray<std::byte> workspace(*this, kGigabyte / 32);
    const std::scoped_lock lock(blas_mutex_);
    if (blas_ == nullptr) check(cublasCreate(&blas_));
    check(cublasSetStream(blas_, cudaStreamPerThread));
    check(cublasSetWorkspace(blas_, workspace.data(), workspace.size()));
    const float one = 1;
    const float zero = 0;
    const auto width = static_cast<int>(a.columns);
    check(cublasGemmEx(
        blas_, CUBLAS_OP_T, CUBLAS_OP_N, static_cast<int>(b.rows), static_cast<int>(a.rows), width, &one, b.data,
        CUDA_R_32F, width, a.data, CUDA_R_32F, width, &zero, out, CUDA_R_32F, static_cast<int>(stride),
        precision == Precision::kFull ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_GEMM_DEFAULT));
  }

  void run_sort(const Sorting& sorting) override {
    const GpuScope scope;
    const auto bits = static_cast<int>(std::bit_width(sorting.limit - 1));
    std::size_t bytes = 0;
    check(sort_with_cub(nullptr, bytes, sorting, bits), "sorting");
    const GpuArray<std::byte> scratch(*this, bytes + 1);
    check(sort_with_cub(scratch.data(), bytes, sorting, bits), "sorting");
  }

  CudaKernels kernels_;
  std::string name_;
  cudaMemPool_t pool_ = nullptr;
  std::mutex blas_mutex_;
  cublasHandle_t blas_ = nullptr;
  std::mutex faiss_mutex_;
  std::unique_ptr<faiss::gpu::StandardGpuResources> faiss_;
};

}  // namespace

std::shared_ptr<Gpu> open_cuda(CudaKernels kernels) {
  check_driver();
  return std::make_shared<Cuda>(std::move(kernels));
}

}  // namespace whyvec::compute
