// Survivors -> features. A warp owns a point: it finds the point's place in the order, then its shape, its
// angles and its descriptor. With several angles a point the places depend on the earlier points' angles, so
// the kernel runs twice. One kernel serves every step, so that a keypoint gets the same bytes in each.
#include "device/descriptor.cuh"
#include "device/orient.cuh"
#include "device/sift_point.cuh"
#include "device/stages.hpp"

namespace cudasift::device {
namespace {

constexpr int kWarps = 4;

struct Job {
  Workspace work;
  Options options;
  DescribeStep step;
  Trial trial;
  cudaTextureObject_t textures[kMaxTextures];
};

// How many survivors come before this one.
__device__ __forceinline__ int PlaceOf(const Survivor* survivors, const Survivor& own, int index) {
  unsigned before = 0;
  for (int i = own.first + Lane(); i < own.first + own.count; i += kWarp) {
    const float rank = survivors[i].candidate.rank;
    bool precedes = rank > own.candidate.rank;
    if (rank == own.candidate.rank && i != index) {
      const math::Candidate other = survivors[i].candidate;
      precedes = i < index ? !math::Precedes(own.candidate, other) : math::Precedes(other, own.candidate);
    }
    before += precedes ? 1 : 0;
  }
  return own.first + static_cast<int>(WarpSum(before));
}

// How many angles the oriented points before this one have.
__device__ __forceinline__ int AnglesBefore(const Workspace& work, int frame, int index) {
  const int group = index / kPointsAGroup;
  unsigned sum = 0;
  for (int i = Lane(); i < group; i += kWarp) sum += work.GroupSums(frame)[i];
#pragma unroll 4
  for (int i = group * kPointsAGroup + Lane(); i < index; i += kWarp) sum += work.AngleCounts(frame)[i];
  return static_cast<int>(WarpSum(sum));
}

__device__ __forceinline__ void WriteDescriptor(const Quarter& values, const math::FeatureArrays& out,
                                                std::size_t row) {
  const std::size_t first = row * kDescriptorSize + Quarter::First();
  unsigned bytes = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) bytes |= unsigned{math::DescriptorByte(values.at[i])} << (8 * i);
  *reinterpret_cast<unsigned*>(out.descriptors + first) = bytes;
  const unsigned norm = WarpSum(__dp4a(bytes, bytes, 0U));
  if (Lane() == 0) out.norms[row] = norm;
  if (out.float_descriptors != nullptr) {
    *reinterpret_cast<float4*>(out.float_descriptors + first) = {values.at[0], values.at[1], values.at[2],
                                                                 values.at[3]};
  }
}

__device__ __forceinline__ void WriteCount(const math::SummaryOut& summary, int count) {
  summary.resident->rows = count;
  if (summary.host != nullptr) summary.host->rows = count;
}

template <Method kMethod>
__global__ void __launch_bounds__(kWarps* kWarp, 8) DescribePoints(const __grid_constant__ Job job) {
  __shared__ Ring rings[kWarps];
  Options options = job.options;
  options.method = kMethod;
  const Workspace& work = job.work;
  const DescribeStep step = job.step;
  const int frame = static_cast<int>(blockIdx.y);
  const int warp = Uniform(static_cast<int>(threadIdx.x) / kWarp);
  const Bases bases{job.textures + frame * work.octaves, work.octaves};
  const CellWeights weights = CellWeights::Make<kMethod>();
  FollowPreviousKernel();

  const bool on_trial = job.trial.ranks != nullptr;
  const math::FeatureArrays& out = on_trial ? job.trial.features : work.inputs[frame].out;
  const bool given = step >= DescribeStep::kGiven;
  int count = Uniform(given ? out.summary.resident->rows : work.TallyOf(frame).survivors);
  const bool leader = blockIdx.x == 0 && threadIdx.x == 0;
  if (leader && !given && (step == DescribeStep::kSurvivors || count == 0)) {
    WriteCount(out.summary, min(count, work.budget));
  }
  if (step == DescribeStep::kOriented) count = min(count, work.budget);

  for (int index = static_cast<int>(blockIdx.x) * kWarps + warp; index < count; index += gridDim.x * kWarps) {
    math::Candidate candidate{};
    Keypoint point;
    Angles angles{1, 0};
    int row = index;
    if (given) {
      point = out.keypoints[index];
      angles.own = point.angle;
    } else if (step == DescribeStep::kOriented) {
      const OrientedPoint& oriented = work.Oriented(frame)[index];
      candidate = oriented.candidate;
      for (int i = 0; i < 4; ++i) point.shape[i] = oriented.shape[i];
      angles = {work.AngleCounts(frame)[index], oriented.angles[Lane() % math::kMaxOrientations]};
      row = AnglesBefore(work, frame, index);
      if (index == count - 1 && Lane() == 0) WriteCount(out.summary, min(row + angles.count, work.budget));
      angles.count = Uniform(min(angles.count, work.budget - row));
    } else {
      const Survivor survivor = work.Survivors(frame)[index];
      candidate = survivor.candidate;
      row = Uniform(PlaceOf(work.Survivors(frame), survivor, index));
      if (row >= work.budget) continue;
    }
    if (!given) {
      point.x = candidate.x;
      point.y = candidate.y;
      point.scale = candidate.scale;
      point.response = candidate.response;
      point.rank = candidate.rank;
    }

    if (step != DescribeStep::kOriented && step != DescribeStep::kGiven) {
      angles = Orient<kMethod>(options, bases, rings[warp], point);
      if (given) angles.count = 1;
    }
    if (step == DescribeStep::kOrientOnly) {
      OrientedPoint& oriented = work.Oriented(frame)[row];
      if (Lane() < math::kMaxOrientations) oriented.angles[Lane()] = angles.own;
      if (Lane() == 0) {
        oriented.candidate = candidate;
        for (int i = 0; i < 4; ++i) oriented.shape[i] = point.shape[i];
        work.AngleCounts(frame)[row] = static_cast<std::uint8_t>(angles.count);
        atomicAdd(&work.GroupSums(frame)[row / kPointsAGroup], angles.count);
      }
      continue;
    }

    SiftPoint* sift_points = kMethod == Method::kClassic ? work.inputs[frame].sift_points : nullptr;
#pragma unroll 1
    for (int i = 0; i < angles.count; ++i, ++row) {
      point.angle = __shfl_sync(kAllLanes, angles.own, i);
      if (Lane() == 0 && sift_points != nullptr) {
        const float subsampling =
            math::PowerOfTwo(math::SourceOctave(options, bases.octaves, point.scale, 1));
        WriteHeader(point, candidate.edgeness, subsampling, sift_points[row]);
      } else if (Lane() == 0) {
        out.keypoints[row] = point;
      }
      if (!on_trial && options.descriptors == Descriptors::kNone) continue;
      const Quarter descriptor = DescribePoint<kMethod>(options, bases, weights, point);
      if (sift_points != nullptr) {
        WriteData(descriptor, sift_points[row]);
      } else {
        WriteDescriptor(descriptor, out, row);
      }
    }
  }
}

}  // namespace

Kernel Describe(const Workspace& work, const Options& options, const cudaTextureObject_t* textures,
                DescribeStep step, const Trial& trial, const Hardware& hardware) {
  Job job{work, options, step, trial, {}};
  std::memcpy(job.textures, textures, sizeof *textures * work.frames * work.octaves);
  int blocks = 16 * hardware.multiprocessors;
  if (step < DescribeStep::kGiven) blocks = math::Min(blocks, math::DivideUp(work.budget, kWarps) + kWarp);
  const auto function =
      options.method == Method::kClassic ? DescribePoints<Method::kClassic> : DescribePoints<Method::kLowe>;
  return {"describe", function, dim3(blocks, work.frames), kWarps * kWarp, job};
}

}  // namespace cudasift::device
