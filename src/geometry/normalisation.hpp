// Correspondences in pixels, Hartley normalisation, and what the models that are matrices in pixels share.
#pragma once

#include "geometry/problem.hpp"
#include "math/matrix.hpp"

namespace cudasift::math {

// A point of the first image and its match in the second.
struct PixelPair {
  static constexpr int kCoordinates = 4;
  static constexpr int kFetchesAtOnce = 4;

  float ax;
  float ay;
  float bx;
  float by;

  static CUDASIFT_HD bool FromPoints(const RansacProblem& /*problem*/, const float* a, const float* b,
                                     PixelPair& pair) {
    pair = {a[0], a[1], b[0], b[1]};
    return true;
  }

  static CUDASIFT_HD PixelPair Load(const float* at, int pitch) {
    return {at[0], at[pitch], at[2 * pitch], at[3 * pitch]};
  }

  CUDASIFT_HD void Store(float* at, int pitch) const {
    at[0] = ax;
    at[pitch] = ay;
    at[2 * pitch] = bx;
    at[3 * pitch] = by;
  }

  [[nodiscard]] CUDASIFT_HD PixelPair WithSecondOf(const PixelPair& other) const {
    return {ax, ay, other.bx, other.by};
  }

  // The squared distances in both images, added.
  [[nodiscard]] CUDASIFT_HD float Separation(const PixelPair& other) const {
    const PixelPair d{ax - other.ax, ay - other.ay, bx - other.bx, by - other.by};
    return d.ax * d.ax + d.ay * d.ay + d.bx * d.bx + d.by * d.by;
  }
};

// Hartley normalisation (In defense of the eight-point algorithm, PAMI 1997), of each minimal sample: its
// points lie around 0 and about 1 apart. There single precision is enough, however small a part of the images
// they cover and wherever the outliers are.
struct Normalisation {
  PixelPair origin;
  float scale;  // for both images

  [[nodiscard]] CUDASIFT_HD PixelPair Of(const PixelPair& pair) const {
    return {pair.ax * scale + origin.ax, pair.ay * scale + origin.ay, pair.bx * scale + origin.bx,
            pair.by * scale + origin.by};
  }

  // The same as a matrix, from the caller's points of the first image (0) or the second (1).
  [[nodiscard]] CUDASIFT_HD Mat3<double> Matrix(const RansacProblem& problem, int image) const {
    const Frame& frame = problem.frames[image];
    const double s = scale * frame.scale;
    return {{s, 0, (image == 0 ? origin.ax : origin.bx) - s * frame.origin[0], 0, s,
             (image == 0 ? origin.ay : origin.by) - s * frame.origin[1], 0, 0, 1}};
  }
};

struct NormalisedMatrix {
  Normalisation normalisation;
  Mat3<float> matrix;  // between normalised points
  float falloff;       // 1 / threshold^2, there
};

// The base of their estimators. See models.hpp.
class PixelEstimator {
 public:
  using Pair = PixelPair;
  using Model = NormalisedMatrix;
  using Simpler = void;
  static constexpr bool kSolvesSlowly = false;
  // A wider line refuses more models that their points hardly determine, and more thin overlaps.
  static constexpr float kLineWidth = 1.5F;

  CUDASIFT_HD PixelEstimator(const RansacProblem& problem, float threshold)
      : threshold_(threshold), mirrors_(problem.mirrors) {}

  [[nodiscard]] CUDASIFT_HD float Threshold() const { return threshold_; }
  static CUDASIFT_HD PixelPair InPixels(const Pair& pair) { return pair; }
  static CUDASIFT_HD Normalisation NormalisationOf(const Model& model) { return model.normalisation; }

 protected:
  [[nodiscard]] CUDASIFT_HD bool AllowsMirrors() const { return mirrors_; }

  [[nodiscard]] CUDASIFT_HD float Falloff(const Normalisation& normalisation) const {
    return FastDivide(1, threshold_ * normalisation.scale * threshold_ * normalisation.scale);
  }

  // Normalises the pairs, by a power of two, and fills in all of the model but its matrix. False if the
  // points of either image coincide.
  template <int kCount>
  CUDASIFT_HD bool Normalise(Pair (&pairs)[kCount], Model& model) const {
    constexpr float kEach = 1.0F / kCount;
    Pair mean{};
    CUDASIFT_UNROLLED
    for (const Pair& p : pairs) {
      mean = {mean.ax + kEach * p.ax, mean.ay + kEach * p.ay, mean.bx + kEach * p.bx, mean.by + kEach * p.by};
    }
    float spread_a = 0;
    float spread_b = 0;
    CUDASIFT_UNROLLED
    for (const Pair& p : pairs) {
      spread_a += kEach * (fabsf(p.ax - mean.ax) + fabsf(p.ay - mean.ay));
      spread_b += kEach * (fabsf(p.bx - mean.bx) + fabsf(p.by - mean.by));
    }
    if (!(spread_a * spread_b > 1e-20F)) return false;
    const float scale = PowerOfTwo(-FloorLog2(spread_a * spread_b) / 2);
    model.normalisation = {{-mean.ax * scale, -mean.ay * scale, -mean.bx * scale, -mean.by * scale}, scale};
    model.falloff = Falloff(model.normalisation);
    CUDASIFT_UNROLLED
    for (Pair& pair : pairs) pair = model.normalisation.Of(pair);
    return true;
  }

 private:
  float threshold_;
  bool mirrors_;
};

}  // namespace cudasift::math
