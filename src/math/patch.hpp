// Affine shape, orientation and descriptor: where their patches are sampled, and how gradients are weighted.
//
// Each reads a square grid from one octave's base image, bilinearly and clamped to the edge. A gradient is a
// central difference, so a grid of n has (n - 2)^2. (u, v) counts samples from the grid's centre. All start
// from a Keypoint as it is returned, so describing one again gives the same bytes.
#pragma once

#include "cudasift/features.hpp"
#include "cudasift/options.hpp"
#include "math/common.hpp"
#include "math/recipe.hpp"

namespace cudasift::math {

// Sample (u, v) lies at (x + u ux + v vx, y + u uy + v vy), in pixels of `octave`.
struct Grid {
  int octave;
  float x;
  float y;
  float ux;
  float uy;
  float vx;
  float vy;
};

// The octave whose base image's blur is nearest `blur` times the point's scale; for kClassic, the point's own
// octave.
CUDASIFT_HD int SourceOctave(const Options& options, int octaves, float scale, float blur) {
  const float reach = options.method == Method::kClassic ? 1.0717735F  // 2^(1/10): half a level
                                                         : FastDivide(blur * 1.4142135F, options.base_sigma);
  return Clamp(FloorLog2(scale * reach) + (options.upscale ? 1 : 0), 0, octaves - 1);
}

// Samples `step` times the point's scale apart, turned by the angle of (cosine, sine), through its shape.
CUDASIFT_HD Grid MakeGrid(const Options& options, int octaves, const Keypoint& point, float blur, float step,
                          float cosine, float sine) {
  const int octave = SourceOctave(options, octaves, point.scale, blur);
  const float zoom = PowerOfTwo((options.upscale ? 1 : 0) - octave);
  const float c = cosine * step * point.scale * zoom;
  const float s = sine * step * point.scale * zoom;
  const float* m = point.shape;
  return {octave,
          point.x * zoom,
          point.y * zoom,
          m[0] * c + m[1] * s,
          m[2] * c + m[3] * s,
          m[1] * c - m[0] * s,
          m[3] * c - m[2] * s};
}

CUDASIFT_HD void ClearFrame(Keypoint& point) {
  point = {point.x, point.y, point.scale, 0, point.response, {1, 0, 0, 1}, point.rank};
}

// ---- Affine shape adaptation (Baumberg 2000), in one step. With the shape still the identity, the
// second-moment matrix M is the sum of ShapeWeight g g' / |g| over the gradients g.

inline constexpr int kShapeSamples = 16;

CUDASIFT_HD Grid ShapeGrid(const Options& options, int octaves, const Keypoint& point) {
  return MakeGrid(options, octaves, point, 0.7F * 1.5F, 1.5F, 1, 0);
}

CUDASIFT_HD constexpr float ShapeWeight(float u, float v) {
  return ConstantExp((u * u + v * v) * (-0.5F / (3.5F * 3.5F)));
}

// M^(-1/4), scaled to unit area, with the ratio of M's eigenvalues clamped to 16. Baumberg's full step is
// M^(-1/2).
CUDASIFT_HD void SetShape(float xx, float xy, float yy, Keypoint& point) {
  const float inverse_trace = FastDivide(1, xx + yy + 1e-30F);
  const float along = (xx - yy) * inverse_trace;
  const float across = 2 * xy * inverse_trace;
  const float gap = FastSqrt(along * along + across * across);
  const float held = Min(gap, 15.0F / 17);
  const float stretch = FastSqrt(FastSqrt(FastSqrt(FastDivide(1 + held, 1 - held))));
  const float mean = (stretch + FastDivide(1, stretch)) / 2;
  const float skew = FastDivide(stretch - mean, gap + 1e-30F);
  point.shape[0] = mean - skew * along;
  point.shape[1] = point.shape[2] = -skew * across;
  point.shape[3] = mean + skew * along;
}

// ---- Orientation assignment (Lowe 2004). Each gradient adds OrientationWeight |g| to a histogram of 32
// bins, with bin b centred on the direction b / 32 of a turn: interpolated between the two nearest, or for
// kClassic all to the nearest. The histogram is then smoothed SmoothingPasses times by 1 2 1. Its peaks (over
// the bin before, and not under the bin after) of at least kSecondPeak times the highest give the angles,
// highest first and of equals the lower bin first. Without a peak the angle is 0.

inline constexpr int kOrientationSamples = 16;
inline constexpr float kOrientationStep = 0.425F;  // between samples, in sigmas of the window
inline constexpr int kOrientationBins = 32;
inline constexpr int kMaxOrientations = 4;
inline constexpr float kSecondPeak = 0.8F;

CUDASIFT_HD constexpr int SmoothingPasses(Method method) { return method == Method::kClassic ? 2 : 6; }

// kClassic's samples are one base pixel apart. It uses 11 x 11 of the gradients, so its grid is off centre.
CUDASIFT_HD Grid OrientationGrid(const Options& options, int octaves, const Keypoint& point) {
  Grid grid = MakeGrid(options, octaves, point, 0.7F, kOrientationStep * options.orientation_window, 1, 0);
  if (options.method == Method::kClassic) grid = {grid.octave, grid.x + 0.5F, grid.y + 0.5F, 1, 0, 0, 1};
  return grid;
}

// A Gaussian window, in which kLowe's samples keep their places.
CUDASIFT_HD constexpr float OrientationWeight(float u, float v) {
  const float square = u * u + v * v;
  return square <= 7.1F * 7.1F ? ConstantExp(square * (-0.5F * kOrientationStep * kOrientationStep)) : 0;
}

// kClassic's window grows with the point's scale. This is 1 / (2 sigma^2), in samples.
CUDASIFT_HD float ClassicFalloff(const Options& options, const Grid& grid, const Keypoint& point) {
  const float sigma = FastDivide(options.orientation_window * point.scale, OctaveUnit(options, grid.octave));
  return FastDivide(0.5F, sigma * sigma);
}

CUDASIFT_HD float ClassicOrientationWeight(float u, float v, float falloff) {
  u += 0.5F;
  v += 0.5F;
  return FastMax(u * u, v * v) <= 25 ? FastExp(u * u * -falloff) * FastExp(v * v * -falloff) : 0;
}

// The vertex of the parabola through a peak and its neighbours, in [0, 2 pi).
CUDASIFT_HD float PeakAngle(int bin, float before, float peak, float after) {
  const float offset = FastDivide(after - before, 2 * ((peak - before) + (peak - after)));
  float angle = (static_cast<float>(bin) + offset) * (kTau / kOrientationBins);
  angle += angle < 0 ? kTau : 0;
  return angle < kTau ? angle : 0;
}

// ---- Descriptor (Lowe 2004), with trilinear interpolation. The gradient at (u, v) adds
// CellWeight(u, column) CellWeight(v, row) |g| to the cell 4 row + column, shared between the two bins
// nearest the octant of (gu, -gv), modulo 8. Domain-size pooling (DSP-SIFT; Dong and Soatto 2015) sums
// PooledSizes patches.
//
// kLowe reads 17 x 17 samples, three a cell. kClassic has 16 x 16 gradients, four a cell, and each has four
// samples of its own, one base pixel away along the grid's axes.

inline constexpr int kDescriptorSamples = 17;
inline constexpr int kClassicGradients = 16;

CUDASIFT_HD constexpr float SamplesPerCell(Method method) { return method == Method::kClassic ? 4 : 3; }

CUDASIFT_HD int PooledSizes(const Options& options) {
  return options.pool_sizes && options.method != Method::kClassic ? 3 : 1;
}

// `size` counts the pooled sizes from 0; cosine and sine are those of the point's angle.
CUDASIFT_HD Grid DescriptorGrid(const Options& options, int octaves, const Keypoint& point, int size,
                                float cosine, float sine) {
  float growth = 1;
  if (PooledSizes(options) > 1 && size != 1) growth = size == 0 ? 0.5946036F : 1.6817928F;  // 2^(-+3/4)
  const float step = growth * options.cell_width * (1 / SamplesPerCell(options.method));
  return MakeGrid(options, octaves, point, growth * options.source_blur, step, cosine, sine);
}

// Linear interpolation between cell centres, times a Gaussian window of two cells.
CUDASIFT_HD constexpr float CellWeight(Method method, float u, int cell) {
  const float cells = u * (1 / SamplesPerCell(method));
  const float offset = cells + 1.5F - static_cast<float>(cell);
  return Max(1 - Max(offset, -offset), 0.0F) * ConstantExp(cells * cells * -0.125F);
}

// The histogram is scaled to unit length and clamped here. kL2 then scales it to unit length again, and
// kRootSift to a sum of 1, of which it takes the roots (Arandjelovic and Zisserman 2012). A histogram of
// zeros stays so.
inline constexpr float kDescriptorClamp = 0.2F;

CUDASIFT_HD std::uint8_t DescriptorByte(float value) {
  return static_cast<std::uint8_t>(rintf(Min(value * 512, 255.0F)));
}

}  // namespace cudasift::math
