// The steps that look for more matches where the known ones, the seeds, predict them.
#pragma once

#include <climits>

#include "correspondence/steps/sort.hpp"
#include "math/match_rule.hpp"

namespace cudasift::math::steps {

// As Matches::Distances has it.
CUDASIFT_HD float DescriptorDistance(const FeatureArrays& a, int i, const FeatureArrays& b, int j) {
  const std::uint8_t* first = a.descriptors + static_cast<std::size_t>(i) * kDescriptorSize;
  const std::uint8_t* second = b.descriptors + static_cast<std::size_t>(j) * kDescriptorSize;
  std::uint32_t sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll
  for (int part = 0; part < kDescriptorSize / 16; ++part) {
    const uint4 p = reinterpret_cast<const uint4*>(first)[part];
    const uint4 q = reinterpret_cast<const uint4*>(second)[part];
    const unsigned gaps[] = {__vabsdiffu4(p.x, q.x), __vabsdiffu4(p.y, q.y), __vabsdiffu4(p.z, q.z),
                             __vabsdiffu4(p.w, q.w)};
    for (const unsigned gap : gaps) sum = __dp4a(gap, gap, sum);
  }
#else
  for (int bin = 0; bin < kDescriptorSize; ++bin)
    sum += (first[bin] - second[bin]) * (first[bin] - second[bin]);
#endif
  return UnitDistance(Metric::kEuclidean, sum);
}

// How far a seed's map is trusted, in units of Cells. Further spreads the matches faster, with more wrong
// guesses.
inline constexpr float kSeedReach = 100;

// The least of the team's values, and the lowest of the indices that come with it.
template <class Team>
CUDASIFT_HD int IndexOfLeast(float value, int index, const Team& team) {
  return -team.Max(value == team.Min(value) ? -index : -INT_MAX);
}

// The three seeds nearest to a place in the first image, the nearest first; null for those out of reach.
struct NearestSeeds {
  static constexpr int kCount = 3;

  // Each thread keeps the nearest that it sees, and the team then merges them.
  template <class Team>
  CUDASIFT_HD NearestSeeds(const Grid& grid, Vec2 at, float reach, const Team& team) {
    struct Seen {
      float gap;
      int index;
    };
    const Seen none{Squared(reach), INT_MAX};
    Seen own[kCount] = {none, none, none};
    grid.ForEach(grid.Holding(2 * kCount, at, reach, team), team, [&](const Correspondence& match) {
      Seen seen{SquaredNorm(match.at[kInA] - at), static_cast<int>(&match - grid.matches)};
      CUDASIFT_UNROLLED
      for (Seen& kept : own) {
        if (seen.gap >= kept.gap) continue;
        const Seen displaced = kept;
        kept = seen;
        seen = displaced;
      }
    });
    CUDASIFT_UNROLLED
    for (const Correspondence*& seed : seeds) {
      const int index = IndexOfLeast(own[0].gap, own[0].index, team);
      seed = index == none.index ? nullptr : grid.matches + index;
      if (index != own[0].index) continue;
      own[0] = own[1];
      own[1] = own[2];
      own[2] = none;
    }
  }

  const Correspondence* seeds[kCount] = {};
};

// The second image's features as matches, with their frames as maps, so that a grid can hold them.
struct ListTargets : StepOf<TeamKind::kThread, 4096> {
  FeatureArrays b;
  Correspondence* out;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    out[item] = NoMatch();
    if (item >= CountOf(b) || !IsPlace(PositionOf(b.keypoints[item]))) return;
    out[item] = {{{}, PositionOf(b.keypoints[item])}, FrameOf(b.keypoints[item]), 0, item, 0, 0};
  }
};

// Each feature of the first image takes the most alike of those whose place and frame a seed predicts.
struct Grow : StepOf<TeamKind::kGroup, 512> {
  // The search radius, in units: the keypoints' noise, and a share of the distance from the seed, up to a
  // limit. A wider one bridges more relief, but gives a wrong descriptor more chances.
  static constexpr float kMinRadius = 2;
  static constexpr float kRadiusShare = 0.15F;
  static constexpr float kMaxWidening = 12;
  // How far a keypoint's frame may differ from the predicted one, as a share of its norm.
  static constexpr float kFrameTolerance = 0.6F;

