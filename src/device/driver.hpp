// The driver's functions, through the runtime, so that a program loads without a driver.
#pragma once

#include <cuda_runtime_api.h>

#include "device/check.hpp"

namespace cudasift::device {

// As it was in that version of CUDA, which the driver must have.
template <class Function>
Function* DriverFunction(const char* name, [[maybe_unused]] unsigned version = 12000) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  Check(cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableDefault), name);
#else
  Check(cudaGetDriverEntryPoint(name, &function, cudaEnableDefault), name);
#endif
  if (function == nullptr) Check(cudaErrorCallRequiresNewerDriver, name);
  return reinterpret_cast<Function*>(function);
}

}  // namespace cudasift::device

// For the declarations of cuda.h.
#define CUDASIFT_DRIVER(name, version) ::cudasift::device::DriverFunction<decltype(name)>(#name, version)
