// One base -> the next. A block owns a tile of the result. A thread first owns a column of the source, which
// it blurs at the even rows, and then four pixels of the result.
#include "device/blur.cuh"
#include "device/ptx.cuh"
#include "device/stages.hpp"

namespace cudasift::device {
namespace {

constexpr int kThreads = 128;

CUDASIFT_HD constexpr int Width(int radius) { return kThreads / 2 - Halo(radius); }

struct Job {
  Plane from;
  Plane to;
  std::size_t pyramid_floats;
  math::Taps taps;
};

template <int kRadius, int kRows>
__global__ void __launch_bounds__(kThreads) DownsampleTiles(const __grid_constant__ Job job) {
  constexpr int kHalo = Halo(kRadius);
  __shared__ alignas(16) float tile[kRows][kThreads + 4];
  Plane from = job.from;
  Plane to = job.to;
  from.pixels += blockIdx.z * job.pyramid_floats;
  to.pixels += blockIdx.z * job.pyramid_floats;
  const int thread = static_cast<int>(threadIdx.x);
  const int left = static_cast<int>(blockIdx.x) * Width(kRadius);
  const int top =
      static_cast<int>(gridDim.y - 1 - blockIdx.y) * kRows;  // the last rows written are still cached
  FollowPreviousKernel();

  float column[2 * kRows + 2 * kRadius - 1];
  LoadColumn(from, 2 * left - kHalo + thread, 2 * top - kRadius, column);
#pragma unroll
  for (int row = 0; row < kRows; ++row) {
    tile[row][thread] = Blur<kRadius>(column + kRadius + 2 * row, job.taps.at);
  }
  __syncthreads();

  const int start = thread / 8 * 4;
  if (start >= Width(kRadius)) return;
#pragma unroll
  for (int first = 0; first < kRows; first += 8) {
    const int row = first + thread % 8;
    float run[8 + 2 * kHalo];
    LoadQuads<8 + 2 * kHalo>(&tile[row][2 * start], run);
    float quad[1][4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      float pixel[1];
      BlurRun<kRadius>(run + kHalo + 2 * i, job.taps.at, pixel);
      quad[0][i] = pixel[0];
    }
    StoreQuads(to, left + start, top + row, quad);
  }
}

}  // namespace

Kernel Downsample(const Workspace& work, const math::Recipe& recipe, int octave) {
  const Job job{work.bases[octave - 1], work.bases[octave], work.pyramid_floats, recipe.downsample};
  // Tall tiles read less twice, and short ones fill the GPU sooner.
  const bool large = std::int64_t{work.images} * job.to.width * job.to.height > 400000;
  return math::WithScaleLevels(recipe.scale_levels, [&](auto scale_levels) {
    constexpr int kRadius = decltype(scale_levels)::kDownsampleRadius;
    const int rows = large ? 16 : 8;
    const dim3 blocks(math::DivideUp(job.to.width, Width(kRadius)), math::DivideUp(job.to.height, rows),
                      work.images);
    return Kernel("shrink", large ? DownsampleTiles<kRadius, 16> : DownsampleTiles<kRadius, 8>, blocks,
                  kThreads, job);
  });
}

}  // namespace cudasift::device
