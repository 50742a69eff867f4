// Correspondences as rays, and what the estimators of a pose share. Of those, this is the one for a
// camera that only rotates.
#pragma once

#include "geometry/normalisation.hpp"
#include "math/least_squares.hpp"

namespace cudasift::math {

// The bearing vectors of a match, with the lengths that Lens gives them.
struct RayPair {
  static constexpr int kCoordinates = 6;
  static constexpr int kFetchesAtOnce = 1;  // unprojection is long

  Vec3 a;
  Vec3 b;

  static CUDASIFT_HD bool FromPoints(const RansacProblem& problem, const float* from, const float* to,
                                     RayPair& pair) {
    return problem.lenses[0].Unproject(from[0], from[1], pair.a) &&
           problem.lenses[1].Unproject(to[0], to[1], pair.b);
  }

  static CUDASIFT_HD RayPair Load(const float* at, int pitch) {
    return {{at[0], at[pitch], at[2 * pitch]}, {at[3 * pitch], at[4 * pitch], at[5 * pitch]}};
  }

  CUDASIFT_HD void Store(float* at, int pitch) const {
    const float values[kCoordinates] = {a.x, a.y, a.z, b.x, b.y, b.z};
    CUDASIFT_UNROLLED
    for (int k = 0; k < kCoordinates; ++k) at[k * pitch] = values[k];
  }

  [[nodiscard]] CUDASIFT_HD RayPair WithSecondOf(const RayPair& other) const { return {a, other.b}; }

  [[nodiscard]] CUDASIFT_HD float Separation(const RayPair& other) const {
    return Dot(a - other.a, a - other.a) + Dot(b - other.b, b - other.b);
  }
};

// Two unit vectors at right angles to a third, and to each other.
struct Tangents {
  Vec3 u;
  Vec3 v;
};

// Duff et al., Building an orthonormal basis, revisited, JCGT 2017.
CUDASIFT_HD Tangents TangentsOf(const Vec3& t) {
  const float sign = copysignf(1, t.z);
  const float k = FastDivide(-1, sign + t.z);
  return {{1 + sign * k * t.x * t.x, sign * k * t.x * t.y, -sign * t.x},
          {k * t.x * t.y, sign + k * t.y * t.y, -t.y}};
}

// The rotation from the frame that two directions span to that of two others.
CUDASIFT_HD Mat3<float> RotationBetween(const Vec3& from_first, const Vec3& from_second, const Vec3& to_first,
                                        const Vec3& to_second) {
  const auto frame = [](const Vec3& first, const Vec3& second) {
    const Vec3 x = Unit(Unit(first) + Unit(second));
    const Vec3 y = Unit(Cross(first, second));
    const Vec3 z = Cross(x, y);
    return Mat3<float>{{x.x, x.y, x.z, y.x, y.y, y.z, z.x, z.y, z.z}};
  };
  return NearestRotation(Product(Transposed(frame(to_first, to_second)), frame(from_first, from_second)), 1);
}

// x_b = R x_a + t.
struct Motion {
  Mat3<float> rotation;
  Vec3 translation;  // between two cameras, of unit length or 0
};

// A perspective camera's errors are measured in its undistorted image, and another's on the unit sphere, with
// as many pixels to the radian as at its centre.
class RayEstimator {
 public:
  using Pair = RayPair;
  using Model = Motion;
  static constexpr bool kSolvesSlowly = false;
  static constexpr float kLineWidth = PixelEstimator::kLineWidth;

  CUDASIFT_HD RayEstimator(const RansacProblem& problem, float threshold)
      : threshold_(threshold), a_(problem.lenses[0], threshold), b_(problem.lenses[1], threshold) {}

  [[nodiscard]] CUDASIFT_HD float Threshold() const { return threshold_; }

  // The gnomonic projection, which keeps straight lines straight.
  [[nodiscard]] CUDASIFT_HD PixelPair InPixels(const Pair& pair) const {
    const auto gain = [](const Vec3& ray, float focal) {
      return FastDivide(focal, copysignf(FastMax(fabsf(ray.z), 0.01F), ray.z));
    };
    const float a = gain(pair.a, a_.focal);
    const float b = gain(pair.b, b_.focal);
    return {a * pair.a.x, a * pair.a.y, b * pair.b.x, b * pair.b.y};
  }

