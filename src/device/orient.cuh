// The affine shapes and the angles of a warp's points.
#pragma once

#include "device/patch.cuh"

namespace cudasift::device {

// With u and v swapped. Where a grid's rows are about level, the four lanes that the texture unit serves
// together then read the same rows of pixels.
__device__ __forceinline__ math::Grid Mirrored(const math::Grid& grid) {
  return {grid.octave, grid.x, grid.y, grid.vx, grid.vy, grid.ux, grid.uy};
}

// math::ShapeWeight at each lane's places, and 0 on the rim.
struct alignas(16) ShapeWeights {
  ShapeWeights() = default;
  __device__ constexpr explicit ShapeWeights(int lane) {
    constexpr float kRim = math::kShapeSamples / 2 - 1;
    for (int i = 0; i < 8; ++i) {
      const float u = Owned<math::kShapeSamples>::U(lane, i / 4);
      const float v = Owned<math::kShapeSamples>::V(lane, i % 4);
      at[i / 4][i % 4] = math::Max(u * u, v * v) < kRim * kRim ? math::ShapeWeight(u, v) : 0;
    }
  }

  float at[2][4] = {};
};

// One step of Baumberg's affine adaptation, from the second moment matrix.
__device__ __forceinline__ void FitShapes(const Options& options, const Bases& bases, unsigned lanes,
                                          Keypoint& point) {
  static constexpr LaneTable<ShapeWeights> kWeights{};
  const ShapeWeights weights = kWeights.Load();
  const auto owned = Owned<math::kShapeSamples>::Load();
  float3 own{};
  const math::Grid own_grid = Mirrored(math::ShapeGrid(options, bases.octaves, point));
  ForEachLane(lanes, [&](int lane) {
    const Gradients mirrored = SampleGradients(Patch(bases, own_grid, lane), owned);
    float xx = 0;
    float xy = 0;
    float yy = 0;
    ForEachOwned([&](int column, int row) {
      const float gu = mirrored.v[column][row];
      const float gv = mirrored.u[column][row];
      const float share = weights.at[column][row] * rsqrtf(gu * gu + gv * gv + 1e-30F);
      xx += share * gu * gu;
      xy += share * gu * gv;
      yy += share * gv * gv;
    });
    const float3 moments{WarpTotal(xx), WarpTotal(xy), WarpTotal(yy)};
    if (IsInGroupOf(lane)) own = moments;
  });
  math::SetShape(own.x, own.y, own.z, point);
}

// A warp's shared memory.
struct OrientationScratch {
  static constexpr int kSide = math::kOrientationSamples;
  static constexpr int kPitch = kSide + 2;  // StoreSamples' lanes do not share banks
  static constexpr int kCopies = 4;         // of the histogram, so that lanes wait less for each other

  // Of a sample's index in `samples`.
  static CUDASIFT_HD constexpr float U(int index) { return index % kPitch - Owned<kSide>::kCentre; }
  static CUDASIFT_HD constexpr float V(int index) { return index / kPitch - Owned<kSide>::kCentre; }

  union {
    float samples[kSide * kPitch];
    alignas(16) unsigned votes[math::kOrientationBins + 1][kCopies];  // the last bin is the first again
  };
};

// Only three in five of the samples lie in the window. Votes are integers, so their order does not matter,
// and those samples are dealt out to the lanes: each to the lane of its bank, while that has room.
template <Method kMethod>
struct Voters {
  using Scratch = OrientationScratch;
  static constexpr int kTurns = kMethod == Method::kClassic ? 4 : 5;
  static constexpr int kIdle = (Scratch::kSide - 2) * (Scratch::kPitch + 1);  // a corner, without weight

  struct alignas(8) Voter {
    int index = kIdle;
    float weight = 0;  // kLowe's
  };

  __device__ constexpr Voters() {
    int taken[kWarp] = {};
    for (const bool in_own_bank : {true, false}) {
      int asked[kWarp] = {};
      for (int index = 0; index < Scratch::kSide * Scratch::kPitch; ++index) {
        const float u = Scratch::U(index);
        const float v = Scratch::V(index);
        const float weight = math::OrientationWeight(u, v);
        if (kMethod == Method::kClassic ? !IsInClassicWindow(u + 0.5F, v + 0.5F) : weight == 0) continue;
        int lane = index % kWarp;
        if ((asked[lane]++ < kTurns) != in_own_bank) continue;
        while (taken[lane] == kTurns) lane = (lane + 1) % kWarp;
        at[taken[lane]++][lane] = {index, weight};
      }
    }
  }

  static __device__ constexpr bool IsInClassicWindow(float u, float v) {
    return math::Max(u * u, v * v) <= 25;
  }

