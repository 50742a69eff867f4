// CudaSift's stages, with their planes and points in global memory. They share all arithmetic with the fused
// kernels, and so give the same points.
#include "device/blur.cuh"
#include "device/classic.hpp"
#include "device/orient.cuh"
#include "device/sift_point.cuh"

namespace cudasift::device {
namespace {

using Levels = math::ClassicLevels;
constexpr int kThreads = 128;
constexpr int kRadius = Levels::Radius(0);
constexpr int kWidth = kThreads - 2 * kRadius;

__device__ __forceinline__ float& Pixel(const Plane& plane, int x, int y) {
  return plane.pixels[static_cast<std::size_t>(y) * plane.pitch + x];
}

struct LaplaceJob {
  Plane base;
  math::LevelTaps taps;
  DogPlanes dog;
};

// A block owns a piece of a row, and a thread one of its columns.
__global__ void __launch_bounds__(kThreads) LaplaceRows(const __grid_constant__ LaplaceJob job) {
  __shared__ float rows[Levels::kLevels][kThreads];
  const int thread = static_cast<int>(threadIdx.x);
  const int x = static_cast<int>(blockIdx.x) * kWidth - kRadius + thread;
  const int y = static_cast<int>(blockIdx.y);
  float column[2 * kRadius + 1];
  LoadColumn(job.base, x, y - kRadius, column);
  for (int level = 0; level < Levels::kLevels; ++level) {
    rows[level][thread] = Blur<kRadius>(column + kRadius, job.taps.level[level].at);
  }
  __syncthreads();
  if (thread < kRadius || thread >= kRadius + kWidth || x >= job.base.width) return;
  float below = 0;
  for (int level = 0; level < Levels::kLevels; ++level) {
    float value[1];
    BlurRun<kRadius>(&rows[level][thread], job.taps.level[level].at, value);
    if (level > 0) Pixel(job.dog.at[level - 1], x, y) = value[0] - below;
    below = value[0];
  }
}

struct ExtremaJob {
  DogPlanes dog;
  Options options;
  math::Candidate* candidates;
  int capacity;
  int* count;
};

// A thread owns a pixel of a plane.
__global__ void __launch_bounds__(kThreads) ExaminePixels(const __grid_constant__ ExtremaJob job) {
  const int x = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  const int y = static_cast<int>(blockIdx.y);
  const int plane = static_cast<int>(blockIdx.z) + 1;
  if (x == 0 || y == 0 || x >= job.dog.at[0].width - 1 || y == job.dog.at[0].height - 1) return;
  const auto dog = [&](int dx, int dy, int ds) { return Pixel(job.dog.at[plane + ds], x + dx, y + dy); };
  math::Candidate candidate;
  if (fabsf(dog(0, 0, 0)) > job.options.threshold && math::IsExtremum(dog, job.options.threshold) &&
      math::MakeCandidate(dog, job.options, {0, plane, x, y, job.dog.at[0].width, job.dog.at[0].height},
                          candidate)) {
    const int slot = atomicAdd(job.count, 1);
    if (slot < job.capacity) job.candidates[slot] = candidate;
  }
}

struct PointJob {
  cudaTextureObject_t base;
  Options options;
  SiftPoint* points;
  float2* orientations;
};

// In these two a block is a warp, and owns a point.
__global__ void __launch_bounds__(kWarp) OrientEach(const __grid_constant__ PointJob job) {
  __shared__ OrientationScratch scratch;
  const SiftPoint& own = job.points[blockIdx.x];
  Keypoint point{own.xpos, own.ypos, own.scale};
  const Angles angles = Orient<Method::kClassic>(job.options, {&job.base, 1}, 1, scratch, point);
  if (Lane() == 0) job.orientations[blockIdx.x].x = ToOrientation(angles.own);
  if (Lane() == 1) job.orientations[blockIdx.x].y = angles.count > 1 ? ToOrientation(angles.own) : -1;
}

__global__ void __launch_bounds__(kWarp) DescribeEach(const __grid_constant__ PointJob job) {
  SiftPoint& own = job.points[blockIdx.x];
  const Keypoint point{own.xpos, own.ypos, own.scale, FromOrientation(own.orientation)};
  MakeDescriptors<Method::kClassic>(job.options, {&job.base, 1}, Lane() < kGroup, point,
                                    [&](int /*lane*/, const Quarter& values) { WriteData(values, own); });
}

}  // namespace

Kernel Laplace(const Plane& base, const math::LevelTaps& taps, const DogPlanes& dog) {
  const dim3 blocks(math::DivideUp(base.width, kWidth), base.height);
  return {"laplace", LaplaceRows, blocks, kThreads, LaplaceJob{base, taps, dog}};
}

Kernel FindExtrema(const DogPlanes& dog, const Options& options, math::Candidate* candidates, int capacity,
                   int* count) {
  const dim3 blocks(math::DivideUp(dog.at[0].width, kThreads), dog.at[0].height, Levels::kLevels - 3);
  return {"find points", ExaminePixels, blocks, kThreads,
          ExtremaJob{dog, options, candidates, capacity, count}};
}

Kernel OrientSiftPoints(cudaTextureObject_t base, const Options& options, SiftPoint* points, int count,
                        float2* orientations) {
  return {"orient points", OrientEach, dim3(count), kWarp, PointJob{base, options, points, orientations}};
}

Kernel DescribeSiftPoints(cudaTextureObject_t base, const Options& options, SiftPoint* points, int count) {
  return {"describe points", DescribeEach, dim3(count), kWarp, PointJob{base, options, points, nullptr}};
}

}  // namespace cudasift::device
