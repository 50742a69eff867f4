// Survivors -> features. A group of lanes owns a point, and with its warp finds the point's place in the
// order, then its shape, its angles and its descriptor. With several angles a point the places depend on the
// earlier points' angles, so the kernel runs twice. One kernel serves every step, so that a keypoint gets the
// same bytes in each.
#pragma once

#include "device/descriptor.cuh"
#include "device/orient.cuh"
#include "device/stages.hpp"

namespace cudasift::device {

inline constexpr int kDescribeWarps = 24;  // on a multiprocessor, with 80 registers each

// How many survivors come before the one at `index`. The group's lanes share its bucket's members.
__device__ __forceinline__ int PlaceOf(const Survivor* survivors, int index, const Survivor& own) {
  constexpr int kInFlight = 6;
  const int end = own.first + own.count;
  int before = 0;
#pragma unroll 1
  for (int begin = own.first + LaneInGroup(); begin < end; begin += kInFlight * kGroup) {
    bool ties = false;
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      const int other = begin + i * kGroup;
      const float rank = other < end && other != index ? survivors[other].candidate.rank : -1;
      before += rank > own.candidate.rank ? 1 : 0;
      ties |= rank == own.candidate.rank;
    }
#pragma unroll 1
    for (int other = begin; ties && other < min(begin + kInFlight * kGroup, end); other += kGroup) {
      const Survivor rival = survivors[other];
      const bool precedes = other < index ? !math::Precedes(own.candidate, rival.candidate)
                                          : math::Precedes(rival.candidate, own.candidate);
      before += rival.candidate.rank == own.candidate.rank && precedes ? 1 : 0;
    }
  }
  for (int step = kGroup / 2; step > 0; step /= 2) before += __shfl_xor_sync(kAllLanes, before, step);
  return own.first + before;
}

// How many angles the oriented points before this one have.
__device__ __forceinline__ int AnglesBefore(const Workspace& work, int image, int index) {
  const int group = index / kPointsAGroup;
  unsigned sum = 0;
#pragma unroll 1
  for (int i = Lane(); i < group; i += kWarp) sum += work.GroupSums(image)[i];
#pragma unroll 4
  for (int i = group * kPointsAGroup + Lane(); i < index; i += kWarp) sum += work.AngleCounts(image)[i];
  return static_cast<int>(WarpSum(sum));
}

// The whole block calls it when it is done, and the last one tells the host.
__device__ __forceinline__ void SignalHost(const ImageJob& image, Counters& counters) {
  if (image.awaited_count == nullptr) return;
  __syncthreads();
  if (threadIdx.x != 0) return;
  unsigned before = 0;
  asm volatile("atom.acq_rel.gpu.add.u32 %0, [%1], 1;"
               : "=r"(before)
               : "l"(&counters.blocks_described)
               : "memory");
  if (before == gridDim.x - 1) ReleaseToHost(image.awaited_count, __ldcg(&image.out.summary.resident->rows));
}

// What a group knows of its point.
struct CurrentPoint {
  __device__ __forceinline__ void Take(const math::Candidate& found) {
    candidate = found;
    point.x = found.x;
    point.y = found.y;
    point.scale = found.scale;
    point.response = found.response;
    point.rank = found.rank;
  }

  bool exists = false;          // else the rest is a copy of some other point's
  math::Candidate candidate{};  // none for a given keypoint
  Keypoint point;
  int row = 0;
};

__device__ __forceinline__ void LoadSurvivor(const Workspace& work, int image, int index,
                                             CurrentPoint& current) {
  if (work.order != nullptr) index = work.Order(image)[index];
  Survivor own = work.Survivors(image)[index];
  if (!current.exists) own.count = 0;
  current.Take(own.candidate);
  current.row = PlaceOf(work.Survivors(image), index, own);
}

__device__ __forceinline__ void StoreOriented(const Workspace& work, int image, const CurrentPoint& current,
                                              const Angles& angles) {
  OrientedPoint& oriented = work.Oriented(image)[current.row];
  if (LaneInGroup() < math::kMaxOrientations) oriented.angles[LaneInGroup()] = angles.own;
  if (LaneInGroup() != 0) return;
  oriented.candidate = current.candidate;
  for (int i = 0; i < 4; ++i) oriented.shape[i] = current.point.shape[i];
  work.AngleCounts(image)[current.row] = static_cast<std::uint8_t>(angles.count);
  atomicAdd(&work.GroupSums(image)[current.row / kPointsAGroup], angles.count);
}

// Here all groups have the same point, each with another of its angles. Returns the row after its last.
__device__ __forceinline__ int LoadOriented(const Workspace& work, int image, int index,
                                            CurrentPoint& current) {
  static_assert(math::kMaxOrientations <= kPointsAWarp);
  const int own = Lane() / kGroup;
  const OrientedPoint& oriented = work.Oriented(image)[index];
  current.Take(oriented.candidate);
  for (int i = 0; i < 4; ++i) current.point.shape[i] = oriented.shape[i];
  current.point.angle = oriented.angles[own];
  const int angles = work.AngleCounts(image)[index];
  const int first = AnglesBefore(work, image, index);
  current.exists = own < angles;
  current.row = first + own;
  return first + angles;
}