  FeatureArrays a;
  FeatureArrays b;
  Grid seeds;          // in a
  Grid targets;        // in b
  float max_distance;  // between the descriptors
  Correspondence* out;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    if (team.Rank() == 0) out[item] = NoMatch();
    if (item >= CountOf(a) || seeds.Count() == 0 || !IsPlace(PositionOf(a.keypoints[item]))) return;
    const Vec2 at = PositionOf(a.keypoints[item]);
    const Mat2 frame = FrameOf(a.keypoints[item]);
    const float unit = targets.cells->unit;
    const NearestSeeds nearest(seeds, at, kSeedReach * seeds.cells->unit, team);
    team.Sync();
    Correspondence best = NoMatch();
    best.score = -max_distance;
    int order = 0;  // several seeds mostly lead to one feature, which then gets the nearest one's map
    CUDASIFT_UNROLLED
    for (int i = 0; i < NearestSeeds::kCount; ++i) {
      const Correspondence* seed = nearest.seeds[i];
      if (seed == nullptr) break;
      const Vec2 step = seed->map * (at - seed->at[kInA]);
      const Vec2 guess = seed->at[kInB] + step;
      const float radius = kMinRadius * unit + Min(kRadiusShare * Length(step), kMaxWidening * unit);
      const Mat2 expected = seed->map * frame;
      const float unlike = Squared(kFrameTolerance) * SquaredNorm(expected);
      targets.ForEach(targets.Around(guess, radius), team, [&](const Correspondence& target) {
        if (target.b == best.b || SquaredNorm(target.at[kInB] - guess) >= Squared(radius)) return;
        if (!(SquaredNorm(target.map - expected) < unlike)) return;
        const float score = -DescriptorDistance(a, item, b, target.b);
        if (score <= best.score) return;
        best = {{at, target.at[kInB]}, seed->map, item, target.b, 1, score};
        order = i * Team::kSize + team.Rank();
      });
    }
    if (IndexOfLeast(-best.score, order, team) == order && best.Exists()) out[item] = best;
  }
};

// Each unmatched feature of the first image gets the place that its nearest seed predicts, for alignment to
// confirm. It needs no feature there. Item i writes the guess for feature i, and copies seed i to behind the
// guesses. There are a.capacity items.
struct Extrapolate : StepOf<TeamKind::kWarp, 1024> {
  static constexpr float kMinGap = 4;  // in pixels, from a seed; a nearer match would add nothing

  FeatureArrays a;
  int guesses;
  Grid seeds;  // in a
  int turn;    // successive turns ask different seeds
  Correspondence* out;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    if (team.Rank() == 0) out[guesses + item] = seeds.At(item);
    if (item >= guesses) return;
    const Correspondence guess = item < CountOf(a) && seeds.Count() > 0 ? Guess(item, team) : NoMatch();
    if (team.Rank() == 0) out[item] = guess;
  }

 private:
  template <class Team>
  [[nodiscard]] CUDASIFT_HD Correspondence Guess(int feature, const Team& team) const {
    const Vec2 at = PositionOf(a.keypoints[feature]);
    const NearestSeeds nearest(seeds, at, kSeedReach * seeds.cells->unit, team);
    const Correspondence* seed = nearest.seeds[0];
    if (seed == nullptr || SquaredNorm(at - seed->at[kInA]) < Squared(kMinGap)) return NoMatch();
    if (turn % 2 == 1 && nearest.seeds[1] != nullptr) seed = nearest.seeds[1];
    return {{at, seed->at[kInB] + seed->map * (at - seed->at[kInA])}, seed->map, feature, -1, 1, 0};
  }
};

// The same for matches that were found in another way, with a row of those for each guess.
struct AddMatches : StepOf<TeamKind::kThread, 4096> {
  FeatureArrays a;
  FeatureArrays b;
  MatchArrays matches;
  Grid seeds;  // in a
  Correspondence* out;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    out[a.capacity + item] = seeds.At(item);
    out[item] = item < matches.summary.resident->rows
                    ? CorrespondenceOf(a.keypoints, matches.pairs[item].a, b.keypoints, matches.pairs[item].b)
                    : NoMatch();
  }
};

}  // namespace cudasift::math::steps
