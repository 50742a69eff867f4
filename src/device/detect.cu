// Bases -> candidates. A block searches some tiles in turn; see tile_search.cuh.
#include "device/stages.hpp"
#include "device/tile_search.cuh"

namespace cudasift::device {
namespace {

constexpr int kSpreadThreads = 256;
constexpr int kResidentThreads = 512;  // of detection, on a multiprocessor

// Returns how many came there before.
__device__ __forceinline__ int CountIntoBucket(const Workspace& work, int image, int bucket) {
  return atomicAdd(&work.CountersOf(image).histogram[bucket], 1);
}

// Appends a candidate to its image's list.
struct Keep {
  __device__ __forceinline__ void operator()(int image, const math::Candidate& found) const {
    const int bucket = work.Bucket(found.rank);
    int before = 0;
    if (spread) {
      atomicMax(&work.CellBest(image, found), __float_as_int(found.rank));
    } else {
      before = CountIntoBucket(work, image, bucket);
    }
    const unsigned peers = __match_any_sync(__activemask(), image);  // one addition serves them all
    const int place = __popc(peers & ((1U << Lane()) - 1));
    int slot = 0;
    if (place == 0) slot = atomicAdd(&work.CountersOf(image).candidates, __popc(peers));
    slot = __shfl_sync(peers, slot, __ffs(static_cast<int>(peers)) - 1) + place;
    if (slot >= work.capacity) return;  // Select sees the count, and searches again
    work.Candidates(image)[slot] = found;
    work.Places(image)[slot] = Place(bucket, before);
  }

  const Workspace& work;
  bool spread;
};

template <class Search>
__global__ void __launch_bounds__(Search::kThreads, kResidentThreads / Search::kThreads)
    DetectTiles(const __grid_constant__ typename Search::Job job) {
  ReleaseNextKernel();
  DynamicShared<Search>()->Run(job, 0, static_cast<int>(blockIdx.x), Keep{job.work, job.options.spread});
}

// A thread owns a candidate.
__global__ void __launch_bounds__(kSpreadThreads) BoostCells(const __grid_constant__ Workspace work) {
  FollowPreviousKernel();
  const int image = static_cast<int>(blockIdx.y);
  const unsigned count = min(work.CountersOf(image).candidates, work.capacity);
  for (unsigned i = blockIdx.x * kSpreadThreads + threadIdx.x; i < count; i += gridDim.x * kSpreadThreads) {
    math::Candidate& candidate = work.Candidates(image)[i];
    candidate.rank = work.SpreadRank(image, candidate);
    const int bucket = work.Bucket(candidate.rank);
    work.Places(image)[i] = Place(bucket, CountIntoBucket(work, image, bucket));
  }
}

template <class Search>
int ResidentBlocks(const Hardware& hardware) {
  const auto fit = static_cast<int>(hardware.shared_bytes / (sizeof(Search) + kReservedSharedBytes));
  return math::Min(fit, kResidentThreads / Search::kThreads);
}

// One wave of blocks takes all tiles. But kernels beside it can start only where a block ends, so there a
// block takes two.
template <class Search>
Kernel DetectWith(const Workspace& work, const math::Recipe& recipe, const Octaves& octaves,
                  const Hardware& hardware) {
  typename Search::Job job(work, work.images, recipe, octaves);
  const int wave = math::Max(ResidentBlocks<Search>(hardware), 1) * hardware.multiprocessors;
  job.turns = octaves.role == Octaves::Role::kBesideDownsample ? 2 : job.Tiles();
  const int blocks = math::Max(math::Min(job.Tiles(), wave), math::DivideUp(job.Tiles(), job.turns));
  return {"detect", DetectTiles<Search>, dim3(blocks), Search::kThreads, job, sizeof(Search)};
}

}  // namespace

// That spares a pass, but the smaller octaves have to wait, which pays only for large ones.
int OctavesAhead(const Workspace& work, const math::Recipe& recipe) {
  constexpr std::int64_t kMinPixels = 6000000;
  if (recipe.scale_levels == math::ScaleLevels::kClassic) return 0;
  const auto is_large = [&](const Plane& base) {
    return std::int64_t{work.images} * base.width * base.height >= kMinPixels;
  };
  int octave = 0;
  while (octave + 1 < work.octaves && is_large(work.bases[octave])) ++octave;
  return octave;
}

Kernel Detect(const Workspace& work, const math::Recipe& recipe, const Octaves& octaves,
              const Hardware& hardware) {
  return math::WithScaleLevels(recipe.scale_levels, [&](auto scale_levels) {
    using Tall = TileSearch<decltype(scale_levels), kTallTile>;
    using Short = TileSearch<decltype(scale_levels), kShortTile>;
    return ResidentBlocks<Tall>(hardware) >= 2 ? DetectWith<Tall>(work, recipe, octaves, hardware)
                                               : DetectWith<Short>(work, recipe, octaves, hardware);
  });
}

Kernel Spread(const Workspace& work, const Hardware& hardware) {
  return {"spread", BoostCells, dim3(hardware.multiprocessors, work.images), kSpreadThreads, work};
}

}  // namespace cudasift::device
