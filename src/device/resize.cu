// The caller's pixels and mask -> the same at another size. A thread owns a pixel of the result, or a few of
// a column where the size stays.
#include "device/intake.hpp"
#include "device/ptx.cuh"
#include "math/resize.hpp"

namespace cudasift::device {
namespace {

constexpr int kThreads = 128;
constexpr int kRowsAtOneSize = 8;

struct Job {
  math::Source from;
  Plane to;
  std::uint8_t* mask;
  float zoom_x;
  float zoom_y;
};

template <class Sample>
__global__ void __launch_bounds__(kThreads) ResizePixels(const __grid_constant__ Job job) {
  FollowPreviousKernel();
  const int x = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  const int y = static_cast<int>(blockIdx.y);
  if (x >= job.to.width) return;
  const math::Source& from = job.from;
  const math::Region& region = from.region;
  const int step = math::ChannelCount(from.channels);
  const auto grey = [&](const Sample* row, int i) {
    return step == 1 ? math::Scaled(row[i], from.gain)
                     : math::ScaledLuma(row + step * i, from.channels, from.gain);
  };
  if (job.zoom_x == 1 && job.zoom_y == 1) {
    const auto row = [&](int i) { return math::Min(y * kRowsAtOneSize + i, job.to.height - 1); };
    float greys[kRowsAtOneSize];  // all are read first, so that the loads overlap
#pragma unroll
    for (int i = 0; i < kRowsAtOneSize; ++i) greys[i] = grey(from.At<Sample>(0, row(i)), x);
#pragma unroll
    for (int i = 0; i < kRowsAtOneSize; ++i) {
      const std::size_t place = static_cast<std::size_t>(row(i)) * job.to.pitch + x;
      job.to.pixels[place] = greys[i];
      if (region.mask != nullptr) job.mask[place] = region.mask[row(i) * region.mask_stride + x];
    }
    return;
  }
  const std::size_t place = static_cast<std::size_t>(y) * job.to.pitch + x;
  const math::Tent across(x, job.zoom_x, region.width);
  const math::Tent down(y, job.zoom_y, region.height);
  job.to.pixels[place] = down.Mean([&](int i) {
    const Sample* row = from.At<Sample>(0, i);
    return across.Mean([&](int column) { return grey(row, column); });
  });
  if (region.mask != nullptr)
    job.mask[place] = math::IsUnmasked(region.mask, region.mask_stride, across, down);
}

}  // namespace

Kernel Resize(const math::Source& from, const Plane& to, std::uint8_t* mask) {
  const auto function = from.type == SampleType::kUint8    ? ResizePixels<std::uint8_t>
                        : from.type == SampleType::kUint16 ? ResizePixels<std::uint16_t>
                                                           : ResizePixels<float>;
  const Job job{from, to, mask, math::Zoom(from.region.width, to.width),
                math::Zoom(from.region.height, to.height)};
  const int rows = job.zoom_x == 1 && job.zoom_y == 1 ? kRowsAtOneSize : 1;
  return {"resize", function, dim3(math::DivideUp(to.width, kThreads), math::DivideUp(to.height, rows)),
          kThreads, job};
}

}  // namespace cudasift::device
