// The caller's pixels and mask -> the same at another size. A thread owns a few pixels of a column of the
// result.
#include "device/intake.hpp"
#include "device/ptx.cuh"
#include "math/resize.hpp"

namespace cudasift::device {
namespace {

constexpr int kThreads = 128;
constexpr int kRows = 8;

struct Job {
  math::Source from;
  Plane to;
  std::uint8_t* mask;
  float zoom_x;
  float zoom_y;
  int rows;  // of a thread
};

template <class Sample>
__device__ __forceinline__ float GreyAt(const math::Source& from, const Sample* row, int x) {
  const int step = math::ChannelCount(from.channels);
  return step == 1 ? math::Scaled(row[x], from.gain)
                   : math::ScaledLuma(row + step * x, from.channels, from.gain);
}

template <class Sample>
__global__ void __launch_bounds__(kThreads) CopyPixels(const __grid_constant__ Job job) {
  FollowPreviousKernel();
  const int x = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  if (x >= job.to.width) return;
  const math::Region& region = job.from.region;
  const auto row = [&](int i) { return math::Min<int>(blockIdx.y * kRows + i, job.to.height - 1); };
  float greys[kRows];  // all are read first, so that the loads overlap
#pragma unroll
  for (int i = 0; i < kRows; ++i) greys[i] = GreyAt(job.from, job.from.At<Sample>(0, row(i)), x);
#pragma unroll
  for (int i = 0; i < kRows; ++i) {
    const std::size_t place = static_cast<std::size_t>(row(i)) * job.to.pitch + x;
    job.to.pixels[place] = greys[i];
    if (region.mask != nullptr) job.mask[place] = region.mask[row(i) * region.mask_stride + x];
  }
}

template <class Sample>
__global__ void __launch_bounds__(kThreads) ResizePixels(const __grid_constant__ Job job) {
  FollowPreviousKernel();
  const int x = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  if (x >= job.to.width) return;
  const math::Region& region = job.from.region;
  const math::Tent across(x, job.zoom_x, region.width);
  struct RowMean {
    int row = -1;
    float mean = 0;
  } older, newer;  // the next pixel's tent begins with them
  const auto mean_of = [&](int row) {
    if (row == older.row) return older.mean;
    if (row == newer.row) return newer.mean;
    const Sample* samples = job.from.At<Sample>(0, row);
    older = newer;
    newer = {row, across.Mean([&](int column) { return GreyAt(job.from, samples, column); })};
    return newer.mean;
  };
  const int first = static_cast<int>(blockIdx.y) * job.rows;
#pragma unroll 1
  for (int y = first; y < math::Min(first + job.rows, job.to.height); ++y) {
    const std::size_t place = static_cast<std::size_t>(y) * job.to.pitch + x;
    const math::Tent down(y, job.zoom_y, region.height);
    job.to.pixels[place] = down.Mean(mean_of);
    if (region.mask != nullptr)
      job.mask[place] = math::IsUnmasked(region.mask, region.mask_stride, across, down);
  }
}

}  // namespace

Kernel Resize(const math::Source& from, const Plane& to, std::uint8_t* mask) {
  const float zoom_x = math::Zoom(from.region.width, to.width);
  const float zoom_y = math::Zoom(from.region.height, to.height);
  const bool copies = zoom_x == 1 && zoom_y == 1;
  // Sharing rows pays where tents are narrow, and there are threads to spare.
  const bool shares = zoom_y <= 2 && std::int64_t{to.width} * to.height >= 1'000'000;
  const Job job{from, to, mask, zoom_x, zoom_y, copies || shares ? kRows : 1};
  const auto kernel = [&](auto sample) {
    return copies ? CopyPixels<decltype(sample)> : ResizePixels<decltype(sample)>;
  };
  const auto function = from.type == SampleType::kUint8    ? kernel(std::uint8_t{})
                        : from.type == SampleType::kUint16 ? kernel(std::uint16_t{})
                                                           : kernel(float{});
  const dim3 blocks(math::DivideUp(to.width, kThreads), math::DivideUp(to.height, job.rows));
  return {"resize", function, blocks, kThreads, job};
}

}  // namespace cudasift::device
