// RANSAC's search, for a Kind of model: Homography or Fundamental.
//
// The hypotheses are dealt to groups. A group scores its own on a window of the sample, and refines its best
// on the whole sample. So there are many refined rivals, and no group waits for another.
#pragma once

#include "cudasift/geometry.hpp"
#include "math/geometry/least_squares.hpp"
#include "math/geometry/sample.hpp"

namespace cudasift::math {

inline constexpr int kMostGroups = 128;
inline constexpr int kWindowSize = 256;

CUDASIFT_HD int GroupCount(const RansacOptions& options) {
  return Min(DivideUp(options.hypotheses, 8), kMostGroups);
}

// Tells how close a pair is to a model: 1 - (error / threshold)^2, or 0 for an outlier. A pair adds the
// square of that to the model's score, so least squares weighted by it raise the score.
template <class Kind>
class Closeness {
 public:
  CUDASIFT_HD Closeness(const Fit& fit, float threshold)
      : fit_(fit), falloff_(FastDivide(1, threshold * fit.frame.scale * threshold * fit.frame.scale)) {}

  CUDASIFT_HD float operator()(const Pair& pair, float narrowing = 1) const {
    const float value = 1 - Kind::SquaredError(fit_.matrix, InFrame(fit_.frame, pair)) * falloff_ * narrowing;
    return value > 0 ? value : 0;
  }

  [[nodiscard]] CUDASIFT_HD float Score(const PairList& list, int i) const {
    const float closeness = (*this)(list.At(i));
    return list.Vote(i) * closeness * closeness;
  }

 private:
  Fit fit_;
  float falloff_;
};

// Different pairs, at random. False if one has no vote.
template <int kCount>
CUDASIFT_HD bool DrawPairs(const PairList& list, std::uint32_t random, Pair (&pairs)[kCount]) {
  int drawn[kCount] = {};  // in rising order
  bool usable = true;
  CUDASIFT_UNROLLED
  for (int i = 0; i < kCount; ++i) {
    int index = Under(list.count - i, Hash(random, i));
    CUDASIFT_UNROLLED
    for (int k = 0; k < kCount; ++k) index += k < i && index >= drawn[k] ? 1 : 0;
    pairs[i] = list.At(index);
    usable = usable && list.Vote(index) > 0;
    CUDASIFT_UNROLLED
    for (int k = 0; k < kCount; ++k) {
      if (k >= i) continue;
      const int greater = Max(drawn[k], index);
      drawn[k] = Min(drawn[k], index);
      index = greater;
    }
    drawn[i] = index;
  }
  return usable;
}

// The best model through one random draw from the sample, scored on the window.
template <class Kind, class Team>
CUDASIFT_TEAMWORK Fit Hypothesis(const PairList& sample, const PairList& window, float threshold,
                                 std::uint32_t random) {
  Fit best{};
  Pair pairs[Kind::kMinimalPairs];
  if (!DrawPairs(sample, random, pairs) || !FrameAround(pairs, best.frame)) return best;
  CUDASIFT_UNROLLED
  for (Pair& pair : pairs) pair = InFrame(best.frame, pair);

  Nine<float> solutions[Kind::kMostSolutions];
  const int count = Kind::Solve(pairs, threshold * best.frame.scale, solutions);
  CUDASIFT_UNROLLED
  for (int k = 0; k < Kind::kMostSolutions; ++k) {
    if (k >= count) break;
    Fit fit{best.frame, solutions[k], 0};
    const Closeness<Kind> closeness(fit, threshold);
    fit.score =
        Team::SumAlone(window.count, [&](int i) CUDASIFT_INLINED { return closeness.Score(window, i); });
    if (fit.score > best.score) best = fit;
  }
  return best;
}

// Reweighted Gauss-Newton steps; returns the best model on the way, scored on the list. The first step takes
// in pairs up to `reach` thresholds away, and each later one fewer.
template <class Kind, class Team>
CUDASIFT_TEAMWORK Fit Refine(Team& team, const PairList& list, Fit fit, float threshold, int steps,
                             float reach) {
  Fit best{};
  for (int step = 0; step < steps; ++step) {
    const Closeness<Kind> closeness(fit, threshold);
    const float narrowing = FastDivide(1, reach * reach);
    const auto totals =
        team.template Sum<kNormalSums + 1>(list.count, [&](int i, auto& sums) CUDASIFT_INLINED {
          const float weight = list.Vote(i) * closeness(list.At(i), narrowing);
          sums[kNormalSums] += closeness.Score(list, i);
          Kind::AddPair(fit.matrix, InFrame(fit.frame, list.At(i)), weight, sums);
        });
    fit.score = totals.at[kNormalSums];
    if (fit.score > best.score) best = fit;
    fit.matrix = Kind::Improved(fit.matrix, NormalEquations(totals.at, fit.matrix));
    reach = Max(reach * 0.6F, 1.0F);
  }
  const Closeness<Kind> closeness(fit, threshold);
  const auto add_score = [&](int i, auto& sums) CUDASIFT_INLINED { sums[0] += closeness.Score(list, i); };
  fit.score = team.template Sum<1>(list.count, add_score).at[0];
  return fit.score >= best.score ? fit : best;
}

// One group's model, scored on the sample.
template <class Kind, class Team>
CUDASIFT_TEAMWORK Fit SearchGroup(Team& team, const PairList& sample, const RansacOptions& options,
                                  int group) {
  constexpr float kFirstReach = 3;
  if (sample.count < Kind::kMinimalPairs) return {};
  const int groups = GroupCount(options);
  const int length = Min(sample.count, kWindowSize);
  const PairList window{sample.data + (sample.count - length) * group / groups, sample.pitch, length};
  const Fit fit = team.Best(DivideUp(options.hypotheses - group, groups), [&](int i) CUDASIFT_INLINED {
    return Hypothesis<Kind, Team>(sample, window, options.threshold, Hash(options.seed, i * groups + group));
  });
  if (fit.score == 0) return fit;
  const Fit refined = Refine<Kind>(team, sample, fit, options.threshold, Kind::kLocalSteps, kFirstReach);
  return Kind::IsPossible(refined.matrix) ? refined : Fit{};
}

}  // namespace cudasift::math
