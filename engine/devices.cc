#include "engine/devices.h"

#include <mutex>

#include "whyvec/store.h"

namespace whyvec {

std::shared_ptr<compute::Gpu> engine::gpu_for(Device device) {
  if (device == Device::kCpu) return nullptr;
  static std::mutex mutex;
  static std::weak_ptr<compute::Gpu> shared;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<compute::Gpu> gpu = shared.lock();
  if (!gpu) shared = gpu = open_gpu();
  return gpu;
}

std::string device_name(Device device) {
  const auto gpu = engine::gpu_for(device);
  return gpu ? gpu->name() : "cpu";
}

}  // namespace whyvec
