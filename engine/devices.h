#pragma once

#include <memory>

#include "compute/gpu/gpu.h"
#include "whyvec/options.h"

namespace whyvec::engine {

// Null for the CPU. All stores of a process share one GPU object while any of them is open. Throws kDevice.
std::shared_ptr<compute::Gpu> gpu_for(Device device);

// Creates a new GPU object. The build links one definition: see engine/cuda/ and tests/gpu/emulator.cc.
std::shared_ptr<compute::Gpu> open_gpu();

}  // namespace whyvec::engine
