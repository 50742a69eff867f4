// A point's affine shape and its angles, by one warp.
#pragma once

#include "device/patch.cuh"

namespace cudasift::device {

// One step of Baumberg's affine adaptation, from the second moment matrix.
__device__ __forceinline__ void FitShape(const Options& options, const Bases& bases, Keypoint& point) {
  constexpr int kSide = math::kShapeSamples;
  const math::Grid grid = math::ShapeGrid(options, bases.octaves, point);
  const Gradients gradients = SampleLevelGradients<kSide>(bases.Of(grid), grid);
  const Owned<kSide> owned;
  float xx = 0;
  float xy = 0;
  float yy = 0;
  ForEachOwned([&](int column, int row) {
    const float u = owned.U(column);
    const float v = owned.V(row);
    const float gu = gradients.u[column][row];
    const float gv = gradients.v[column][row];
    const float weight = fmaxf(fabsf(u), fabsf(v)) < kSide / 2 - 1 ? math::ShapeWeight(u, v) : 0;
    const float share = weight * rsqrtf(gu * gu + gv * gv + 1e-30F);
    xx += share * gu * gu;
    xy += share * gu * gv;
    yy += share * gv * gv;
  });
  math::SetShape(WarpTotal(xx), WarpTotal(xy), WarpTotal(yy), point);
}

// Votes are integers, so their order does not matter. Copies of the histogram keep lanes from waiting for
// each other.
struct OrientationHistogram {
  static constexpr int kCopies = 4;
  alignas(16) unsigned votes[math::kOrientationBins + 1][kCopies];  // the last bin is the first again
};

// Returns the height of the lane's bin. `histogram` is the warp's own, in shared memory.
template <Method kMethod>
__device__ __forceinline__ float Vote(const Gradients& gradients, float falloff,
                                      OrientationHistogram& histogram) {
  constexpr int kSide = math::kOrientationSamples;
  constexpr int kBins = math::kOrientationBins;
  auto* bins = reinterpret_cast<uint4*>(histogram.votes);
  __syncwarp();
  bins[Lane()] = {};
  if (Lane() == 0) bins[kBins] = {};

  const Owned<kSide> owned;
  float votes[2][4];
  float largest = 1e-30F;
  ForEachOwned([&](int column, int row) {
    const float gu = gradients.u[column][row];
    const float gv = gradients.v[column][row];
    const float weight = math::OrientationWeight(kMethod, owned.U(column), owned.V(row), falloff);
    votes[column][row] = weight * math::FastSqrt(gu * gu + gv * gv);
    largest = fmaxf(largest, votes[column][row]);
  });
  const float scale = __fdividef(0x1p21F, WarpLargest(largest));
  __syncwarp();

  // Added to a small float, this leaves the nearest integer in the low bits.
  constexpr float kRounder = 0x1.8p23F;
  const auto whole = [&](float a, float b) {
    return __float_as_uint(fmaf(a, b, kRounder)) - __float_as_uint(kRounder);
  };
  ForEachOwned([&](int column, int row) {
    const float octant = math::Octant(gradients.u[column][row], gradients.v[column][row]);
    const float position = octant * (kBins / 8.0F) - (kMethod == Method::kClassic ? 0 : 0.5F);
    const float rounded = __fadd_rn(position, kRounder);
    unsigned* bin =
        &histogram.votes[__float_as_uint(rounded) % kBins][Lane() / 4 % OrientationHistogram::kCopies];
    const float vote = votes[column][row] * scale;
    if constexpr (kMethod == Method::kClassic) {
      atomicAdd(bin, whole(vote, 1));
    } else {
      const float offset = position - __fadd_rn(rounded, -kRounder);
      atomicAdd(bin, whole(vote, 0.5F - offset));
      atomicAdd(bin + OrientationHistogram::kCopies, whole(vote, 0.5F + offset));
    }
  });
  __syncwarp();
  const auto sum = [&](int bin) { return bins[bin].x + bins[bin].y + bins[bin].z + bins[bin].w; };
  return static_cast<float>(sum(Lane()) + (Lane() == 0 ? sum(kBins) : 0));
}

struct Angles {
  int count;
  float own;  // lane i has angle i
};

// Here a lane owns a bin.
__device__ __forceinline__ Angles PickPeaks(float height, int passes, int most) {
  const auto beside = [&](int step) { return __shfl_sync(kAllLanes, height, Lane() + step); };
#pragma unroll
  for (int pass = 0; pass < passes; ++pass) height = 2 * height + (beside(kWarp - 1) + beside(1));
  const float before = beside(kWarp - 1);
  const float after = beside(1);
  const float angle = math::PeakAngle(Lane(), before, height, after);
  float peak = height > before && height >= after ? height : 0;

  Angles angles{0, 0};
  float least = 0;
  while (angles.count < most) {
    const float highest = WarpLargest(peak);
    if (highest == 0 || highest < least) break;
    least = fmaxf(least, math::kSecondPeak * highest);
    const int bin = __ffs(static_cast<int>(__ballot_sync(kAllLanes, peak == highest))) - 1;
    const float chosen = __shfl_sync(kAllLanes, angle, bin);
    if (Lane() == angles.count) angles.own = chosen;
    if (Lane() == bin) peak = 0;
    ++angles.count;
  }
  angles.count = max(angles.count, 1);
  return angles;
}

// Sets the point's shape and its first angle.
template <Method kMethod>
__device__ __forceinline__ Angles Orient(const Options& options, const Bases& bases,
                                         OrientationHistogram& histogram, Keypoint& point) {
  math::ClearFrame(point);
  if (kMethod == Method::kLowe && options.affine_shape) FitShape(options, bases, point);
  if (options.upright) return {1, 0};

  const math::Grid grid = math::OrientationGrid(options, bases.octaves, point);
  const Gradients gradients = SampleLevelGradients<math::kOrientationSamples>(bases.Of(grid), grid);
  const float height = Vote<kMethod>(gradients, math::OrientationFalloff(options, grid, point), histogram);
  const Angles angles = PickPeaks(height, math::SmoothingPasses(kMethod), options.max_orientations);
  point.angle = __shfl_sync(kAllLanes, angles.own, 0);
  return angles;
}

}  // namespace cudasift::device
