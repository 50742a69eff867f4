#include "host/system.hpp"

#if defined(_WIN32)
#include <windows.h>
#elif defined(__linux__)
#include <sched.h>
#include <unistd.h>
#endif

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <string>
#include <thread>
#include <utility>

namespace cudasift::detail {

int UsableCores() {
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  return cores > 0 ? cores : 1;
}

std::size_t HostMemoryBytes() {
#if defined(_WIN32)
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  return GlobalMemoryStatusEx(&status) ? static_cast<std::size_t>(status.ullTotalPhys) : 0;
#elif defined(__linux__)
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
#else
  return 0;
#endif
}

std::size_t AvailableHostMemoryBytes() {
#if defined(_WIN32)
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  return GlobalMemoryStatusEx(&status) ? static_cast<std::size_t>(status.ullAvailPhys) : 0;
#else
  std::ifstream report("/proc/meminfo");
  std::size_t kibibytes = 0;
  for (std::string word; report >> word;) {
    if (word == "MemAvailable:" && report >> kibibytes) break;
  }
  return kibibytes * 1024;
#endif
}

void PackRows(std::byte* to, const std::byte* from, std::size_t stride, std::size_t row_bytes,
              std::size_t rows) {
  if (stride == row_bytes) row_bytes *= std::exchange(rows, 1);
  for (std::size_t row = 0; row < rows; ++row) {
    std::byte* target = to + row * row_bytes;
    const std::byte* source = from + row * stride;
    std::size_t done = 0;
#ifdef __SSE2__
    constexpr std::size_t kLine = 64;  // only whole cache lines go past
    done = std::min(row_bytes, -reinterpret_cast<std::uintptr_t>(target) % kLine);
    std::memcpy(target, source, done);
    for (const std::size_t end = row_bytes - (row_bytes - done) % kLine; done < end;
         done += sizeof(__m128i)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(target + done),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + done)));
    }
#endif
    std::memcpy(target + done, source + done, row_bytes - done);
  }
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace cudasift::detail
