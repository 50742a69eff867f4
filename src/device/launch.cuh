// The one way that kernels are launched.
#pragma once

#include <cuda_runtime.h>

#include <nvtx3/nvToolsExt.h>
#include <cstddef>
#include <utility>

#include "device/check.hpp"

namespace cudasift::device {

inline constexpr int kWarp = 32;
inline constexpr unsigned kAllLanes = 0xffffffffU;

struct LaunchShape {
  dim3 blocks;
  dim3 threads;
  std::size_t shared_bytes = 0;  // dynamic
  // Hopper and later: the blocks may start before the stream's previous kernel ends. The kernel must then
  // call AwaitPreviousKernel before it touches global memory.
  bool early = false;
};

// Launches inside an NVTX range, and checks the launch.
template <class... Parameters, class... Arguments>
void Launch(const char* name, void (*kernel)(Parameters...), const LaunchShape& shape, cudaStream_t stream,
            Arguments&&... arguments) {
  constexpr std::size_t kSharedWithoutAsking = 32 * 1024;  // leaves room for a kernel's static share
  if (shape.shared_bytes > kSharedWithoutAsking) {
    Check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(shape.shared_bytes)),
          name);
  }
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{shape.blocks, shape.threads, shape.shared_bytes,
                                  stream,       &early,        shape.early ? 1U : 0U};
  nvtxRangePushA(name);
  const cudaError_t status = cudaLaunchKernelEx(&config, kernel, std::forward<Arguments>(arguments)...);
  nvtxRangePop();
  Check(status, name);
}

}  // namespace cudasift::device
