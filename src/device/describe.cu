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

// What a warp knows of its point.
struct Subject {
  __device__ __forceinline__ void Take(const math::Candidate& found) {
    candidate = found;
    point.x = found.x;
    point.y = found.y;
    point.scale = found.scale;
    point.response = found.response;
    point.rank = found.rank;
  }

  math::Candidate candidate{};  // none for a given keypoint
  Keypoint point;
  Angles angles{1, 0};
  int row = 0;  // of its first feature
};

__device__ __forceinline__ void LoadSurvivor(const Workspace& work, int frame, int index, Subject& subject) {
  const Survivor survivor = work.Survivors(frame)[index];
  subject.Take(survivor.candidate);
  subject.row = Uniform(PlaceOf(work.Survivors(frame), survivor, index));
}

__device__ __forceinline__ void StoreOriented(const Workspace& work, int frame, const Subject& subject) {
  OrientedPoint& oriented = work.Oriented(frame)[subject.row];
  if (Lane() < math::kMaxOrientations) oriented.angles[Lane()] = subject.angles.own;
  if (Lane() != 0) return;
  oriented.candidate = subject.candidate;
  for (int i = 0; i < 4; ++i) oriented.shape[i] = subject.point.shape[i];
  work.AngleCounts(frame)[subject.row] = static_cast<std::uint8_t>(subject.angles.count);
  atomicAdd(&work.GroupSums(frame)[subject.row / kPointsAGroup], subject.angles.count);
}

// Its angles are cut off at the budget, so past that their count is negative.
__device__ __forceinline__ void LoadOriented(const Workspace& work, int frame, int index, Subject& subject) {
  const OrientedPoint& oriented = work.Oriented(frame)[index];
  subject.Take(oriented.candidate);
  for (int i = 0; i < 4; ++i) subject.point.shape[i] = oriented.shape[i];
  subject.angles = {work.AngleCounts(frame)[index], oriented.angles[Lane() % math::kMaxOrientations]};
  subject.row = AnglesBefore(work, frame, index);
  subject.angles.count = Uniform(min(subject.angles.count, work.budget - subject.row));
}

// Where a frame's features go.
struct Output {
  const math::FeatureArrays& arrays;
  SiftPoint* const& sift_points;  // as in ImageJob
  bool has_descriptors;
};

// A feature for each angle.
template <Method kMethod>
__device__ __forceinline__ void WriteFeatures(const Options& options, const Bases& bases,
                                              const CellWeights& weights, Subject& subject,
                                              const Output& out) {
  SiftPoint* sift_points = kMethod == Method::kClassic ? out.sift_points : nullptr;
  Keypoint& point = subject.point;
#pragma unroll 1
  for (int i = 0, row = subject.row; i < subject.angles.count; ++i, ++row) {
    point.angle = __shfl_sync(kAllLanes, subject.angles.own, i);
    if (Lane() == 0 && sift_points != nullptr) {
      const float subsampling = math::PowerOfTwo(math::SourceOctave(options, bases.octaves, point.scale, 1));
      WriteHeader(point, subject.candidate.edgeness, subsampling, sift_points[row]);
    } else if (Lane() == 0) {
      out.arrays.keypoints[row] = point;
    }
    if (!out.has_descriptors) continue;
    const Quarter descriptor = DescribePoint<kMethod>(options, bases, weights, point);
    if (sift_points != nullptr) {
      WriteData(descriptor, sift_points[row]);
    } else {
      WriteDescriptor(descriptor, out.arrays, row);
    }
  }
}

template <Method kMethod>
__global__ void __launch_bounds__(kWarps* kWarp, 8) DescribePoints(const __grid_constant__ Job job) {
  __shared__ OrientationHistogram histograms[kWarps];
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
  const Output out{on_trial ? job.trial.features : work.inputs[frame].out, work.inputs[frame].sift_points,
                   on_trial || options.descriptors != Descriptors::kNone};
  const math::SummaryOut& summary = out.arrays.summary;
  const bool given = step >= DescribeStep::kGiven;
  int count = Uniform(given ? summary.resident->rows : work.CountersOf(frame).survivors);
  const bool leader = blockIdx.x == 0 && threadIdx.x == 0;
  if (leader && !given && (step == DescribeStep::kSurvivors || count == 0)) {
    WriteCount(summary, min(count, work.budget));
  }
  if (step == DescribeStep::kOriented) count = min(count, work.budget);

  for (int index = static_cast<int>(blockIdx.x) * kWarps + warp; index < count; index += gridDim.x * kWarps) {
    Subject subject;
    if (given) {
      subject.point = out.arrays.keypoints[index];
      subject.angles.own = subject.point.angle;
      subject.row = index;
    } else if (step == DescribeStep::kOriented) {
      LoadOriented(work, frame, index, subject);
      if (index == count - 1 && Lane() == 0) WriteCount(summary, subject.row + subject.angles.count);
    } else {
      LoadSurvivor(work, frame, index, subject);
      if (subject.row >= work.budget) continue;
    }
    if (step != DescribeStep::kOriented && step != DescribeStep::kGiven) {
      subject.angles = Orient<kMethod>(options, bases, histograms[warp], subject.point);
      if (given) subject.angles.count = 1;
    }
    if (step == DescribeStep::kOrientOnly) {
      StoreOriented(work, frame, subject);
    } else {
      WriteFeatures<kMethod>(options, bases, weights, subject, out);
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
