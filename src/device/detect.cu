// Bases -> candidates. A block owns a tile or a strip; see tile.cuh and strip.cuh.
#include "device/stages.hpp"
#include "device/strip.cuh"
#include "device/tile.cuh"

namespace cudasift::device {
namespace {

constexpr int kSpreadThreads = 256;
constexpr int kLeastWidthAhead = 2400;  // of a base in strips that gives the next

__device__ __forceinline__ unsigned CountIntoBucket(const Workspace& work, int image, float rank) {
  const int bucket = work.Bucket(rank);
  return static_cast<unsigned>(atomicAdd(&work.CountersOf(image).histogram[bucket], 1)) << kBucketBits |
         bucket;
}

// Appends a candidate to its image's list.
struct Keep {
  __device__ __forceinline__ void operator()(const math::Candidate& found) const {
    unsigned place = 0;
    if (spread) {
      atomicMax(&work.CellBest(image, found), __float_as_int(found.rank));
    } else {
      place = CountIntoBucket(work, image, found.rank);
    }
    const int slot = atomicAdd(&work.CountersOf(image).candidates, 1);
    if (slot >= work.capacity) return;  // Select sees the count, and searches again
    work.Candidates(image)[slot] = found;
    work.Places(image)[slot] = place;
  }

  const Workspace& work;
  int image;
  bool spread;
};

template <class Tile>
__global__ void __launch_bounds__(Tile::kThreads, 512 / Tile::kThreads)
    DetectTiles(const __grid_constant__ TileSearch<Tile> job) {
  FollowPreviousKernel();
  const int image = static_cast<int>(blockIdx.y);
  job.Run(image, static_cast<int>(blockIdx.x), Keep{job.work, image, job.options.spread});
}

// It has tiles too, for an image with pixels that fixed point cannot hold.
template <class Levels>
struct StripSearch {
  TileSearch<Tile<Levels, kShortTile>> tiles;
  typename Strip<Levels>::Job strips;
};

template <class Levels>
__global__ void __launch_bounds__(Strip<Levels>::kThreads, 2)
    DetectStrips(const __grid_constant__ StripSearch<Levels> job) {
  static_assert(Tile<Levels, kShortTile>::kThreads == Strip<Levels>::kThreads &&
                sizeof(Tile<Levels, kShortTile>) <= sizeof(Strip<Levels>));
#if __CUDA_ARCH__ >= 900 && __CUDA_ARCH__ < 1200
  FollowPreviousKernel();
  const Workspace& work = job.tiles.work;
  const int image = static_cast<int>(blockIdx.y);
  const Keep keep{work, image, false};
  if (work.out_of_range[image] == 0) {
    DynamicShared<Strip<Levels>>()->Search(work, job.tiles.options, job.strips, image,
                                           static_cast<int>(blockIdx.x), keep);
    return;
  }
  for (unsigned number = blockIdx.x; number < job.tiles.Pieces(); number += gridDim.x) {
    job.tiles.Run(image, static_cast<int>(number), keep);
    __syncthreads();
  }
#endif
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

template <class Block>
bool TwoFit(const Hardware& hardware) {
  constexpr int kReservedBytes = 1024;  // of shared memory, for each block
  return 2 * (sizeof(Block) + kReservedBytes) <= hardware.shared_bytes;
}

template <class Tile>
Kernel InTiles(const Workspace& work, const math::Recipe& recipe, const Octaves& octaves) {
  const TileSearch<Tile> job(work, recipe, octaves);
  return {"detect", DetectTiles<Tile>, dim3(job.Pieces(), work.images), Tile::kThreads, job, sizeof(Tile)};
}

// A long strip spreads the cost of its lead, and short ones fill the GPU. All give the same points.
template <class Levels>
Kernel InStrips(const Workspace& work, const math::Recipe& recipe, const Octaves& octaves,
                const Hardware& hardware) {
  constexpr int kMostTurns = 16;
  const auto blocks = [&](int turns) { return Strip<Levels>::Cut(work, octaves, turns).Pieces(); };
  const auto cost = [&](int turns) {
    return math::DivideUp(blocks(turns) * work.images, 2 * hardware.multiprocessors) * (turns + 1);
  };
  int best = 1;
  for (int turns = 2; turns <= kMostTurns; ++turns) best = cost(turns) < cost(best) ? turns : best;
  const StripSearch<Levels> job{{work, recipe, octaves}, {work, recipe, octaves, best}};
  return {"detect", DetectStrips<Levels>, dim3(blocks(best), work.images), Strip<Levels>::kThreads,
          job,      sizeof(Strip<Levels>)};
}

}  // namespace

// Strips win only on large images, with the longer blurs sooner than with the shorter, and only where the
// tensor cores are many times as fast as the FP32 units. The width alone counts, which ExtractSplit keeps.
// Fixed point resolves 2^-11, too coarse for a threshold near 0. And Select may search again in FP32, where
// Options::spread would not know its cells' best ranks again.
bool DetectsInStrips(const Workspace& work, const math::Recipe& recipe, const Hardware& hardware) {
  const int least_width = recipe.scale_levels == math::ScaleLevels::kWide ? 1200 : kLeastWidthAhead;
  return hardware.has_fast_tensor_cores && TwoFit<Strip<math::WideLevels>>(hardware) &&
         recipe.scale_levels != math::ScaleLevels::kClassic && work.bases[0].width >= least_width &&
         recipe.options.threshold >= 0x1p-4F && !recipe.options.spread;
}

// That spares a pass, but the smaller octaves have to wait, which pays only for large ones. In fixed point a
// base depends on its producer, so there the batch has no say.
int OctavesAhead(const Workspace& work, const math::Recipe& recipe, const Hardware& hardware) {
  constexpr std::int64_t kLeastPixels = 6000000;
  const bool in_strips = DetectsInStrips(work, recipe, hardware);
  static_assert(Strip<math::NarrowLevels>::kCanDownsample);
  const bool can = in_strips ? recipe.scale_levels == math::ScaleLevels::kNarrow
                             : recipe.scale_levels != math::ScaleLevels::kClassic;
  const auto is_large = [&](const Plane& base) {
    return in_strips ? base.width >= kLeastWidthAhead
                     : std::int64_t{work.images} * base.width * base.height >= kLeastPixels;
  };
  int octave = 0;
  while (can && octave + 1 < work.octaves && is_large(work.bases[octave])) ++octave;
  return octave;
}

Kernel Detect(const Workspace& work, const math::Recipe& recipe, const Octaves& octaves,
              const Hardware& hardware) {
  if (DetectsInStrips(work, recipe, hardware)) {
    const bool narrow = recipe.scale_levels == math::ScaleLevels::kNarrow;
    return (narrow ? InStrips<math::NarrowLevels> : InStrips<math::WideLevels>)(work, recipe, octaves,
                                                                                hardware);
  }
  return math::WithScaleLevels(recipe.scale_levels, [&](auto scale_levels) {
    using Tall = Tile<decltype(scale_levels), kTallTile>;
    using Short = Tile<decltype(scale_levels), kShortTile>;
    return TwoFit<Tall>(hardware) ? InTiles<Tall>(work, recipe, octaves)
                                  : InTiles<Short>(work, recipe, octaves);
  });
}

Kernel Spread(const Workspace& work, const Hardware& hardware) {
  return {"spread", BoostCells, dim3(hardware.multiprocessors, work.images), kSpreadThreads, work};
}

}  // namespace cudasift::device
