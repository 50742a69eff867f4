// RANSAC's last step: the best of the groups' models is refined on all pairs, and believed or not.
#pragma once

#include "math/geometry/search.hpp"

namespace cudasift::math {

// Whether so many inliers are more than chance. Any `free` of the pairs can be fitted, and each other one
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
template <class Kind, class Team>
CUDASIFT_TEAMWORK float ChanceOfFitting(Team& team, const PairList& sample,
                                        const Closeness<Kind>& closeness) {
  constexpr int kMostTrials = 4096;
  const int count = sample.count;
  const int shifts = Min(kMostTrials / count, count - 1);
  const int stride = (count - 1) / shifts;
  const auto totals = team.template Sum<2>(count, [&](int i, auto& sums) {
    const Pair first = sample.At(i);
    for (int shift = 1; shift <= shifts; ++shift) {
      const int other = i + shift * stride - (i + shift * stride < count ? 0 : count);
      const Pair second = sample.At(other);
      const float trial = sample.Vote(i) * sample.Vote(other);
      sums[0] += closeness({first.ax, first.ay, second.bx, second.by}) > 0 ? trial : 0;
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
  CUDASIFT_HD void AddMoments(float x, float y, float vote, int first, Sums& sums) const {
    const float distance = normal_x_ * x + normal_y_ * y - offset_;
    const float weight = distance * distance <= squared_reach_ ? vote : 0;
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

struct Votes {
  float all;
  float on_a_line;  // in either image; sure to be found only if it is most of them
};

template <class Team>
CUDASIFT_TEAMWORK Votes CountVotes(Team& team, const PairList& sample, const Frame& frame, float threshold) {
  constexpr int kRounds = 5;
  Votes votes{};
  Strip first;
  Strip second;
  for (int round = 0; round < kRounds; ++round) {
    const auto totals = team.template Sum<2 * Strip::kMoments>(sample.count, [&](int i, auto& sums) {
      const Pair pair = InFrame(frame, sample.At(i));
      first.AddMoments(pair.ax, pair.ay, sample.Vote(i), 0, sums);
      second.AddMoments(pair.bx, pair.by, sample.Vote(i), Strip::kMoments, sums);
    });
    votes.on_a_line = Max(totals.at[0], totals.at[Strip::kMoments]);
    if (round == 0) votes.all = totals.at[0];
    const float slack = round < kRounds - 2 ? 1.5F : 0;
    first.Follow(totals.at, slack, 1.5F * threshold * frame.scale);
    second.Follow(totals.at + Strip::kMoments, slack, 1.5F * threshold * frame.scale);
  }
  return votes;
}

// Whether a model with so many inliers among all `count` pairs is to be believed: enough of them are
// distinct, they beat chance, and so do those that are off their best line.
template <class Kind, class Team>
CUDASIFT_TEAMWORK bool IsCredible(Team& team, Sample& storage, const PointPairs& points, int count,
                                  const RansacOptions& options, const Fit& fit, float inliers) {
  const Closeness<Kind> closeness(fit, options.threshold);
  const PairList sample = storage.Draw(team, points, count, options.seed);
  const float chance = ChanceOfFitting(team, sample, closeness);
  const auto totals = team.template Sum<2>(sample.count, [&](int i, auto& sums) {
    sums[0] += sample.Vote(i);
    sample.Vote(i) = closeness(sample.At(i)) > 0 ? sample.Vote(i) : 0;
    sums[1] += sample.Vote(i);
  });
  storage.ShareVotes(team, sample, options.threshold);
  const Votes votes = CountVotes(team, sample, fit.frame, options.threshold);

  const float pairs = totals.at[0] - (totals.at[1] - votes.all);  // without the inliers' repeats
  const float distinct = inliers * votes.all / totals.at[1];
  const float on_a_line = Max(votes.on_a_line, 2.0F);
  return distinct + 0.5F >= static_cast<float>(options.min_inliers) &&
         BeatsChance(votes.all, pairs, Kind::kMinimalPairs, chance) &&
         BeatsChance(votes.all - on_a_line, pairs - on_a_line, Kind::kMinimalPairs - 2, chance);
}

// `all` is a copy of the points, and `fits` has each group's model.
template <class Kind, class Team>
CUDASIFT_TEAMWORK void Conclude(Team& team, Sample& storage, const PointPairs& points, const PairList& all,
                                const Fit* fits, const RansacOptions& options, const GeometryArrays& out) {
  Fit fit = team.Best(GroupCount(options), [&](int group) { return fits[group]; });
  if (fit.score > 0) fit = Refine<Kind>(team, all, fit, options.threshold, Kind::kFinalSteps, 1);

  float inliers = 0;
  if (fit.score > 0 && Kind::IsPossible(fit.matrix)) {
    const Closeness<Kind> closeness(fit, options.threshold);
    const auto mark = [&](int i, auto& sums) {
      const float vote = closeness(all.At(i)) > 0 ? all.Vote(i) : 0;
      out.inliers[i] = vote > 0 ? 1 : 0;
      sums[0] += vote;
    };
    inliers = team.template Sum<1>(all.count, mark).at[0];
    if (!IsCredible<Kind>(team, storage, points, all.count, options, fit, inliers)) inliers = 0;
  }
  if (inliers == 0) team.ForEach(all.count, [&](int i) { out.inliers[i] = 0; });
  if (!team.Leads()) return;

  Summary summary{all.count, static_cast<int>(inliers), {}};
  if (inliers > 0) {
    Nine<double> matrix{};
    CUDASIFT_UNROLLED
    for (int i = 0; i < 9; ++i) matrix[i] = fit.matrix[i];
    matrix = Kind::InPixels(fit.frame, matrix);
    CUDASIFT_UNROLLED
    for (int i = 0; i < 9; ++i) summary.model[i] = matrix[i];
  }
  *out.summary.resident = summary;
  if (out.summary.host != nullptr) *out.summary.host = summary;
}

}  // namespace cudasift::math
