// A GPU made of the host, which takes CUDA's place in the program that links it.
//
// The kernels run as they are, in another process. So a kernel that follows a pointer to the host's memory fails, and
// so does the host if it follows one to the GPU's. Fresh memory holds rubbish, and writes past an array are caught.
// FAISS's CPU indexes stand in for those of the GPU, with their limits and their float16.
#pragma once

#include <atomic>
#include <cstddef>

namespace whyvec::testing {

struct Emulation {
  // Up to 32. They take turns between barriers, in changing order. One lane is many times faster.
  unsigned lanes = 1;
  std::size_t memory = std::size_t{4} << 30U;

  std::atomic<std::size_t> used = 0;
  std::atomic<std::size_t> uploaded = 0;
};

Emulation& emulation();

}  // namespace whyvec::testing
