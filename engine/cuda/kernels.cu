#include "compute/cuda/runtime.h"
#include "engine/devices.h"
#include "engine/kernels.h"

namespace whyvec::engine {
namespace {

template <class Kernel>
__global__ void __launch_bounds__(32 * compute::kWarpsABlock)
    run(const __grid_constant__ Kernel kernel, std::size_t items) {
  const std::size_t item = std::size_t{blockIdx.x} * compute::kWarpsABlock + threadIdx.x / 32;
  if (item < items) kernel(compute::Warp(), item);
}

template <class... Kernel>
compute::CudaKernels functions_of(KernelList<Kernel...> /*list*/) {
  return {{Kernel::kName, reinterpret_cast<const void*>(&run<Kernel>)}...};
}

}  // namespace

std::shared_ptr<compute::Gpu> open_gpu() { return compute::open_cuda(functions_of(Kernels())); }

}  // namespace whyvec::engine
