#include "cudasift/device.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <thread>

#include "cudasift/error.hpp"
#include "host/backend.hpp"
#include "host/validate.hpp"

#define CUDASIFT_QUOTE(number) #number
#define CUDASIFT_DOTTED(a, b, c) CUDASIFT_QUOTE(a) "." CUDASIFT_QUOTE(b) "." CUDASIFT_QUOTE(c)

namespace cudasift {

int detail::ThreadCount(Device device) {
  if (device.Threads() > 0) return device.Threads();
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

Device Device::Auto() { return WhyNoGpu().empty() ? Device(0, 0) : Cpu(); }

Device Device::Gpu(int index) {
  if (index < 0) detail::Reject("a GPU's index must not be negative, but is " + std::to_string(index));
  const std::string reason = gpu::WhyUnusable(index);
  if (!reason.empty()) {
    throw Error(ErrorCode::kNoDevice, "GPU " + std::to_string(index) + " cannot be used: " + reason);
  }
  return {index, 0};
}

Device Device::Cpu(int threads) {
  constexpr int kMostThreads = 1024;
  detail::RequireRange("threads", threads, 0, kMostThreads);
  return {-1, threads};
}

Device Device::Parse(std::string_view text) {
  if (text == "auto") return Auto();
  if (text == "cpu") return Cpu();
  int index = -1;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, index);
  if (parsed.ec != std::errc() || parsed.ptr != end || index < 0) {
    detail::Reject("unknown device '" + std::string(text) + "': expected auto, cpu or a GPU index");
  }
  return Gpu(index);
}

DeviceInfo QueryDevice(Device device) {
  if (device.IsGpu()) return gpu::Query(device.Index());
  const int threads = detail::ThreadCount(device);
  return {
      "CPU (" + std::to_string(threads) + (threads == 1 ? " thread)" : " threads)"),
      static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::size_t>(sysconf(_SC_PAGESIZE))};
}

int GpuCount() { return gpu::Count(); }

std::string WhyNoGpu() { return gpu::WhyUnusable(0); }

const char* Version() {
  return CUDASIFT_DOTTED(CUDASIFT_VERSION_MAJOR, CUDASIFT_VERSION_MINOR, CUDASIFT_VERSION_PATCH);
}

}  // namespace cudasift
