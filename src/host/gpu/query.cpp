// Which GPUs there are, and whether they can be used.
#include "device/kernel.hpp"
#include "host/backend.hpp"
#include "host/gpu/resources.hpp"

namespace cudasift::gpu {

int Count() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

std::string WhyUnusable(int index) {
  try {
    int driver = 0;
    CUDASIFT_CHECK(cudaDriverGetVersion(&driver));
    if (driver == 0) return "no NVIDIA driver is installed";
    int count = 0;
    device::Check(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
    if (index >= count) return "CUDA shows " + std::to_string(count) + (count == 1 ? " GPU" : " GPUs");
    const OnDevice here(index);
    device::QueryHardware();
    return {};
  } catch (const Error& error) {
    return error.what();
  }
}

DeviceInfo Query(int index) {
  cudaDeviceProp properties{};
  CUDASIFT_CHECK(cudaGetDeviceProperties(&properties, index));
  return {properties.name, properties.totalGlobalMem, properties.major, properties.minor};
}

std::size_t FreeBytes(int index) {
  const OnDevice here(index);
  std::size_t free = 0;
  std::size_t total = 0;
  CUDASIFT_CHECK(cudaMemGetInfo(&free, &total));
  return free;
}

Stream ThreadStream() { return cudaStreamPerThread; }

}  // namespace cudasift::gpu
