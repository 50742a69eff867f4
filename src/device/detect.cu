// All bases -> candidates. As many blocks as the GPU holds share out the tiles; see tile.cuh.
#include "device/stages.hpp"
#include "device/tile.cuh"

namespace cudasift::device {
namespace {

constexpr int kSpreadThreads = 256;
constexpr int kReservedBytes = 1024;  // of shared memory, for each block

__device__ __forceinline__ unsigned CountIntoBucket(const Workspace& work, int frame, float rank) {
  const int bucket = work.Bucket(rank);
  return static_cast<unsigned>(atomicAdd(&work.TallyOf(frame).histogram[bucket], 1)) << kBucketBits | bucket;
}

template <class Tile>
__global__ void __launch_bounds__(Tile::kThreads, 512 / Tile::kThreads)
    DetectTiles(const __grid_constant__ typename Tile::Job job) {
  FollowPreviousKernel();
  const Workspace& work = job.work;
  const auto keep = [&](int frame, const math::Candidate& found) {
    unsigned place = 0;
    if (job.options.spread) {
      atomicMax(&work.CellBest(frame, found), __float_as_int(found.rank));
    } else {
      place = CountIntoBucket(work, frame, found.rank);
    }
    const int slot = atomicAdd(&work.TallyOf(frame).candidates, 1);
    if (slot >= work.capacity) return;  // Select sees the count, and searches again
    work.Candidates(frame)[slot] = found;
    work.Places(frame)[slot] = place;
  };
  DynamicShared<Tile>()->Search(job, blockIdx.x, work.frames * job.Tiles(), gridDim.x, keep);
}

// A thread owns a candidate.
__global__ void __launch_bounds__(kSpreadThreads) BoostCells(const __grid_constant__ Workspace work) {
  FollowPreviousKernel();
  const int frame = static_cast<int>(blockIdx.y);
  const unsigned count = min(work.TallyOf(frame).candidates, work.capacity);
  for (unsigned i = blockIdx.x * kSpreadThreads + threadIdx.x; i < count; i += gridDim.x * kSpreadThreads) {
    math::Candidate& candidate = work.Candidates(frame)[i];
    if (__float_as_int(candidate.rank) == work.CellBest(frame, candidate))
      candidate.rank *= math::kSpreadBoost;
    work.Places(frame)[i] = CountIntoBucket(work, frame, candidate.rank);
  }
}

template <class Tile>
Kernel DetectWith(const Workspace& work, const math::Recipe& recipe, const Hardware& hardware) {
  const typename Tile::Job job(work, recipe);
  const int fit = math::Clamp(hardware.shared_bytes / static_cast<int>(sizeof(Tile) + kReservedBytes), 1,
                              512 / Tile::kThreads);
  const dim3 blocks(math::Min(work.frames * job.Tiles(), fit * hardware.multiprocessors));
  return {"detect", DetectTiles<Tile>, blocks, Tile::kThreads, job, sizeof(Tile)};
}

}  // namespace

Kernel Detect(const Workspace& work, const math::Recipe& recipe, const Hardware& hardware) {
  return math::WithLadder(recipe.ladder, [&](auto ladder) {
    using Ladder = decltype(ladder);
    const bool tall = 2 * (sizeof(Tile<Ladder, kTallTile>) + kReservedBytes) <= hardware.shared_bytes;
    return tall ? DetectWith<Tile<Ladder, kTallTile>>(work, recipe, hardware)
                : DetectWith<Tile<Ladder, kShortTile>>(work, recipe, hardware);
  });
}

Kernel Spread(const Workspace& work, const Hardware& hardware) {
  return {"spread", BoostCells, dim3(hardware.multiprocessors, work.frames), kSpreadThreads, work};
}

}  // namespace cudasift::device
