// Whether RANSAC's best model is to be believed, or there is "no model".
#pragma once

#include "math/geometry/normalisation.hpp"
#include "math/geometry/sample.hpp"

namespace cudasift::math {

// An a-contrario test (Moisan and Stival, IJCV 2004): whether so many inliers are more than chance.
// Any `free` of the pairs can be fitted, and each other one
// then fits with the probability `chance`. By Chernoff's bound, fewer than one of all those models is
// expected to do so well.
CUDASIFT_HD bool BeatsChance(float inliers, float pairs, int free, float chance) {
  constexpr float kRounding = 0.01F;
  const float hits = inliers - static_cast<float>(free);
  const float trials = pairs - static_cast<float>(free);
  if (hits < kRounding) return hits > -kRounding && trials < kRounding;
  if (hits <= chance * trials) return false;
  const float misses = Max(trials - hits, kRounding);
  const float surprise = hits * logf(FastDivide(hits, chance * trials)) +
                         misses * logf(FastDivide(misses, (1 - chance) * trials));
  float models = 1;
  for (int i = 0; i < free; ++i)
    models *= FastDivide(trials + static_cast<float>(i + 1), static_cast<float>(i + 1));
  return surprise > logf(models);
}

// How often the model accepts the first point of one pair with the second point of another. That is high
// where points crowd together, and for a model that squeezes the image or has its epipole in such a crowd.
template <class Team, class Estimator, class Pair>
CUDASIFT_TEAMWORK float ChanceOfFitting(Team& team, const Estimator& estimator,
                                        const typename Estimator::Model& model,
                                        const PairList<Pair>& sample) {
  constexpr int kMostTrials = 4096;
  const int count = sample.count;
  const int shifts = Min(kMostTrials / count, count - 1);
  const int stride = (count - 1) / shifts;
  const auto totals = team.template Sum<2>(count, [&](int i, auto& sums) CUDASIFT_INLINED {
    const Pair first = sample.At(i);
    for (int shift = 1; shift <= shifts; ++shift) {
      const int other = i + shift * stride - (i + shift * stride < count ? 0 : count);
      const float trial = sample.Weight(i) * sample.Weight(other) > 0 ? 1 : 0;
      sums[0] += estimator.SquaredError(model, first.WithSecondOf(sample.At(other))) < 1 ? trial : 0;
      sums[1] += trial;
    }
  });
  return FastDivide(totals.at[0] + 1, totals.at[1] + 2);
}

// The points within a distance of a line. At first that is all of them.
class Strip {
 public:
  static constexpr int kMoments = 6;

  template <class Sums>
  CUDASIFT_HD void AddMoments(float x, float y, float share, int first, Sums& sums) const {
    const float distance = normal_x_ * x + normal_y_ * y - offset_;
    const float weight = distance * distance <= squared_reach_ ? share : 0;
    const float terms[kMoments] = {1, x, y, x * x, x * y, y * y};
    CUDASIFT_UNROLLED
    for (int k = 0; k < kMoments; ++k) sums[first + k] += weight * terms[k];
  }

  // Moves to the line that fits the moments. It reaches `slack` variances across, and at least `least`.
  CUDASIFT_HD void Follow(const float* moments, float slack, float least) {
    const float each = FastDivide(1, moments[0] + 1e-20F);
    const float x = moments[1] * each;
    const float y = moments[2] * each;
    const float xx = moments[3] * each - x * x;
    const float xy = moments[4] * each - x * y;
    const float yy = moments[5] * each - y * y;
    const float variance = (xx + yy - sqrtf((xx - yy) * (xx - yy) + 4 * xy * xy)) / 2;
    const float across_x = xx > yy ? xy : variance - yy;
    const float across_y = xx > yy ? variance - xx : xy;
    const float inverse = InverseSqrt(across_x * across_x + across_y * across_y);
    const bool round = !(inverse < 1e15F);
    normal_x_ = round ? 1 : across_x * inverse;
    normal_y_ = round ? 0 : across_y * inverse;
    offset_ = normal_x_ * x + normal_y_ * y;
    squared_reach_ = Max(slack * variance, least * least);
  }

 private:
  float normal_x_ = 0;
  float normal_y_ = 0;
  float offset_ = 0;
  float squared_reach_ = 0;
};

// Sums of the pairs' weights.
struct Support {
  float all;
  float on_a_line;  // in either image; sure to be found only if it is most of them
};

// Fits a line by trimmed least squares, in a strip that narrows round by round.
template <class Team, class Estimator, class Pair>
CUDASIFT_TEAMWORK Support MeasureSupport(Team& team, const Estimator& estimator,
                                         const Normalisation& normalisation, const PairList<Pair>& sample) {
  constexpr int kRounds = 5;
  const float least = Estimator::kLineWidth * estimator.Threshold() * normalisation.scale;
  Support support{};
  Strip first;
  Strip second;
  for (int round = 0; round < kRounds; ++round) {
    const auto totals =
        team.template Sum<2 * Strip::kMoments>(sample.count, [&](int i, auto& sums) CUDASIFT_INLINED {
          const PixelPair pair = normalisation.Of(estimator.InPixels(sample.At(i)));
          first.AddMoments(pair.ax, pair.ay, sample.Weight(i), 0, sums);
          second.AddMoments(pair.bx, pair.by, sample.Weight(i), Strip::kMoments, sums);
        });
    support.on_a_line = Max(totals.at[0], totals.at[Strip::kMoments]);
    if (round == 0) support.all = totals.at[0];
    const float slack = round < kRounds - 2 ? 1.5F : 0;
    first.Follow(totals.at, slack, least);
    second.Follow(totals.at + Strip::kMoments, slack, least);
  }
  return support;
}

// Whether a model with so many inliers among all pairs is to be believed: enough of them are distinct, they
// beat chance, and so do those that are off their best line. It overwrites the sample's weights.
template <class Team, class Estimator, class Pair>
CUDASIFT_TEAMWORK bool IsSignificant(Team& team, const Estimator& estimator,
                                     const typename Estimator::Model& model, Subsample<Pair>& storage,
                                     const PairList<Pair>& sample, float inliers, int min_inliers) {
  const float chance = ChanceOfFitting(team, estimator, model, sample);
  const auto totals = team.template Sum<2>(sample.count, [&](int i, auto& sums) CUDASIFT_INLINED {
    const float usable = sample.Weight(i) > 0 ? 1 : 0;
    sample.Weight(i) = estimator.SquaredError(model, sample.At(i)) < 1 ? usable : 0;
    sums[0] += usable;
    sums[1] += sample.Weight(i);
  });
  storage.ShareWeights(team, estimator, sample);
  const Support support = MeasureSupport(team, estimator, estimator.NormalisationOf(model), sample);

  const float pairs = totals.at[0] - (totals.at[1] - support.all);  // without the inliers' repeats
  const float distinct = inliers * support.all / totals.at[1];
  const float on_a_line = Max(support.on_a_line, 2.0F);
  return distinct + 0.5F >= static_cast<float>(min_inliers) &&
         BeatsChance(support.all, pairs, Estimator::kMinimalPairs, chance) &&
         BeatsChance(support.all - on_a_line, pairs - on_a_line, Max(Estimator::kMinimalPairs - 2, 1),
                     chance);
}

}  // namespace cudasift::math