struct DescribeLaunch : DescribeJob {
  int points_a_warp;    // at a time
  std::uint64_t share;  // of an image's points that each block takes, x 2^32 and rounded up
};

// A block takes a range of the points, which are neighbours by Workspace::order. A Writer gives the output
// its format: one lane writes a keypoint, and a warp its descriptor.
template <Method kMethod, class Writer>
__global__ void __launch_bounds__(kDescribeWarps* kWarp, 1)
    DescribePoints(const __grid_constant__ DescribeLaunch job) {
  Options options = job.options;
  options.method = kMethod;
  const Workspace& work = job.work;
  const DescribeStep step = job.step;
  const int image = static_cast<int>(blockIdx.y);
  const int warp = Uniform(static_cast<int>(threadIdx.x / kWarp));
  const Bases bases{job.textures + image * work.octaves, work.octaves};
  FollowPreviousKernel();

  const bool on_trial = job.trial.ranks != nullptr;
  const math::FeatureArrays& out = on_trial ? job.trial.features : work.inputs[image].out;
  const bool has_descriptors = on_trial || options.descriptors != Descriptors::kNone;
  const bool given = step >= DescribeStep::kGiven;
  int count = Uniform(given ? out.summary.resident->rows : work.CountersOf(image).survivors);
  const bool leader = blockIdx.x == 0 && threadIdx.x == 0;
  if (leader && !given && (step == DescribeStep::kSurvivors || count == 0)) {
    WriteCount(out.summary, min(count, work.budget));
  }
  if (step == DescribeStep::kOriented) count = min(count, work.budget);

  const auto before = [&](unsigned block) {
    return min(static_cast<int>(block * job.share * count >> 32U), count);
  };
  const int end = before(blockIdx.x + 1);
  for (int first = before(blockIdx.x) + warp; first < end; first += job.points_a_warp * kDescribeWarps) {
    CurrentPoint current;
    current.exists = Lane() / kGroup < job.points_a_warp && first + Lane() / kGroup * kDescribeWarps < end;
    const int index = first + (current.exists ? Lane() / kGroup * kDescribeWarps : 0);
    if (given) {
      current.point = out.keypoints[index];
      current.row = index;
    } else if (step == DescribeStep::kOriented) {
      const int rows = LoadOriented(work, image, first, current);
      if (first == count - 1 && Lane() == 0) WriteCount(out.summary, min(rows, work.budget));
    } else {
      LoadSurvivor(work, image, index, current);
    }
    if (!given && current.row >= work.budget) current.exists = false;
    if (step != DescribeStep::kOriented && step != DescribeStep::kGiven) {
      const Angles angles = Orient<kMethod>(options, bases, FirstLanes(current.exists),
                                            DynamicShared<OrientationScratch>()[warp], current.point);
      if (step == DescribeStep::kOrientOnly) {
        if (current.exists) StoreOriented(work, image, current, angles);
        continue;
      }
      current.point.angle = __shfl_sync(kAllLanes, angles.own, 0, kGroup);
    }
    __syncwarp();  // all lanes have read a given keypoint
    if (current.exists && LaneInGroup() == 0) Writer::WriteKeypoint(current, options, bases.octaves, out);
    if (!has_descriptors) continue;
    const math::FeatureArrays arrays = out;  // loaded once
    MakeDescriptors<kMethod>(options, bases, current.exists, current.point,
                             [&](int lane, const Quarter& values) {
                               Writer::WriteDescriptor(values, arrays, From(lane, current.row));
                             });
  }
  if (!on_trial && step != DescribeStep::kOrientOnly) SignalHost(work.inputs[image], work.CountersOf(image));
}

template <Method kMethod, class Writer>
Kernel DescribeWith(const DescribeJob& job, const Hardware& hardware) {
  // One block fills a multiprocessor. A second wave evens out the images of a large batch.
  const int waves = job.work.images > 4 ? 2 : 1;
  const int blocks = math::Max(waves * hardware.multiprocessors / job.work.images, 1);
  // With more points at a time, a block's patches push each other out of the L1 cache.
  const int points = job.step == DescribeStep::kOriented || math::PooledSizes(job.options) > 1 ? 1 : 3;
  const DescribeLaunch launch{job, points, math::DivideUp<std::uint64_t>(1ULL << 32U, blocks)};
  return Kernel("describe", DescribePoints<kMethod, Writer>, dim3(blocks, job.work.images),
                kDescribeWarps * kWarp, launch, kDescribeWarps * sizeof(OrientationScratch));
}

}  // namespace cudasift::device
