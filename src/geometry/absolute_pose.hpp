// The pose of a calibrated camera in a scene whose points are known: x_camera = R x_scene + t.
#pragma once

#include "geometry/three_point.hpp"

namespace cudasift::math {

// `a` is a point of the scene, in a frame where those spread about 1, and `b` is the ray that sees it.
struct ScenePair : RayPair {
  static CUDASIFT_HD bool FromPoints(const RansacProblem& problem, const float* point, const float* pixel,
                                     ScenePair& pair) {
    pair.a = {point[0], point[1], point[2]};
    return fabsf(pair.a.z) < kMaxCoordinate && problem.lenses[1].Unproject(pixel[0], pixel[1], pair.b);
  }

  static CUDASIFT_HD ScenePair Load(const float* at, int pitch) { return {RayPair::Load(at, pitch)}; }
  [[nodiscard]] CUDASIFT_HD ScenePair WithSecondOf(const ScenePair& other) const { return {{a, other.b}}; }
};

class AbsolutePose : public RayEstimator {
 public:
  using Pair = ScenePair;
  using Simpler = void;
  static constexpr float kDefaultThreshold = 4;  // the scene's points have errors of their own
  static constexpr int kErrorDimensions = 2;
  static constexpr int kMinimalPairs = 3;
  static constexpr int kMaxSolutions = ThreePoint::kMaxSolutions;
  static constexpr int kParameters = 6;
  static constexpr int kLocalSteps = 3;

  using RayEstimator::RayEstimator;

  static CUDASIFT_HD int Solve(Pair (&pairs)[3], Model (&solutions)[kMaxSolutions]) {
    const Vec3 rays[3] = {Unit(pairs[0].b), Unit(pairs[1].b), Unit(pairs[2].b)};
    const Vec3 points[3] = {pairs[0].a, pairs[1].a, pairs[2].a};
    const ThreePoint solver(rays, points);
    const auto size = [](const Vec3(&corners)[3]) {
      return Dot(ThreePoint::SquaredSides(corners), {1, 1, 1});
    };
    int count = 0;
    CUDASIFT_UNROLL(1)
    for (int i = 0; i < kMaxSolutions; ++i) {
      Vec3 depths{};
      if (!solver.Depths(i, depths)) continue;
      const Vec3 seen[3] = {depths.x * rays[0], depths.y * rays[1], depths.z * rays[2]};
      const Mat3<float> rotation =
          RotationBetween(points[0] - points[2], points[1] - points[2], seen[0] - seen[2], seen[1] - seen[2]);
      const Model model{rotation,
                        sqrtf(FastDivide(size(points), size(seen))) * seen[2] - rotation * points[2]};
      if (IsPossible(model)) solutions[count++] = model;
    }
    return count;
  }

  // The reprojection error. Not finite behind the camera.
  [[nodiscard]] CUDASIFT_HD float SquaredError(const Model& model, const Pair& pair) const {
    const Vec3 p = model.rotation * pair.a + model.translation;
    const float depth = FastMax(Dot(p, ImageNormal(pair.b)), 0.0F);
    const Vec3 miss = p - depth * pair.b;
    return FastDivide(Dot(miss, miss), depth * depth * Second().variance);
  }

  [[nodiscard]] CUDASIFT_HD float Tolerance(const Model& /*model*/, const Pair& /*pair*/) const {
    return Threshold();
  }

  // The parameters are a small rotation about the camera's centre, and a step.
  template <class Sums>
  CUDASIFT_HD void AddPair(const Model& model, const Pair& pair, float weight, Sums& sums) const {
    const Vec3 p = model.rotation * pair.a + model.translation;
    const Vec3 normal = ImageNormal(pair.b);
    const float inverse = FastDivide(1, Dot(p, normal));
    const float w = weight > 0 ? inverse : 0;
    const float gain = InverseSqrt(Second().variance);
    const auto add = [&](const Vec3& axis) CUDASIFT_INLINED {
      const float seen = w * Dot(p, axis);
      const Vec3 by_step = gain * w * (axis - seen * normal);
      const Vec3 by_turn = Cross(p, by_step);
      const float jacobian[6] = {by_turn.x, by_turn.y, by_turn.z, by_step.x, by_step.y, by_step.z};
      AddResidual(jacobian, gain * (seen - Dot(pair.b, axis)), weight, sums);
    };
    const Tangents& axes = TangentsOf(normal);
    add(axes.u);
    add(axes.v);
  }

  static CUDASIFT_HD Model Improved(const Model& model, const float* sums) {
    float step[6];
    NormalEquations<6>(sums).Step(step);
    const Mat3<float> turn = TurnedBack({{1, 0, 0, 0, 1, 0, 0, 0, 1}}, step);
    return {Product(turn, model.rotation), turn * model.translation - Vec3{step[3], step[4], step[5]}};
  }

  // The scene's points have no image. An oblique and much enlarged view of them stands in, where only those
  // that repeat share a cell.
  [[nodiscard]] CUDASIFT_HD PixelPair InPixels(const Pair& pair) const {
    constexpr float kEnlargement = 1e5F;
    const PixelPair pixels = RayEstimator::InPixels(pair);
    return {kEnlargement * (pair.a.x + 0.618F * pair.a.z), kEnlargement * (pair.a.y - 0.414F * pair.a.z),
            pixels.bx, pixels.by};
  }

  static CUDASIFT_HD void Report(const RansacProblem& problem, const Model& model, Summary& summary) {
    const Frame& frame = problem.frames[0];
    const Mat3<double> r = NearestRotation(Widened(model.rotation), 2);
    const double t[3] = {model.translation.x, model.translation.y, model.translation.z};
    const double* o = frame.origin;
    CUDASIFT_UNROLLED
    for (int i = 0; i < 3; ++i) {
      summary.translation[i] =
          t[i] / frame.scale - (r[3 * i] * o[0] + r[3 * i + 1] * o[1] + r[3 * i + 2] * o[2]);
    }
    Store(r, summary.rotation);
    Store(r, summary.model);
  }

 private:
  // Of the plane in which the error is measured: z = 1, or the one that touches the unit sphere at the ray.
  [[nodiscard]] CUDASIFT_HD Vec3 ImageNormal(const Vec3& ray) const {
    return {Second().along_z * ray.x, Second().along_z * ray.y, ray.z};
  }
};

}  // namespace cudasift::math
