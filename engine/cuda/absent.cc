// Takes the place of kernels.cu in a build without CUDA.

#include "engine/devices.h"
#include "whyvec/error.h"

namespace whyvec::engine {

std::shared_ptr<compute::Gpu> open_gpu() {
  throw Error(ErrorCode::kDevice, "this whyvec was built without CUDA: run `./dev build --cuda`, or use `device=cpu`");
}

}  // namespace whyvec::engine