  [[nodiscard]] CUDASIFT_HD Normalisation NormalisationOf(const Model& /*model*/) const {
    return {{}, FastDivide(1, a_.focal)};
  }

  static CUDASIFT_HD bool IsPossible(const Model& model) { return Determinant(model.rotation) > 0.5F; }

 protected:
  // How one camera's rays may move.
  struct Metric {
    CUDASIFT_HD Metric(const Lens& lens, float threshold)
        : focal((lens.focal.x + lens.focal.y) / 2),
          variance(FastDivide(threshold * threshold, focal * focal)),
          along_z(lens.IsPerspective() ? 0 : 1) {}

    float focal;
    float variance;  // the squared threshold, in radians
    float along_z;   // 0 on the plane z = 1
  };

  [[nodiscard]] CUDASIFT_HD const Metric& First() const { return a_; }
  [[nodiscard]] CUDASIFT_HD const Metric& Second() const { return b_; }

  struct Fraction {
    float above;
    float below;
  };

  // How far both points must move for R a and b to be parallel: the tangent of the angle between them,
  // squared.
  [[nodiscard]] CUDASIFT_HD Fraction SquaredParallax(const Vec3& turned, const Vec3& b) const {
    const Vec3 across = Cross(turned, b);
    const float along = Dot(turned, b);
    return {Dot(across, across), (along + fabsf(along)) * fabsf(along) * ((a_.variance + b_.variance) / 2)};
  }

  // exp(-[step]x) R, by the Cayley transform.
  static CUDASIFT_HD Mat3<float> TurnedBack(const Mat3<float>& rotation, const float* step) {
    const Vec3 half{-step[0] / 2, -step[1] / 2, -step[2] / 2};
    const Mat3<float> skew = Skew(half.x, half.y, half.z);
    const Mat3<float> once = Product(skew, rotation);
    return Plus(rotation, FastDivide(2, 1 + Dot(half, half)), Plus(once, 1.0F, Product(skew, once)));
  }

 private:
  float threshold_;
  Metric a_;
  Metric b_;
};

class Rotation : public RayEstimator {
 public:
  static constexpr int kMinimalPairs = 2;
  static constexpr int kMaxSolutions = 1;
  static constexpr int kParameters = 3;
  static constexpr int kLocalSteps = 3;

  using RayEstimator::RayEstimator;

  static CUDASIFT_HD int Solve(Pair (&pairs)[2], Model (&solutions)[1]) {
    solutions[0] = {RotationBetween(pairs[0].a, pairs[1].a, pairs[0].b, pairs[1].b), {}};
    return IsPossible(solutions[0]) ? 1 : 0;
  }

  [[nodiscard]] CUDASIFT_HD float SquaredError(const Model& model, const Pair& pair) const {
    const Fraction parallax = SquaredParallax(model.rotation * pair.a, pair.b);
    return FastDivide(parallax.above, parallax.below);
  }

  // The residual is R a - b, between unit vectors.
  template <class Sums>
  static CUDASIFT_HD void AddPair(const Model& model, const Pair& pair, float weight, Sums& sums) {
    const Vec3 p = InverseSqrt(Dot(pair.a, pair.a) + 1e-20F) * (model.rotation * pair.a);
    const Vec3 residual = p - InverseSqrt(Dot(pair.b, pair.b) + 1e-20F) * pair.b;
    const float jacobian[3][3] = {{0, p.z, -p.y}, {-p.z, 0, p.x}, {p.y, -p.x, 0}};
    AddResidual<0b110U>(jacobian[0], residual.x, weight, sums);
    AddResidual<0b101U>(jacobian[1], residual.y, weight, sums);
    AddResidual<0b011U>(jacobian[2], residual.z, weight, sums);
  }

  static CUDASIFT_HD Model Improved(const Model& model, const float* sums) {
    float step[3];
    NormalEquations<3>(sums).Step(step);
    return {TurnedBack(model.rotation, step), {}};
  }
};

}  // namespace cudasift::math
