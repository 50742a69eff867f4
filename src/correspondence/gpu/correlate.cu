// The structure search's matrix product, on the tensor cores. The scores never leave the registers: only
// their maxima do, as a byte for every four.
//
// A warp owns 64 patches, which are the rows of its MMAs, and 8 quads of a map, which are the columns. A quad
// is four pooled scores side by side, and so covers 9 x 3 places. The warp goes through those 27 one after
// another, so that all that a maximum needs comes to the same thread. The warps of a block share their quads,
// and thus the places in the cache.
#include "correspondence/gpu/steps.hpp"
#include "device/warp.cuh"

namespace cudasift::device {
namespace {

using steps::Correlation;
using steps::PatchSet;

constexpr int kTiles = 4;  // of 16 patches, in a warp
constexpr int kQuadsAWarp = 8;
constexpr int kWarps = 4;
constexpr int kPatchesAWarp = 16 * kTiles;
constexpr int kSteps = kDescriptorSize / 32;

// A product does not mind the order of its terms. So thread t of a group takes bytes 32 t on of both
// operands, and two of these words for each step.
struct alignas(16) Part {
  std::uint32_t words[2 * kSteps];
};

__device__ __forceinline__ Part PartOf(const PatchSet& set, int patch) {
  return reinterpret_cast<const Part*>(set.bytes)[patch * 4 + Lane() % 4];
}

// The first of a quad's places.
__device__ __forceinline__ int PlaceOf(const Correlation& job, int quad) {
  const int pooled = math::Min(quad * Correlation::kQuad, job.MapSize() - Correlation::kQuad);
  return 2 * (pooled / job.width * job.PlaceColumns() + pooled % job.width);
}

__global__ void __launch_bounds__(kWarps* kWarp) CorrelatePatches(const __grid_constant__ Correlation job) {
  FollowPreviousKernel();
  const int first_patch = static_cast<int>(blockIdx.y * kWarps + threadIdx.x / kWarp) * kPatchesAWarp;
  if (first_patch >= job.patches.count) return;
  const int group = Lane() / 4;
  const auto patch_of = [&](int tile, int half) { return first_patch + 16 * tile + 8 * half + group; };
  Part patches[kTiles][2];
  int offsets[kTiles][2];
#pragma unroll
  for (int i = 0; i < 2 * kTiles; ++i) {
    const int patch = math::Min(patch_of(i / 2, i % 2), job.patches.count - 1);
    patches[i / 2][i % 2] = PartOf(job.patches, patch);
    offsets[i / 2][i % 2] = job.patches.offsets[patch];
  }

  // A thread loads the places of its group's quad, and gets the sums of two others.
  const int first_quad = static_cast<int>(blockIdx.x) * kQuadsAWarp;
  const int own_quad = first_quad + 2 * (Lane() % 4);
  const int loaded = PlaceOf(job, first_quad + group);
  const int summed[2] = {PlaceOf(job, own_quad), PlaceOf(job, own_quad + 1)};

  // Raises `best` to the products with one of the quads' 9 columns of places.
  const auto raise = [&](int column, int(&best)[kTiles][4]) {
#pragma unroll
    for (int row = 0; row < 3; ++row) {
      const int ahead = row * job.PlaceColumns() + column;
      const Part place = PartOf(job.places, loaded + ahead);
      const int left = -job.places.offsets[summed[0] + ahead];
      const int right = -job.places.offsets[summed[1] + ahead];
#pragma unroll
      for (int tile = 0; tile < kTiles; ++tile) {
        const auto& [upper, lower] = patches[tile];
        int sums[4] = {left, right, left, right};
#pragma unroll
        for (int k = 0; k < 2 * kSteps; k += 2) {
          MultiplyBytes(sums, {upper.words[k], lower.words[k], upper.words[k + 1], lower.words[k + 1]},
                        place.words[k], place.words[k + 1]);
        }
#pragma unroll
        for (int i = 0; i < 4; ++i) best[tile][i] = max(best[tile][i], sums[i]);
      }
    }
  };

  // Each pooled score shares its last column with the next. No product is under 0 before its patch's offset.
  int shared[kTiles][4] = {};
  std::uint32_t quads[kTiles][4] = {};
  raise(0, shared);
#pragma unroll 1
  for (int x = 0; x < Correlation::kQuad; ++x) {
    raise(2 * x + 1, shared);
    int last[kTiles][4] = {};
    raise(2 * x + 2, last);
#pragma unroll
    for (int i = 0; i < 4 * kTiles; ++i) {
      const int best = max(shared[i / 4][i % 4], last[i / 4][i % 4]);
      quads[i / 4][i % 4] |= PatchSet::ScoreOf(best - offsets[i / 4][i % 4 / 2]) << (8 * x);
      shared[i / 4][i % 4] = last[i / 4][i % 4];
    }
  }

  const int quads_a_map = job.MapSize() / Correlation::kQuad;
#pragma unroll
  for (int i = 0; i < 4 * kTiles; ++i) {
    const int patch = patch_of(i / 4, i % 4 / 2);
    if (patch < job.patches.count && own_quad + i % 2 < quads_a_map)
      reinterpret_cast<std::uint32_t*>(job.maps)[patch * quads_a_map + own_quad + i % 2] =
          quads[i / 4][i % 4];
  }
}

}  // namespace

Kernel Correlate(const Correlation& correlation) {
  const dim3 blocks(math::DivideUp(correlation.MapSize(), Correlation::kQuad * kQuadsAWarp),
                    math::DivideUp(correlation.patches.count, kWarps * kPatchesAWarp));
  return {"correlate patches", CorrelatePatches, blocks, kWarps * kWarp, correlation};
}

}  // namespace cudasift::device
