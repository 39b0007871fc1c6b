#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <map>
#include <memory>
#include <string_view>

#include "compute/gpu/gpu.h"

namespace whyvec::compute {

// Maps each kernel's name to a __global__ function that takes the kernel and the number of items.
using CudaKernels = std::map<std::string_view, const void*>;

inline constexpr unsigned kWarpsABlock = 4;

// Opens the first visible GPU. Throws kDevice, with advice, if it cannot be used.
std::shared_ptr<Gpu> open_cuda(CudaKernels kernels);

// CUB's sort. Without `scratch`, it only sets `scratch_bytes`.
cudaError_t sort_with_cub(void* scratch, std::size_t& scratch_bytes, const Gpu::Sorting& sorting, int bits);

}  // namespace whyvec::compute
