// Two views of a plane allow two poses, which give the same homography R + t n' (Longuet-Higgins, The
// reconstruction of a plane surface from two perspective projections, 1986). Points off the plane tell them
// apart, and so do points that one pose puts behind a camera. Otherwise the one with less rotation is the
// likelier: the other mistakes the direction of travel for the plane's normal, and turns to make up for it.
#pragma once

#include "geometry/essential.hpp"
#include "geometry/robust.hpp"

namespace cudasift::math {

// n . a is the inverse depth of the plane along the first camera's ray a.
struct Plane {
  Vec3 n;
  Vec3 towards;  // a mean of the rays that see it
};

// The plane through the pose's inliers, by reweighted least squares on b x (R a + t n' a) = 0.
template <class Team>
CUDASIFT_TEAMWORK Plane FitPlane(Team& team, const Essential& essential, const Motion& pose,
                                 const PairList<RayPair>& list) {
  constexpr int kSteps = 3;  // the first is unweighted, and two more shed the pairs far off the plane
  Plane plane{};
  CUDASIFT_UNROLL(1)
  for (int step = 0; step < kSteps; ++step) {
    const Motion transfer{Plus(pose.rotation, 1.0F, Outer(pose.translation, plane.n)), {}};
    const auto totals =
        team.template Sum<NormalSums(3), 1>(list.count, [=](int i, auto& sums) CUDASIFT_INLINED {
          const RayPair pair = list.At(i);
          const float off = step == 0 ? 0 : FastMin(1e9F, essential.SquaredError(transfer, pair));
          const float weight =
              essential.SquaredError(pose, pair) < 1 ? FastDivide(list.Weight(i), 1 + off) : 0;
          const Vec3 across = Cross(pair.b, pose.translation);
          const float squared = Dot(across, across) + 1e-20F;
          const float inverse_depth = FastDivide(Dot(across, Cross(pose.rotation * pair.a, pair.b)), squared);
          const float ray[3] = {pair.a.x, pair.a.y, pair.a.z};
          AddResidual(ray, inverse_depth, weight * squared, sums);
        });
    float n[3];
    NormalEquations<3>(totals.at).Step(n);
    const float* rays = totals.at + TriangleIndex(3, 0);
    plane = {{n[0], n[1], n[2]}, {rays[0], rays[1], rays[2]}};
  }
  return plane;
}

// The other pose with the same homography H = R (I + u n'), where u = R' t. H' H = I + n v' + v n' with
// v = u + n / 2, which stays as it is under the reflection that exchanges the directions of n and v.
CUDASIFT_HD Motion OtherPose(const Motion& pose, const Plane& plane) {
  const Vec3 v = Transposed(pose.rotation) * pose.translation + 0.5F * plane.n;
  const float ratio = copysignf(sqrtf(FastDivide(Dot(plane.n, plane.n), Dot(v, v))), Dot(v, plane.towards));
  const Vec3 n = ratio * v;
  const Vec3 u = FastDivide(1, ratio) * plane.n - 0.5F * n;
  const Mat3<float> homography = Plus(pose.rotation, 1.0F, Outer(pose.translation, plane.n));
  const Mat3<float> rotation = Plus(homography, FastDivide(-1, 1 + Dot(n, u)), Outer(homography * u, n));
  return {NearestRotation(rotation, 1), Unit(rotation * u)};
}

// 1 where the first pose fits the pairs significantly better, -1 where the second does, and else 0. It is a
// paired test of their errors (Vuong, Likelihood ratio tests for model selection, Econometrica 1989).
template <class Team>
CUDASIFT_TEAMWORK int BetterPose(Team& team, const Essential& essential, const Motion& first,
                                 const Motion& second, float variance, const PairList<RayPair>& all) {
  // Lower limits need fewer points off the plane, and let noise choose more often.
  constexpr float kStandardErrors = 2.5F;
  constexpr float kMinShare = 0.2F;  // of the noise, which in real images depends on the direction
  const auto totals = team.template Sum<3, 1>(all.count, [=](int i, auto& sums) CUDASIFT_INLINED {
    // Without a floor, rounding would choose between two poses that fit exact points.
    const float of_first = essential.SquaredError(first, all.At(i)) + kMinVariance;
    const float of_second = essential.SquaredError(second, all.At(i)) + kMinVariance;
    const float weight = of_first < 1 || of_second < 1 ? all.Weight(i) : 0;
    const float lead = BoundedError(of_second, variance) - BoundedError(of_first, variance);
    sums[0] += weight * lead;
    sums[1] += weight * lead * lead;
    sums[2] += weight * (BoundedError(of_first, variance) + Min(lead, 0.0F));
  });
  const float limit = Max(kStandardErrors * sqrtf(totals.at[1]), kMinShare * totals.at[2]);
  return totals.at[0] > limit ? 1 : totals.at[0] < -limit ? -1 : 0;
}

// Puts the plane's other pose in the place of `fit` where that is the better or the likelier one. Returns the
// pose that lost if it fits as well, and else 0. The mask is then no longer valid.
template <class Team>
CUDASIFT_TEAMWORK Motion ChooseOnPlane(Team& team, const Essential& essential,
                                       const PairList<RayPair>& sample, const PairList<RayPair>& all,
                                       Fit<Motion>& fit, InlierMask& mask) {
  // Every run pays for the plane, so it is fitted to few pairs.
  constexpr int kWindowSize = 256;
  // Of the pose's score. A lower share refines the other pose in more scenes, only to lose.
  constexpr float kMinScoreShare = 0.6F;
  constexpr float kSameDirection = 0.9986F;  // the cosine of 3 degrees
  const PairList<RayPair> window = sample.Part(0, Min(sample.count, kWindowSize));
  const Motion pose = fit.model;
  const Motion rough = OtherPose(pose, FitPlane(team, essential, pose, window));
  const auto scores = team.template Sum<2, 1>(window.count, [=](int i, auto& sums) CUDASIFT_INLINED {
    sums[0] += window.Weight(i) * ScoreOf(essential.SquaredError(pose, window.At(i)));
    sums[1] += window.Weight(i) * ScoreOf(essential.SquaredError(rough, window.At(i)));
  });
  if (!(scores.at[1] > kMinScoreShare * scores.at[0])) return {};

  const Fit<Motion> other = RefineRobustly(team, essential, all, rough, mask);
  mask.inliers = -1;
  if (other.score == 0 || Dot(other.model.translation, pose.translation) > kSameDirection) return {};
  const int better = BetterPose(team, essential, pose, other.model, Min(fit.variance, other.variance), all);
  const auto trace = [](const Mat3<float>& m) { return m[0] + m[4] + m[8]; };
  const bool replaces = better == 0 ? trace(other.model.rotation) > trace(pose.rotation) : better < 0;
  if (replaces) fit = other;
  if (better != 0) return {};
  return replaces ? pose : other.model;
}

}  // namespace cudasift::math
