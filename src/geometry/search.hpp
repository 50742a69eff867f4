// Hypotheses, their scores, and local optimisation (Chum, Matas and Kittler, Locally optimized RANSAC, 2003).
#pragma once

#include "geometry/sample.hpp"
#include "math/least_squares.hpp"

namespace cudasift::math {

// 1 - (error / threshold)^2, or 0 for an outlier. A pair adds the square of that to a model's score. So this
// is an M-estimator's weight: iteratively reweighted least squares raise the score.
CUDASIFT_HD float Closeness(float squared_error) {
  const float value = 1 - squared_error;
  return value > 0 ? value : 0;
}

CUDASIFT_HD float ScoreOf(float squared_error) { return Closeness(squared_error) * Closeness(squared_error); }

// A minimal sample of different pairs, drawn uniformly. False if one is unusable.
template <class Pair, int kCount>
CUDASIFT_HD bool DrawUniform(const PairList<Pair>& list, std::uint32_t random, Pair (&pairs)[kCount]) {
  int drawn[kCount] = {};  // in rising order
  bool usable = true;
  CUDASIFT_UNROLLED
  for (int i = 0; i < kCount; ++i) {
    int index = RandomIndex(list.count - i, Hash(random, i));
    CUDASIFT_UNROLLED
    for (int k = 0; k < kCount; ++k) index += k < i && index >= drawn[k] ? 1 : 0;
    pairs[i] = list.At(index);
    usable = usable && list.Weight(index) > 0;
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

inline constexpr float kMaxCost = 1e30F;

// Tournament selection: the usable pair of least cost in a random run of the list, which is in scattered
// order. An entrant's number takes the last bits of its cost, so there are at most 64.
template <class Pair, class Cost>
CUDASIFT_HD Pair DrawCheapest(const PairList<Pair>& list, std::uint32_t random, int entrants,
                              const Cost& cost) {
  const PairList<Pair> run = list.Part(RandomIndex(list.count - entrants + 1, random), entrants);
  constexpr int kNumberBits = 63;
  int cheapest = INT32_MAX;
  for (int i = 0; i < entrants; ++i) {
    const float value = cost(run.At(i));
    const float bounded = value < kMaxCost ? value : kMaxCost;
    const auto bits = static_cast<int>(Bits(run.Weight(i) > 0 ? bounded : kMaxCost));
    cheapest = Min(cheapest, (bits & (INT32_MAX - kNumberBits)) | i);
  }
  return run.At(cheapest & kNumberBits);
}

// A minimal sample around one random pair, as in NAPSAC (Myatt et al., BMVC 2002). A pair that is near an
// inlier in both images is far more often an inlier than any pair is, and it needs no ranking of the matches.
template <class Pair, int kCount>
CUDASIFT_HD bool DrawNeighbours(const PairList<Pair>& list, std::uint32_t random, Pair (&pairs)[kCount]) {
  // More entrants give nearer neighbours. Those are more often inliers, but give a rougher model, and in a
  // short list the same one would often win twice.
  constexpr int kMaxEntrants = 48;
  constexpr int kPairsForEachEntrant = 12;
  const int centre = RandomIndex(list.count, Hash(random, 0));
  pairs[0] = list.At(centre);
  const int entrants = Clamp(list.count / kPairsForEachEntrant, 2, kMaxEntrants);
  const auto distance = [&](const Pair& pair) {
    const float separation = pairs[0].Separation(pair);
    return separation > 0 ? separation : kMaxCost;
  };
  CUDASIFT_UNROLLED
  for (int i = 1; i < kCount; ++i) pairs[i] = DrawCheapest(list, Hash(random, i), entrants, distance);
  return list.Weight(centre) > 0;
}

// The best of so many hypotheses, scored on the window. propose(i, solutions) gives the models of hypothesis
// i, and returns their number. Pairs count up to `reach` thresholds away.
template <class Team, class Estimator, class Pair, class Propose>
CUDASIFT_TEAMWORK auto BestHypothesis(Team& team, const Estimator& estimator, const PairList<Pair>& window,
                                      int hypotheses, float reach, const Propose& propose) {
  using Model = typename Estimator::Model;
  const float narrowing = 1 / (reach * reach);
  const auto term = [=](const Model& model, int i) CUDASIFT_INLINED {
    return window.Weight(i) * ScoreOf(narrowing * estimator.SquaredError(model, window.At(i)));
  };
  return team.template BestModel<Model, Estimator::kMaxSolutions, Estimator::kSolvesSlowly>(
      hypotheses, propose, window.count, term);
}

// A byte for each pair, which Refine's last pass can fill in at no cost.
struct InlierMask {
  std::uint8_t* bytes;
  float inliers;  // -1 unless the bytes are those of the model at hand
};

// Reweighted Gauss-Newton steps; returns the best model on the way, scored on the list. The first step takes
// in pairs up to `reach` thresholds away, and each later one fewer.
template <class Team, class Estimator, class Pair>
CUDASIFT_TEAMWORK auto Refine(Team& team, const Estimator& estimator, const PairList<Pair>& list,
                              typename Estimator::Model model, int steps, float reach,
                              InlierMask* mask = nullptr) {
  constexpr int kSums = NormalSums(Estimator::kParameters);
  constexpr float kReachDecay = 0.6F;  // a slower one loses fewer inliers on the way, and needs more steps
  Fit<typename Estimator::Model> best{};
  CUDASIFT_UNROLL(1)
  for (int step = 0; step < steps; ++step) {
    const float narrowing = FastDivide(1, reach * reach);
    const auto totals = team.template Sum<kSums + 1>(list.count, [=](int i, auto& sums) CUDASIFT_INLINED {
      const Pair pair = list.At(i);
      const float error = estimator.SquaredError(model, pair);
      sums[kSums] += list.Weight(i) * ScoreOf(error);
      estimator.AddPair(model, pair, list.Weight(i) * Closeness(error * narrowing), sums);
    });
    if (totals.at[kSums] > best.score) best = {model, totals.at[kSums], 0, 0};
    model = estimator.Improved(model, totals.at);
    reach = Max(reach * kReachDecay, 1.0F);
  }
  const bool marks = mask != nullptr;
  std::uint8_t* const bytes = marks ? mask->bytes : nullptr;
  const auto totals = team.template Sum<3>(list.count, [=](int i, auto& sums) CUDASIFT_INLINED {
    const float weight = list.Weight(i);
    const float error = estimator.SquaredError(model, list.At(i));
    sums[0] += weight * ScoreOf(error);
    sums[1] += error < 1 ? weight : 0;
    sums[2] += weight;
    if (marks) bytes[i] = error < 1 && weight > 0 ? 1 : 0;
  });
  if (marks) mask->inliers = totals.at[0] >= best.score ? totals.at[1] : -1;
  if (totals.at[0] >= best.score) best = {model, totals.at[0], 0, 0};
  best.inlier_ratio = FastDivide(Max(totals.at[1], best.score), totals.at[2] + 1e-6F);
  if (!estimator.IsPossible(best.model)) best = {};
  return best;
}

}  // namespace cudasift::math
