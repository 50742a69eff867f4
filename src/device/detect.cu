// Bases -> candidates. A block owns a tile; see tile.cuh.
#include "device/stages.hpp"
#include "device/tile.cuh"

namespace cudasift::device {
namespace {

constexpr int kSpreadThreads = 256;
constexpr int kReservedBytes = 1024;  // of shared memory, for each block

__device__ __forceinline__ unsigned CountIntoBucket(const Workspace& work, int image, float rank) {
  const int bucket = work.Bucket(rank);
  return static_cast<unsigned>(atomicAdd(&work.CountersOf(image).histogram[bucket], 1)) << kBucketBits |
         bucket;
}

template <class Tile>
__global__ void __launch_bounds__(Tile::kThreads, 512 / Tile::kThreads)
    DetectTiles(const __grid_constant__ typename Tile::Job job) {
  FollowPreviousKernel();
  const Workspace& work = job.work;
  const int image = static_cast<int>(blockIdx.y);
  const auto keep = [&](const math::Candidate& found) {
    unsigned place = 0;
    if (job.options.spread) {
      atomicMax(&work.CellBest(image, found), __float_as_int(found.rank));
    } else {
      place = CountIntoBucket(work, image, found.rank);
    }
    const int slot = atomicAdd(&work.CountersOf(image).candidates, 1);
    if (slot >= work.capacity) return;  // Select sees the count, and searches again
    work.Candidates(image)[slot] = found;
    work.Places(image)[slot] = place;
  };
  DynamicShared<Tile>()->Search(job, image, static_cast<int>(blockIdx.x), keep);
}

// A thread owns a candidate.
__global__ void __launch_bounds__(kSpreadThreads) BoostCells(const __grid_constant__ Workspace work) {
  FollowPreviousKernel();
  const int image = static_cast<int>(blockIdx.y);
  const unsigned count = min(work.CountersOf(image).candidates, work.capacity);
  for (unsigned i = blockIdx.x * kSpreadThreads + threadIdx.x; i < count; i += gridDim.x * kSpreadThreads) {
    math::Candidate& candidate = work.Candidates(image)[i];
    candidate.rank = work.SpreadRank(image, candidate);
    work.Places(image)[i] = CountIntoBucket(work, image, candidate.rank);
  }
}

template <class Tile>
Kernel DetectWith(const Workspace& work, const math::Recipe& recipe, const Octaves& octaves) {
  typename Tile::Job job(work, recipe, octaves.begin, octaves.end);
  job.downsamples = octaves.downsamples;
  return {"detect", DetectTiles<Tile>, dim3(job.Tiles(), work.images), Tile::kThreads, job, sizeof(Tile)};
}

}  // namespace

Kernel Detect(const Workspace& work, const math::Recipe& recipe, const Octaves& octaves,
              const Hardware& hardware) {
  return math::WithScaleLevels(recipe.scale_levels, [&](auto scale_levels) {
    using Tall = Tile<decltype(scale_levels), kTallTile>;
    using Short = Tile<decltype(scale_levels), kShortTile>;
    const bool two_fit = 2 * (sizeof(Tall) + kReservedBytes) <= hardware.shared_bytes;
    return two_fit ? DetectWith<Tall>(work, recipe, octaves) : DetectWith<Short>(work, recipe, octaves);
  });
}

Kernel Spread(const Workspace& work, const Hardware& hardware) {
  return {"spread", BoostCells, dim3(hardware.multiprocessors, work.images), kSpreadThreads, work};
}

}  // namespace cudasift::device
