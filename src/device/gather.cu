// A block copies one range.
#include "device/gather.hpp"

namespace cudasift::device {
namespace {

constexpr int kThreads = 256;

struct Job {
  const ByteRange* ranges;
  const std::byte* from;
  std::byte* to;
};

__global__ void __launch_bounds__(kThreads) Gather(const Job job) {
  const ByteRange range = job.ranges[blockIdx.x];
  const auto* from = reinterpret_cast<const uint4*>(job.from + range.offset);
  auto* to = reinterpret_cast<uint4*>(job.to + range.offset);
  const std::size_t vectors = range.length / sizeof(uint4);
  for (std::size_t i = threadIdx.x; i < vectors; i += kThreads) to[i] = from[i];
  const std::size_t tail = vectors * sizeof(uint4) + threadIdx.x;
  if (tail < range.length) job.to[range.offset + tail] = job.from[range.offset + tail];
}

}  // namespace

Kernel GatherRanges(const ByteRange* ranges, int count, const std::byte* from, std::byte* to) {
  return {"gather", Gather, static_cast<unsigned>(count), kThreads, Job{ranges, from, to}};
}

}  // namespace cudasift::device
