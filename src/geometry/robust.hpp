// The last refinement of a pose, which a mismatch within the threshold must not turn.
//
// RANSAC's score is as wide as the threshold, and the noise is often ten times smaller. So this fits
// Student's t distribution, whose scale comes from the errors themselves (Lange, Little and Taylor, Robust
// statistical modeling using the t distribution, JASA 1989). That is not enough for a mismatch far from the
// other pairs, which pulls the model until it fits. So each error is first studentised: divided by the share
// of it that the pair's leverage leaves.
#pragma once

#include "geometry/search.hpp"

namespace cudasift::math {

// Of the errors, in squared thresholds. Rounding lies under it.
inline constexpr float kMinVariance = 1e-4F;

// (J' W J)^-1, from the sums of the normal equations.
template <int kSize>
class Covariance {
 public:
  Covariance() = default;  // 0, under which no pair has any leverage

  CUDASIFT_HD explicit Covariance(const float* sums) {
    const NormalEquations<kSize> equations(sums);
    CUDASIFT_UNROLLED
    for (int row = 0; row < kSize; ++row) {
      float x[kSize] = {};
      x[row] = 1;
      equations.Solve(x);
      CUDASIFT_UNROLLED
      for (int column = 0; column < kSize; ++column) {
        if (column <= row) triangle_[TriangleIndex(row, column)] = (column < row ? 2 : 1) * x[column];
      }
    }
  }

  // The trace of J (J' W J)^-1 J', for a pair with these terms of the normal equations.
  [[nodiscard]] CUDASIFT_HD float Leverage(const float* terms) const {
    float trace = 0;
    CUDASIFT_UNROLL(32)
    for (int k = 0; k < kTerms; ++k) trace += triangle_[k] * terms[k];
    return trace;
  }

  // By how much the Gauss-Newton step is expected to lower the sum of squared errors.
  [[nodiscard]] CUDASIFT_HD float Gain(const float* sums) const {
    const float* gradient = sums + kTerms;
    float gain = 0;
    CUDASIFT_UNROLLED
    for (int row = 0; row < kSize; ++row) {
      CUDASIFT_UNROLLED
      for (int column = 0; column < kSize; ++column) {
        if (column <= row) gain += triangle_[TriangleIndex(row, column)] * gradient[row] * gradient[column];
      }
    }
    return gain;
  }

 private:
  static constexpr int kTerms = TriangleIndex(kSize, 0);

  float triangle_[kTerms] = {};  // the lower one, doubled off the diagonal
};

// Reweighted Gauss-Newton steps, until they converge. The estimator's residuals are in
// thresholds. Returns the model, scored on the list and with the variance of its errors.
template <class Team, class Estimator, class Pair>
CUDASIFT_TEAMWORK auto RefineRobustly(Team& team, const Estimator& estimator, const PairList<Pair>& list,
                                      typename Estimator::Model model, InlierMask& mask) {
  // Fewer degrees of freedom resist more mismatches, and use Gaussian errors less well.
  constexpr float kDegreesOfFreedom = 4;
  // A higher limit finds a mismatch that is more alone, and distrusts more of the few near points of a scene.
  constexpr float kMaxLeverage = 0.9F;
  // In squared thresholds. Where the noise comes near the threshold, true pairs beyond it add precision.
  constexpr float kSquaredReach = 4;
  constexpr float kMinGain = 0.02F;  // variances: a smaller step is lost in the model's own uncertainty
  constexpr int kMaxSteps = 16;
  // Of the first score. To give up a mismatch costs little of it, and to diverge much.
  constexpr float kMinScoreShare = 0.8F;
  constexpr int kSums = NormalSums(Estimator::kParameters);
  enum { kScore = kSums, kInliers, kUsable, kWeights, kWeightedErrors, kTotals };

  Fit<typename Estimator::Model> fit{};
  Covariance<Estimator::kParameters> covariance;
  // At first, an error of half the threshold has half the weight.
  float variance = 1 / (4 * kDegreesOfFreedom);
  float min_score = 0;
  std::uint8_t* const bytes = mask.bytes;
  CUDASIFT_UNROLL(1)
  for (int step = 0; step < kMaxSteps; ++step) {
    const float falloff = FastDivide(1, kDegreesOfFreedom * variance);
    const auto within_reach = [=](int i, auto& sums) CUDASIFT_INLINED {
      const float error = FastMin(kSquaredReach, estimator.SquaredError(model, list.At(i)));
      const float usable = list.Weight(i);
      const float inlier = error < 1 ? usable : 0;
      sums[kScore] += inlier * ScoreOf(error);
      sums[kInliers] += inlier;
      sums[kUsable] += usable;
      bytes[i] = inlier > 0 ? 1 : 0;
      return error < kSquaredReach;
    };
    const auto add_pair = [=](int i, auto& sums) CUDASIFT_INLINED {
      const Pair pair = list.At(i);
      const float error = FastMin(kSquaredReach, estimator.SquaredError(model, pair));
      const float closeness = list.Weight(i) * Closeness(error * (1 / kSquaredReach));
      float terms[kSums] = {};
      estimator.AddPair(model, pair, closeness, terms);
      const float left =
          1 - FastMin(kMaxLeverage, FastDivide(covariance.Leverage(terms), 1 + falloff * error));
      const float weight = FastDivide(left, left + falloff * error);
      CUDASIFT_UNROLL(32)
      for (int k = 0; k < kSums; ++k) sums[k] += weight * terms[k];
      sums[kWeights] += closeness * weight;
      sums[kWeightedErrors] += closeness * weight * FastDivide(error, left);
    };
    const auto totals = team.template SumKept<kTotals>(list.count, within_reach, add_pair);
    const float* total = totals.at;
    mask.inliers = -1;
    if (!(total[kScore] > min_score && estimator.IsPossible(model))) break;
    mask.inliers = total[kInliers];
    if (step == 0) min_score = kMinScoreShare * total[kScore];
    const float before = variance;
    variance = Max(FastDivide(total[kWeightedErrors], total[kWeights]), kMinVariance);
    fit = {model, total[kScore], FastDivide(total[kInliers], total[kUsable]), variance};
    covariance = Covariance<Estimator::kParameters>(total);
    const bool settled = step > 0 && 2 * variance > before;
    if (settled && covariance.Gain(total) < kMinGain * variance) break;
    model = estimator.Improved(model, total);
  }
  return fit;
}

// An error, bounded by 1 so that no mismatch outweighs many pairs. It reaches half of that at so many
// variances: with fewer, noise counts for more, and with more, mismatches do.
CUDASIFT_HD float BoundedError(float squared_error, float variance) {
  constexpr float kVariances = 24;
  return 1 - FastDivide(kVariances * variance, kVariances * variance + FastMin(1e9F, squared_error));
}

}  // namespace cudasift::math
