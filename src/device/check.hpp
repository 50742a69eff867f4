// Turns a failed CUDA call into an Error that names the call and the cause.
#pragma once

#include <cuda_runtime_api.h>

#include <string>

#include "cudasift/error.hpp"

namespace cudasift::device {

inline void Check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report it again
  if (status == cudaErrorStreamCaptureImplicit) {
    throw Error(ErrorCode::kInvalidArgument,
                "a CUDA graph cannot capture this call: it works on the legacy default stream, which waits "
                "for the captured one");
  }
  ErrorCode code = ErrorCode::kCuda;
  if (status == cudaErrorMemoryAllocation) code = ErrorCode::kOutOfMemory;
  if (status == cudaErrorNoDevice || status == cudaErrorInsufficientDriver ||
      status == cudaErrorNoKernelImageForDevice) {
    code = ErrorCode::kNoDevice;
  }
  throw Error(code, std::string(call) + " failed: " + cudaGetErrorString(status) + " (" +
                        cudaGetErrorName(status) + ")");
}

}  // namespace cudasift::device

#define CUDASIFT_CHECK(call) ::cudasift::device::Check((call), #call)
