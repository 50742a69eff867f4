// Errors, the version, and devices.
#include <cstdio>

#include "boundary.hpp"

namespace cudasift::c {
namespace {

thread_local char last_error[512];

}  // namespace

cudasift_status Fail(cudasift_status status, const char* message) noexcept {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return status;
}

void RequireBatch(int count) {
  if (count >= 0 && count <= kMaxBatch) return;
  throw Error(
      count < 0 ? ErrorCode::kInvalidArgument : ErrorCode::kLimitExceeded,
      "the count is " + std::to_string(count) + ", but must be from 0 to " + std::to_string(kMaxBatch));
}

Device ToDevice(int device) {
  if (device == CUDASIFT_DEVICE_AUTO) return Device::Auto();
  return device >= 0 ? Device::Gpu(device) : Device::Cpu(CUDASIFT_DEVICE_CPU - device);
}

int FromDevice(Device device) {
  return device.IsGpu() ? device.Index() : CUDASIFT_DEVICE_CPU_THREADS(device.Threads());
}

}  // namespace cudasift::c

using namespace cudasift;
using namespace cudasift::c;

const char* cudasift_last_error() { return last_error; }
const char* cudasift_version() { return Version(); }
int32_t cudasift_gpu_count() { return GpuCount(); }

cudasift_status cudasift_query_device(int32_t device, cudasift_device_info* info) {
  return Guarded([&] {
    CheckedSize(info, "info");
    const Device chosen = ToDevice(device);
    const DeviceInfo found = QueryDevice(chosen);
    cudasift_device_info whole{
        0, FromDevice(chosen), found.compute_major, found.compute_minor, found.memory_bytes, {}, {}};
    found.name.copy(whole.name, sizeof whole.name - 1);
    if (device == CUDASIFT_DEVICE_AUTO) WhyNoGpu().copy(whole.why_no_gpu, sizeof whole.why_no_gpu - 1);
    Write(info, "info", whole);
  });
}
