// The relative pose of two calibrated cameras, whose essential matrix is E = [t]x R: b' E a = 0.
#pragma once

#include "geometry/five_point.hpp"
#include "geometry/rays.hpp"

namespace cudasift::math {

class Essential : public RayEstimator {
 public:
  static constexpr float kDefaultThreshold = 1;
  static constexpr int kErrorDimensions = 1;
  static constexpr int kMinimalPairs = 5;
  static constexpr int kMaxSolutions = 4;  // of up to 10, hardly ever more pass the cheirality test
  static constexpr bool kSolvesSlowly = true;
  static constexpr int kParameters = 5;
  static constexpr int kLocalSteps = 6;
  using Simpler = Rotation;
  static constexpr float kSimplerThresholds = 2;  // a rotation's error has two dimensions

  using RayEstimator::RayEstimator;

  CUDASIFT_HD int Solve(Pair (&pairs)[5], Model (&solutions)[kMaxSolutions]) const {
    Mat3<float> rows[5];
    CUDASIFT_UNROLLED
    for (int i = 0; i < 5; ++i) rows[i] = Outer(pairs[i].b, pairs[i].a);
    const FivePoint solver(rows);
    float brackets[FivePoint::kMaxRoots] = {};
    const int roots = solver.Brackets(brackets);
    int count = 0;
    CUDASIFT_UNROLL(1)
    for (int i = 0; i < roots && count < kMaxSolutions; ++i) {
      if (Decompose(solver.Solution(brackets[i]), pairs, solutions[count])) ++count;
    }
    return count;
  }

  // With the rotation known, t lies in the plane of each pair's R a and b.
  static CUDASIFT_HD Model FromParallax(const Model& turn, const Pair (&pairs)[2]) {
    const Vec3 normal = Cross(turn.rotation * pairs[0].a, pairs[0].b);
    const Vec3 t = Unit(Cross(normal, Cross(turn.rotation * pairs[1].a, pairs[1].b)));
    return {turn.rotation, copysignf(1, Dot(Cross(pairs[0].b, t), normal)) * t};
  }

  // The Sampson distance. A point that would lie behind a camera fails the cheirality test, and must move
  // until it lies at infinity. With t = 0 that holds for all points, so a pure rotation is a model too.
  [[nodiscard]] CUDASIFT_HD float SquaredError(const Model& model, const Pair& pair) const {
    const Residual& r = ResidualOf(model, pair);
    const Fraction parallax = SquaredParallax(r.turned, pair.b);
    const bool in_front = FastMin(Dot(r.by_a, r.by_t), -Dot(r.by_b, r.by_t)) > 0;
    return FastDivide(in_front ? r.value * r.value : parallax.above,
                      in_front ? r.squared_gradient : parallax.below);
  }

  // A rotation's error, measured as a pose's is: the Sampson distances from the epipolar line that a
  // translation gives the pair, and from the line at right angles to that.
  [[nodiscard]] CUDASIFT_HD float SquaredErrorWithout(const Vec3& translation, const Mat3<float>& rotation,
                                                      const Pair& pair) const {
    const Residual& across = ResidualOf({rotation, translation}, pair);
    const Residual& along = ResidualOf({rotation, across.by_b}, pair);
    return FastDivide(across.value * across.value, across.squared_gradient) +
           FastDivide(along.value * along.value, along.squared_gradient);
  }

  // A pure rotation has no epipolar lines, and both images' errors count alike.
  [[nodiscard]] CUDASIFT_HD float Tolerance(const Model& model, const Pair& pair) const {
    const Residual& r = ResidualOf(model, pair);
    const float in_b = SquaredInSecond(r.by_b);
    return Second().focal *
           FastSqrt(in_b > 0 ? FastDivide(r.squared_gradient, in_b) : First().variance + Second().variance);
  }

  // The parameters are a small rotation, and two steps across t. The Sampson distance's Jacobian is that of
  // b' E a at the corrected points.
  template <class Sums>
  CUDASIFT_HD void AddPair(const Model& model, const Pair& pair, float weight, Sums& sums) const {
    const Residual& r = ResidualOf(model, pair);
    const float inverse = InverseSqrt(r.squared_gradient);
    const float w = weight > 0 ? inverse : 0;
    const float pull = r.value * w * w;
    const Vec3 axis = Column(model.rotation, 2);
    const Vec3 p =
        r.turned - pull * First().variance * (r.by_a - (1 - First().along_z) * Dot(axis, r.by_a) * axis);
    const Vec3 b = pair.b - pull * Second().variance * Vec3{r.by_b.x, r.by_b.y, Second().along_z * r.by_b.z};
    const Vec3 by_turn = w * Cross(p, Cross(b, model.translation));
    const Vec3 by_t = w * Cross(p, b);
    const Tangents across = TangentsOf(model.translation);
    const float jacobian[5] = {by_turn.x, by_turn.y, by_turn.z, Dot(by_t, across.u), Dot(by_t, across.v)};
    AddResidual(jacobian, r.value * w, weight, sums);
  }

