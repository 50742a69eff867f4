// Which GPUs there are, and whether they can be used.
#include <algorithm>

#include "device/kernel.hpp"
#include "host/backend.hpp"
#include "host/gpu/capture.hpp"
#include "host/system.hpp"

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

    // Asked without a context, which would take memory on a GPU that is then passed over.
    const int major = Attribute(cudaDevAttrComputeCapabilityMajor, index);
    const int minor = Attribute(cudaDevAttrComputeCapabilityMinor, index);
    if (10 * major + minor < 75) {
      return Query(index).name + " has compute capability " + std::to_string(major) + "." +
             std::to_string(minor) + ", and cudasift needs 7.5 (Turing) or later";
    }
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
  FreeWhatGraphsKept();
  std::size_t free = 0;
  std::size_t total = 0;
  CUDASIFT_CHECK(cudaMemGetInfo(&free, &total));
  // An integrated GPU shares the host's memory, where CUDA counts the page cache as taken.
  if (Attribute(cudaDevAttrIntegrated, index) == 0) return free;
  return std::max(free, std::min(detail::AvailableHostMemoryBytes(), total));
}

bool IsCaptured(Device device, Stream stream) {
  if (!device.IsGpu()) return false;
  const OnDevice here(device.Index());
  return static_cast<bool>(Capture(stream));
}

void RefuseCapture(Device device, Stream stream, const char* what) {
  if (!device.IsGpu()) return;
  const OnDevice here(device.Index());
  Capture(stream).Refuse(what);
}

Stream ThreadStream() { return cudaStreamPerThread; }

}  // namespace cudasift::gpu
