#include <cub/device/device_radix_sort.cuh>

#include "compute/cuda/runtime.h"

namespace whyvec::compute {

cudaError_t sort_with_cub(void* scratch, std::size_t& scratch_bytes, const Gpu::Sorting& sorting, int bits) {
  return cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, sorting.keys, sorting.sorted, sorting.values,
                                         sorting.sorted_values, static_cast<int>(sorting.count), 0, bits,
                                         cudaStreamPerThread);
}

}  // namespace whyvec::compute
