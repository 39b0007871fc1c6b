#pragma once

#include <memory>

#include "compute/gpu/gpu.h"
#include "whyvec/options.h"

namespace whyvec::engine {

// None for the CPU. All stores of a process share one GPU, for as long as any of them lives. Throws kDevice.
std::shared_ptr<compute::Gpu> gpu_for(Device device);

// Opens the GPU anew. Which definition is linked decides how: see engine/cuda/ and tests/gpu/emulator.cc.
std::shared_ptr<compute::Gpu> open_gpu();

}  // namespace whyvec::engine
