// Survivors -> the order in which they are described: by octave, and then along a Z-order curve. Neighbours'
// patches overlap, so most of their pixels then come from the L1 cache. It is a counting sort by cell, in two
// launches. A thread owns a survivor.
#include "device/prefix_sum.cuh"
#include "device/stages.hpp"

namespace cudasift::device {
namespace {

constexpr int kThreads = kBuckets / 4;
constexpr int kSide = 32;                             // cells
constexpr int kOctaves = kBuckets / (kSide * kSide);  // the last stands for all after it

struct Job {
  Workspace work;
  Options options;
  float cells_a_pixel;
};

// Bit i goes to bit 2 i.
__device__ __forceinline__ unsigned Interleavable(unsigned bits) {
  bits = (bits | bits << 4U) & 0x0f0fU;
  bits = (bits | bits << 2U) & 0x3333U;
  return (bits | bits << 1U) & 0x5555U;
}

__device__ __forceinline__ int CellOf(const Job& job, const math::Candidate& point) {
  const auto along = [&](float x) {
    return Interleavable(min(__float2uint_rz(x * job.cells_a_pixel), kSide - 1));
  };
  const int octave = math::SourceOctave(job.options, kOctaves, point.scale, job.options.source_blur);
  return octave * kSide * kSide + static_cast<int>(along(point.x) | along(point.y) << 1U);
}

__device__ __forceinline__ int Index() { return static_cast<int>(blockIdx.x * kThreads + threadIdx.x); }

// Selection is done with the candidates' places, so the survivors' go there.
__global__ void __launch_bounds__(kThreads) CountIntoCells(const __grid_constant__ Job job) {
  FollowPreviousKernel();
  const int image = static_cast<int>(blockIdx.y);
  Counters& counters = job.work.CountersOf(image);
  if (Index() >= counters.survivors) return;
  const int cell = CellOf(job, job.work.Survivors(image)[Index()].candidate);
  job.work.Places(image)[Index()] = Place(cell, atomicAdd(&counters.cell_histogram[cell], 1));
}

// Every block takes the prefix sum for itself.
__global__ void __launch_bounds__(kThreads) ListByCell(const __grid_constant__ Workspace work) {
  __shared__ int4 starts[kThreads];
  FollowPreviousKernel();
  const int image = static_cast<int>(blockIdx.y);
  const Counters& counters = work.CountersOf(image);
  const int4 counts = reinterpret_cast<const int4*>(counters.cell_histogram)[threadIdx.x];
  const bool real = Index() < counters.survivors;
  const unsigned place = real ? work.Places(image)[Index()] : 0;
  const int start = BlockPrefixSum<kThreads>(WarpPrefixSum(counts.x + counts.y + counts.z + counts.w)).before;
  starts[threadIdx.x] = {start, start + counts.x, start + counts.x + counts.y,
                         start + counts.x + counts.y + counts.z};
  __syncthreads();
  if (real)
    work.Order(image)[reinterpret_cast<const int*>(starts)[place % kBuckets] + (place >> kBucketBits)] =
        Index();
}

}  // namespace

std::vector<Kernel> OrderByCell(const Workspace& work, const Options& options) {
  const auto side = static_cast<float>(math::Max(work.bases[0].width, work.bases[0].height));
  const Job job{work, options, kSide / (side * math::OctaveUnit(options, 0))};
  const dim3 blocks(math::DivideUp(work.MaxSurvivors(), kThreads), work.images);
  return {{"count cells", CountIntoCells, blocks, kThreads, job},
          {"list cells", ListByCell, blocks, kThreads, work}};
}

}  // namespace cudasift::device