  static CUDASIFT_HD Model Improved(const Model& model, const float* sums) {
    float step[5];
    NormalEquations<5>(sums).Step(step);
    const Tangents across = TangentsOf(model.translation);
    return {TurnedBack(model.rotation, step),
            Unit(model.translation - step[3] * across.u - step[4] * across.v)};
  }

  static CUDASIFT_HD void Report(const RansacProblem& /*problem*/, const Model& model, Summary& summary) {
    const Mat3<double> rotation = ReportPose(model, summary.rotation, summary.translation);
    const double* t = summary.translation;
    Store(Product(Skew(t[0], t[1], t[2]), rotation), summary.model);
  }

  // Returns the rotation.
  static CUDASIFT_HD Mat3<double> ReportPose(const Model& model, double (&rotation)[9],
                                             double (&translation)[3]) {
    const Mat3<double> exact = NearestRotation(Widened(model.rotation), 2);
    const double t[3] = {model.translation.x, model.translation.y, model.translation.z};
    const double inverse = 1 / sqrt(t[0] * t[0] + t[1] * t[1] + t[2] * t[2] + 1e-100);
    CUDASIFT_UNROLLED
    for (int i = 0; i < 3; ++i) translation[i] = t[i] * inverse;
    Store(exact, rotation);
    return exact;
  }

 private:
  // b' E a, the triple product of t, R a and b, and its gradient in each of them. It is held by reference,
  // since GCC keeps a const one in memory, and then does not vectorise the loop.
  struct Residual {
    float value;
    Vec3 turned;  // R a
    Vec3 by_a;
    Vec3 by_b;
    Vec3 by_t;
    float squared_gradient;  // for a step of one threshold in each image
  };

  [[nodiscard]] CUDASIFT_HD Residual ResidualOf(const Model& model, const Pair& pair) const {
    const Vec3 turned = model.rotation * pair.a;
    const Vec3 by_a = Cross(pair.b, model.translation);
    const Vec3 by_b = Cross(model.translation, turned);
    const Vec3 by_t = Cross(turned, pair.b);
    const float a_z = Dot(Column(model.rotation, 2), by_a);
    const float in_a = fabsf(Dot(by_a, by_a) - (1 - First().along_z) * a_z * a_z);
    return {Dot(model.translation, by_t),
            turned,
            by_a,
            by_b,
            by_t,
            First().variance * in_a + Second().variance * SquaredInSecond(by_b)};
  }

  // Of a gradient, in the directions in which the second camera's rays may move.
  [[nodiscard]] CUDASIFT_HD float SquaredInSecond(const Vec3& v) const {
    return v.x * v.x + v.y * v.y + Second().along_z * v.z * v.z;
  }

  // Of E's four poses, the one that puts the five points in front of both cameras; false if none does. With
  // |E|^2 = 2, R = cofactors(E) -+ [t]x E (Horn, Recovering baseline and orientation from essential matrix,
  // 1990).
  CUDASIFT_HD bool Decompose(const Mat3<float>& unit, const Pair (&pairs)[5], Model& model) const {
    constexpr float kTolerance = 16;  // squared thresholds: rounding leaves a solution a little off
    const Mat3<float> e = Times(1.4142136F, unit);
    const Mat3<float> cofactors = Cofactors(e);
    const Vec3 t = Unit(LongestRow(Transposed(cofactors)));
    const Mat3<float> twist = Product(Skew(t.x, t.y, t.z), e);
    float ahead = 0;  // with the right rotation, a point's two depths have one sign
    const Mat3<float> first = Plus(cofactors, -1.0F, twist);
    CUDASIFT_UNROLLED
    for (const Pair& pair : pairs) ahead += Dot(Cross(t, first * pair.a), Cross(t, pair.b));
    model = {NearestRotation(ahead > 0 ? first : Plus(cofactors, 1.0F, twist), 2), t};
    float depths = 0;
    CUDASIFT_UNROLLED
    for (const Pair& pair : pairs) depths += Dot(Cross(pair.b, t), Cross(model.rotation * pair.a, pair.b));
    model.translation = copysignf(1, depths) * t;
    bool fits = IsPossible(model);
    CUDASIFT_UNROLLED
    for (const Pair& pair : pairs) fits = fits && SquaredError(model, pair) < kTolerance;
    return fits;
  }
};

}  // namespace cudasift::math
