// A point's affine shape and its angles, by one warp.
#pragma once

#include "device/patch.cuh"

namespace cudasift::device {

struct ShapeWeights {
  __device__ constexpr float operator()(float u, float v) const {
    constexpr float kRim = math::kShapeSamples / 2 - 1;
    return math::Max(u * u, v * v) < kRim * kRim ? math::ShapeWeight(u, v) : 0;
  }
};

// One step of Baumberg's affine adaptation, from the second moment matrix.
__device__ __forceinline__ void FitShape(const Options& options, const Bases& bases, Keypoint& point) {
  constexpr int kSide = math::kShapeSamples;
  const math::Grid grid = math::ShapeGrid(options, bases.octaves, point);
  const Gradients gradients = SampleLevelGradients<kSide>(bases.Of(grid), grid);
  static constexpr Window<kSide> kWindow{ShapeWeights()};
  float weights[2][4];
  kWindow.Load(weights);
  float xx = 0;
  float xy = 0;
  float yy = 0;
  ForEachOwned([&](int column, int row) {
    const float gu = gradients.u[column][row];
    const float gv = gradients.v[column][row];
    const float share = weights[column][row] * rsqrtf(gu * gu + gv * gv + 1e-30F);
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

struct OrientationWeights {
  __device__ constexpr float operator()(float u, float v) const { return math::OrientationWeight(u, v); }
};

// Returns the height of the lane's bin. `histogram` is the warp's own, in shared memory.
template <Method kMethod>
__device__ __forceinline__ float Vote(const Gradients& gradients, const float (&weights)[2][4],
                                      OrientationHistogram& histogram) {
  constexpr int kBins = math::kOrientationBins;
  auto* bins = reinterpret_cast<uint4*>(histogram.votes);
  __syncwarp();
  bins[Lane()] = {};
  if (Lane() == 0) bins[kBins] = {};

  float votes[2][4];
  float octants[2][4];
  float largest = 1e-30F;
  ForEachOwned([&](int column, int row) {
    const math::Polar gradient = math::ToPolar(gradients.u[column][row], gradients.v[column][row]);
    votes[column][row] = weights[column][row] * gradient.magnitude;
    octants[column][row] = gradient.octant;
    largest = fmaxf(largest, votes[column][row]);
  });
  const float scale = __fdividef(0x1p21F, WarpLargest(largest));
  __syncwarp();

  // Added to a small float, this leaves the nearest integer in the low bits.
  constexpr float kRounder = 0x1.8p23F;
  constexpr float kBinsAnOctant = kBins / 8.0F;
  ForEachOwned([&](int column, int row) {
    const float octant = octants[column][row];
    const float rounded = kMethod == Method::kClassic ? fmaf(octant, kBinsAnOctant, kRounder)
                                                      : __fmaf_rd(octant, kBinsAnOctant, kRounder);
    unsigned* bin =
        &histogram.votes[__float_as_uint(rounded) % kBins][Lane() / 4 % OrientationHistogram::kCopies];
    const float vote = __fmul_rn(votes[column][row], scale);
    const float share = fmaf(octant, kBinsAnOctant, kRounder - rounded);
    const unsigned next = __float_as_uint(kMethod == Method::kLowe ? fmaf(vote, share, kRounder) : kRounder);
    atomicAdd(bin, __float_as_uint(vote + kRounder) - next);
    if (kMethod == Method::kLowe)
      atomicAdd(bin + OrientationHistogram::kCopies, next - __float_as_uint(kRounder));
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
  for (int pass = 0; pass < passes; pass += 2)  // two at once
    height = 6 * height + 4 * (beside(kWarp - 1) + beside(1)) + (beside(kWarp - 2) + beside(2));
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
  constexpr int kSide = math::kOrientationSamples;
  float weights[2][4];
  if constexpr (kMethod == Method::kClassic) {
    const float falloff = math::ClassicFalloff(options, grid, point);
    const Owned<kSide> owned;
    ForEachOwned([&](int column, int row) {
      weights[column][row] = math::ClassicOrientationWeight(owned.U(column), owned.V(row), falloff);
    });
  } else {
    static constexpr Window<kSide> kWindow{OrientationWeights()};
    kWindow.Load(weights);
  }
  const float height = Vote<kMethod>(SampleLevelGradients<kSide>(bases.Of(grid), grid), weights, histogram);
  const Angles angles = PickPeaks(height, math::SmoothingPasses(kMethod), options.max_orientations);
  point.angle = __shfl_sync(kAllLanes, angles.own, 0);
  return angles;
}

}  // namespace cudasift::device
