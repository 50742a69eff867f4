// Stands in for host/pair/gpu in a build without CUDA.
#include "cudasift/error.hpp"
#include "host/pair/runner.hpp"

namespace cudasift::gpu {

std::unique_ptr<detail::StepRunner> MakeRunner(Device device) {
  throw Error(ErrorCode::kNoDevice, WhyUnusable(device.Index()));
}

}  // namespace cudasift::gpu
