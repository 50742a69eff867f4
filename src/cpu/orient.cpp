#include "cpu/orient.hpp"

#include <algorithm>

namespace cudasift::cpu {
namespace {

using ShapePatch = Orienter::ShapePatch;
using AnglePatch = Orienter::AnglePatch;
using AngleWeights = std::array<float, AnglePatch::kGradients>;

constexpr int kBins = math::kOrientationBins;
using OrientationHistogram = std::array<float, kBins>;

AngleWeights ClassicWeights(const Options& options, const math::Grid& grid, const Keypoint& point) {
  const float falloff = math::ClassicFalloff(options, grid, point);
  return AnglePatch::Weights([&](float u, float v) { return math::ClassicOrientationWeight(u, v, falloff); });
}

// Affine adaptation, from the second-moment matrix. device/orient.cuh does the same in a warp.
CUDASIFT_VECTORISED void FitShape(const Pyramid& pyramid, const math::Grid& grid, const float* weights,
                                  Keypoint& point) {
  constexpr int kCount = ShapePatch::kGradients;
  const ShapePatch patch(pyramid, grid);
  alignas(64) float shares[kCount];
  for (int i = 0; i < kCount; ++i) {
    const float gu = patch.AlongU(i);
    const float gv = patch.AlongV(i);
    shares[i] = weights[i] * math::InverseSqrt(gu * gu + gv * gv + 1e-30F);
  }
  math::SetShape(Sum<kCount>([&](int i) { return shares[i] * patch.AlongU(i) * patch.AlongU(i); }),
                 Sum<kCount>([&](int i) { return shares[i] * patch.AlongU(i) * patch.AlongV(i); }),
                 Sum<kCount>([&](int i) { return shares[i] * patch.AlongV(i) * patch.AlongV(i); }), point);
}

CUDASIFT_VECTORISED OrientationHistogram Vote(const AnglePatch& patch, const AngleWeights& weights,
                                              Method method) {
  constexpr int kCount = AnglePatch::kGradients;
  const float rounding = method == Method::kClassic ? 0.5F : 0;
  const float sharing = method == Method::kClassic ? 0 : 1;
  alignas(64) int bins[kCount];
  alignas(64) float shares[kCount][2];
  for (int i = 0; i < kCount; ++i) {
    const math::Polar gradient = math::ToPolar(patch.AlongU(i), patch.AlongV(i));
    const float vote = weights[i] * gradient.magnitude;
    const float position = gradient.octant * (kBins / 8.0F) + (kBins + rounding);
    const int bin = static_cast<int>(position);
    const float next = vote * sharing * (position - static_cast<float>(bin));
    bins[i] = bin & (kBins - 1);
    shares[i][0] = vote - next;
    shares[i][1] = next;
  }

  // Neighbours often share a bin. Private copies of the histogram break the dependency between their
  // additions.
  constexpr int kCopies = 4;
  Float2 sums[kCopies][kBins] = {};
  for (int i = 0; i < kCount; i += kCopies) {
    for (int copy = 0; copy < kCopies; ++copy) {
      sums[copy][bins[i + copy]] += Float2{shares[i + copy][0], shares[i + copy][1]};
    }
  }
  for (int bin = 0; bin < kBins; ++bin) sums[0][bin] += sums[1][bin] + (sums[2][bin] + sums[3][bin]);
  OrientationHistogram histogram{};
  for (int bin = 0; bin < kBins; ++bin)
    histogram[bin] = sums[0][bin][0] + sums[0][(bin - 1) & (kBins - 1)][1];
  return histogram;
}

CUDASIFT_VECTORISED void Smooth(OrientationHistogram& histogram, int passes) {
  for (int pass = 0; pass < passes; ++pass) {
    std::array<float, kBins + 2> open{};
    open.front() = histogram.back();
    std::copy(histogram.begin(), histogram.end(), open.begin() + 1);
    open.back() = histogram.front();
    for (int bin = 0; bin < kBins; ++bin) histogram[bin] = 2 * open[bin + 1] + (open[bin] + open[bin + 2]);
  }
}

// The dominant orientations, by the rule in math/patch.hpp. device/orient.cuh does the same in a warp.
CUDASIFT_VECTORISED Angles PickPeaks(const OrientationHistogram& histogram, int most) {
  const auto at = [&](int bin) { return histogram[bin & (kBins - 1)]; };
  OrientationHistogram peaks{};
  for (int bin = 0; bin < kBins; ++bin) {
    peaks[bin] = histogram[bin] > at(bin - 1) ? histogram[bin] : 0;
    peaks[bin] = histogram[bin] >= at(bin + 1) ? peaks[bin] : 0;
  }
  Angles angles{};
  float least = 0;
  while (angles.count < most) {
    const auto bin = static_cast<int>(std::max_element(peaks.begin(), peaks.end()) - peaks.begin());
    if (peaks[bin] == 0 || peaks[bin] < least) break;
    least = math::Max(least, math::kSecondPeak * peaks[bin]);
    angles.at[angles.count++] = math::PeakAngle(bin, at(bin - 1), at(bin), at(bin + 1));
    peaks[bin] = 0;
  }
  angles.count = math::Max(angles.count, 1);
  return angles;
}

CUDASIFT_VECTORISED Angles FindAngles(const Options& options, const Pyramid& pyramid, const math::Grid& grid,
                                      const AngleWeights& weights) {
  OrientationHistogram histogram = Vote(AnglePatch(pyramid, grid), weights, options.method);
  Smooth(histogram, math::SmoothingPasses(options.method));
  return PickPeaks(histogram, options.max_orientations);
}

}  // namespace

Orienter::Orienter(const Options& options)
    : options_(options),
      shape_weights_(ShapePatch::Weights([](float u, float v) { return math::ShapeWeight(u, v); })),
      angle_weights_(AnglePatch::Weights([](float u, float v) { return math::OrientationWeight(u, v); })) {}

Angles Orienter::Orient(const Pyramid& pyramid, Keypoint& point) const {
  const bool classic = options_.method == Method::kClassic;
  math::ClearFrame(point);
  if (options_.affine_shape && !classic) {
    Vectorised<FitShape>(pyramid, math::ShapeGrid(options_, pyramid.Octaves(), point), shape_weights_.data(),
                         point);
  }
  if (options_.upright) return {1, {}};

  const math::Grid grid = math::OrientationGrid(options_, pyramid.Octaves(), point);
  const Angles angles = Vectorised<FindAngles>(
      options_, pyramid, grid, classic ? ClassicWeights(options_, grid, point) : angle_weights_);
  point.angle = angles.at[0];
  return angles;
}

}  // namespace cudasift::cpu