  Voter at[kTurns][kWarp];
};

// Returns the height of the lane's bin.
template <Method kMethod, int kCount>
__device__ __forceinline__ float Vote(const float (&votes)[kCount], const float (&octants)[kCount],
                                      OrientationScratch& scratch) {
  constexpr int kBins = math::kOrientationBins;
  constexpr int kCopies = OrientationScratch::kCopies;
  auto* bins = reinterpret_cast<uint4*>(scratch.votes);
  __syncwarp();
  bins[Lane()] = {};
  if (Lane() == 0) bins[kBins] = {};
  __syncwarp();
  float largest = 1e-30F;
  for (const float vote : votes) largest = fmaxf(largest, vote);
  const float scale = __fdividef(0x1p21F, WarpLargest(largest));

  // Added to a small float, this leaves the nearest integer in the low bits.
  constexpr float kRounder = 0x1.8p23F;
  constexpr float kBinsAnOctant = kBins / 8.0F;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const float rounded = kMethod == Method::kClassic ? fmaf(octants[i], kBinsAnOctant, kRounder)
                                                      : __fmaf_rd(octants[i], kBinsAnOctant, kRounder);
    unsigned* bin = &scratch.votes[Unhoisted(__float_as_uint(rounded) % kBins)][Lane() % kCopies];
    const float vote = __fmul_rn(votes[i], scale);
    const float share = fmaf(octants[i], kBinsAnOctant, kRounder - rounded);
    const unsigned next = __float_as_uint(kMethod == Method::kLowe ? fmaf(vote, share, kRounder) : kRounder);
    atomicAdd(bin, __float_as_uint(vote + kRounder) - next);
    if (kMethod == Method::kLowe) atomicAdd(bin + kCopies, next - __float_as_uint(kRounder));
  }
  __syncwarp();
  const auto sum = [&](int bin) { return bins[bin].x + bins[bin].y + bins[bin].z + bins[bin].w; };
  return static_cast<float>(sum(Lane()) + (Lane() == 0 ? sum(kBins) : 0));
}

__device__ __forceinline__ void StoreSamples(const Patch& mirrored,
                                             const Owned<math::kOrientationSamples>& owned,
                                             OrientationScratch& scratch) {
  constexpr int kPitch = OrientationScratch::kPitch;
  float samples[2][4];
  ForEachOwned([&](int column, int row) { samples[column][row] = mirrored(owned.u[column], owned.v[row]); });
  float* first = scratch.samples + Lane() / 4 * 2 * kPitch + Lane() % 4;
  __syncwarp();
  ForEachOwned([&](int column, int row) { first[column * kPitch + 4 * row] = samples[column][row]; });
  __syncwarp();
}

struct Angles {
  int count;
  float own;  // lane i of a group has angle i
};

// Here a lane owns a bin.
__device__ __forceinline__ Angles PickPeaks(float height, int passes, int most) {
  const auto beside = [&](int step) { return __shfl_sync(kAllLanes, height, Lane() + step); };
#pragma unroll
  for (int pass = 0; pass < passes; pass += 2)  // two at once
    height = 6 * height + 4 * (beside(kWarp - 1) + beside(1)) + (beside(kWarp - 2) + beside(2));
  const float before = beside(kWarp - 1);
  const float after = beside(1);
  float peak = height > before && height >= after ? height : 0;
  const float angle = math::PeakAngle(Lane(), before, height, after);

  float highest = WarpLargest(peak);
  const float least = math::kSecondPeak * highest;
  if (highest == 0) return {1, 0};
  Angles angles{0, 0};
  do {
    const int bin = __ffs(static_cast<int>(__ballot_sync(kAllLanes, peak == highest))) - 1;
    const float chosen = From(bin, angle);
    if (LaneInGroup() == angles.count) angles.own = chosen;
    if (++angles.count == most) break;
    if (Lane() == bin) peak = 0;
    highest = WarpLargest(peak);
  } while (highest > 0 && highest >= least);
  return angles;
}

// Sets the shapes of the points whose groups begin at `lanes`, and returns their angles.
template <Method kMethod>
__device__ __forceinline__ Angles Orient(const Options& options, const Bases& bases, unsigned lanes,
                                         OrientationScratch& scratch, Keypoint& point) {
  math::ClearFrame(point);
  if (kMethod == Method::kLowe && options.affine_shape) FitShapes(options, bases, lanes, point);
  Angles own{1, 0};
  if (options.upright) return own;

  using Scratch = OrientationScratch;
  static constexpr Voters<kMethod> kVoters{};
  constexpr int kTurns = Voters<kMethod>::kTurns;
  typename Voters<kMethod>::Voter voters[kTurns];
  for (int i = 0; i < kTurns; ++i) voters[i] = kVoters.at[i][Lane()];
  const auto owned = Owned<Scratch::kSide>::Load();
  const math::Grid own_grid = math::OrientationGrid(options, bases.octaves, point);
  const float own_falloff = math::ClassicFalloff(options, own_grid, point);
  ForEachLane(lanes, [&](int lane) {
    StoreSamples(Patch(bases, Mirrored(own_grid), lane), owned, scratch);
    const float falloff = kMethod == Method::kClassic ? From(lane, own_falloff) : 0;
    float votes[kTurns];
    float octants[kTurns];
#pragma unroll
    for (int i = 0; i < kTurns; ++i) {
      auto [index, weight] = voters[i];
      if (kMethod == Method::kClassic)
        weight = math::ClassicOrientationWeight(Scratch::U(index), Scratch::V(index), falloff);
      const float* at = scratch.samples + index;
      const math::Polar gradient = math::ToPolar(at[1] - at[-1], at[Scratch::kPitch] - at[-Scratch::kPitch]);
      votes[i] = weight * gradient.magnitude;
      octants[i] = gradient.octant;
    }
    const Angles angles = PickPeaks(Vote<kMethod>(votes, octants, scratch), math::SmoothingPasses(kMethod),
                                    options.max_orientations);
    if (IsInGroupOf(lane)) own = angles;
  });
  return own;
}

}  // namespace cudasift::device
