// The steps that keep the matches which move as their neighbours do. Each match's two affine frames give it a
// local affine map, which its neighbours vote on. AdaLAM (Cavalli et al., ECCV 2020) is of this family.
#pragma once

#include "correspondence/steps/sort.hpp"
#include "math/match_rule.hpp"

namespace cudasift::math::steps {

// Places that are no more pixels apart than this count as one in a vote.
inline constexpr float kSamePlace = 3;

// Each feature's nearest neighbour in the other image, scored by how distinct it is. The items are the slots
// of a's features, and then of b's.
struct Propose : StepOf<TeamKind::kThread, 4096> {
  FeatureArrays a;
  FeatureArrays b;
  const Neighbours* of_a;
  const Neighbours* of_b;
  Correspondence* out;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const { out[item] = Proposal(item); }

 private:
  // A proposal's vote, from a ratio of 1 to one of 0.8 and under. A wider range trusts the ratio test more,
  // and loses the ambiguous matches of hard pairs.
  static constexpr float kAmbiguousVote = 0.5F;
  static constexpr float kDistinctVote = 1.5F;
  static constexpr float kVotePerRatio = 5;

  [[nodiscard]] CUDASIFT_HD Correspondence Proposal(int item) const {
    const bool forward = item < a.capacity;
    const int own = forward ? item : item - a.capacity;
    if (own >= CountOf(forward ? a : b) || CountOf(forward ? b : a) == 0) return NoMatch();
    const Neighbours found = (forward ? of_a : of_b)[own];
    const Neighbours back = (forward ? of_b : of_a)[found.index];
    if (!forward && back.index == own) return NoMatch();  // it is there already
    // Lowe's ratio, against the geometric mean of both sides' runners-up.
    const float rivals = sqrtf(static_cast<float>(found.second) * static_cast<float>(back.second));
    const float ratio = sqrtf((static_cast<float>(found.best) + 1) / (rivals + 1));
    if (ratio >= 1) return NoMatch();
    Correspondence match =
        CorrespondenceOf(a.keypoints, forward ? own : found.index, b.keypoints, forward ? found.index : own);
    match.score = Min(kAmbiguousVote + kVotePerRatio * (1 - ratio), kDistinctVote);
    return match;
  }
};

// Several angles, scales or views of one point are no independent evidence, so they share one vote.
struct ShareVotes : StepOf<TeamKind::kGroup, 2048> {
  // Matches within so many sigmas share, up to so many units. More discounts true neighbours too.
  static constexpr float kSigmas = 3;
  static constexpr float kMaxRadius = 30;

  Grid grid;  // in a
  const Keypoint* in_a;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    if (item >= grid.Count()) return;
    Correspondence& match = grid.matches[item];
    const float radius = Clamp(kSigmas * in_a[match.a].scale, kSamePlace, kMaxRadius * grid.cells->unit);
    const float radius_b = Max(kSamePlace, radius * Magnification(match.map));
    int sharers = 0;
    grid.ForEach(grid.Around(match.at[kInA], radius), team, [&](const Correspondence& other) {
      sharers += SquaredNorm(other.at[kInA] - match.at[kInA]) <= Squared(radius) &&
                 SquaredNorm(other.at[kInB] - match.at[kInB]) <= Squared(radius_b);
    });
    sharers = team.Sum(sharers);
    if (team.Rank() == 0) match.weight = match.score / static_cast<float>(Max(sharers, 1));
  }
};

struct VoteRule {
  // About so many of the nearest matches vote. More find support among many wrong ones, but take longer, and
  // reach past where an affine map holds.
  int voters;
  // The map is refitted to the voters after each pass.
  int passes;
  // How far a voter may lie from where the map puts it, as a share of its distance. It must allow for the
  // error of the match's own map at first. It then shrinks from pass to pass, to what perspective and relief
  // need.
  float first_tolerance;
  float last_tolerance = 0.07F;
  // How far a voter's own map may differ, as a share of this one's norm. Less lets fewer vote by chance.
  float map_tolerance;
  // More drops small surfaces along with chance.
  float min_votes;
  float max_weight = 1;  // of one voter
  bool scores = false;   // the match votes for itself too, and the votes are added to its score
};

// Keeps the matches that get enough votes, with their maps refitted to the voters. An item is a slot.
template <TeamKind kKind, int kRoom>
struct Vote : StepOf<kKind, 256> {
  // A window holds more than the rule asks for, but twice that only where it reaches into a cluster. Those
  // past so many have no say.
  static constexpr int kMaxVoters = kRoom;

  Grid grid;  // in a
  const Cells* cells_b;
  VoteRule rule;
  Correspondence* out;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    const Correspondence match = grid.At(item);
    const Correspondence judged = match.Exists() ? Judged(match, team) : NoMatch();
    if (team.Rank() == 0) out[item] = judged;
  }

 private:
  static constexpr float kPrior = 0.1F;       // the weight of the match's own map, in voters
  static constexpr float kEarlyShare = 0.6F;  // of the votes, before the last pass: a better map may win more
  // In pixels: nearer voters say little about the map, and weigh less in it.
  static constexpr float kNoise = 5;

  // From the match to a voter, in each image.
  struct alignas(16) Steps {
    Vec2 from;
    Vec2 to;
  };

  struct Voters {
    Steps steps[kMaxVoters];
    float weights[kMaxVoters];
  };

  struct Tally {
    float votes;
    Mat2 moved;   // the weighted sum of (step in b) (step in a)'
    Mat2 spread;  // and that of (step in a) (step in a)'
  };

  template <class Team>
  [[nodiscard]] CUDASIFT_HD Correspondence Judged(Correspondence match, const Team& team) const {
    Voters own;
    Voters& voters = team.Shared(own);
    const int count = Gather(match, voters, team);
    const float shrink =
        powf(rule.last_tolerance / rule.first_tolerance, 1 / static_cast<float>(rule.passes - 1));
    float tolerance = rule.first_tolerance;
    float votes = 0;
    Mat2 map = match.map;
    for (int pass = 0; pass < rule.passes; ++pass, tolerance *= shrink) {
      const Tally tally = Count(map, tolerance, voters, count, team);
      votes = team.Sum(tally.votes) + (rule.scores ? match.weight : 0);
      if (votes < (pass + 1 < rule.passes ? kEarlyShare : 1) * rule.min_votes) return NoMatch();
      // Least squares, held to the frames' own map where the voters lie in a line.
      map = (Total(tally.moved, team) + kPrior * match.map) *
            Inverse(Total(tally.spread, team) + kPrior * Identity());
      if (!IsViewChange(map)) return NoMatch();
    }
    match.map = map;
    if (rule.scores) match.score += votes;
    return match;
  }

  // The nearby matches with a like map. Each pass reads them all, so they are packed once. Returns how many.
  template <class Team>
  CUDASIFT_HD int Gather(const Correspondence& match, Voters& voters, const Team& team) const {
    const float unlike = Squared(rule.map_tolerance) * SquaredNorm(match.map);
    const Window window = grid.Holding(rule.voters, match.at[kInA], INFINITY, team);
    int count = 0;
    CellSpan next = grid.RowOf(window, window.rows.begin);  // loaded a turn ahead
    for (int row = window.rows.begin; row < window.rows.end; ++row) {
      const CellSpan span = next;
      next = grid.RowOf(window, Min(row + 1, window.rows.end - 1));
      for (int i = span.begin + team.Rank(); i - team.Rank() < span.end; i += Team::kSize) {
        const Correspondence other = grid.matches[Min(i, span.end - 1)];
        const Steps steps{other.at[kInA] - match.at[kInA], other.at[kInB] - match.at[kInB]};
        const bool is_alike = SquaredNorm(other.map - match.map) < unlike;
        const bool is_apart = Min(SquaredNorm(steps.from), SquaredNorm(steps.to)) > Squared(kSamePlace);
        const bool votes = i < span.end && is_alike && is_apart;
        const int place = team.Append(votes, count);
        if (!votes || place >= kMaxVoters) continue;
        voters.steps[place] = steps;
        voters.weights[place] = Min(other.weight, rule.max_weight);
      }
    }
    team.Sync();
    return Min(count, int{kMaxVoters});
  }

  template <class Team>
  [[nodiscard]] CUDASIFT_HD Tally Count(const Mat2& map, float tolerance, const Voters& voters, int count,
                                        const Team& team) const {
    const float tolerance_in_b = tolerance * Magnification(map);
    const float noise = cells_b->unit;
    Tally tally{};
    for (int i = team.Rank(); i < count; i += Team::kSize) {
      const auto [from, to] = voters.steps[i];
      if (SquaredNorm(to - map * from) >= Squared(tolerance_in_b * Length(from) + noise)) continue;
      const float weight = voters.weights[i];
      const Vec2 weighted = FastDivide(weight, SquaredNorm(from) + Squared(kNoise)) * from;
      tally = {tally.votes + weight, tally.moved + Outer(to, weighted), tally.spread + Outer(from, weighted)};
    }
    return tally;
  }

  template <class Team>
  [[nodiscard]] static CUDASIFT_HD Mat2 Total(const Mat2& m, const Team& team) {
    return {{team.Sum(m.u.x), team.Sum(m.u.y)}, {team.Sum(m.v.x), team.Sum(m.v.y)}};
  }
};

using NarrowVote = Vote<TeamKind::kGroup, 96>;
using WideVote = Vote<TeamKind::kWarp, 512>;

// Of the matches that share a place in either image, keeps the best. An item is a slot.
struct KeepUnique : StepOf<TeamKind::kGroup, 2048> {
  Grid grids[2];  // the same matches, in each image
  Correspondence* out;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    const Correspondence match = grids[kInA].At(item);
    const bool kept =
        match.Exists() && team.Sum(Betters<kInA>(match, team) + Betters<kInB>(match, team)) == 0;
    if (team.Rank() == 0) out[item] = kept ? match : NoMatch();
  }

 private:
  static constexpr float kApart = 2;  // in pixels; less leaves copies of one match, which RANSAC counts twice

  // Those that this thread sees.
  template <ImageSide kSide, class Team>
  [[nodiscard]] CUDASIFT_HD int Betters(const Correspondence& match, const Team& team) const {
    const Grid& grid = grids[kSide];
    int betters = 0;
    grid.ForEach(grid.Around(match.at[kSide], kApart), team, [&](const Correspondence& other) {
      if (SquaredNorm(other.at[kSide] - match.at[kSide]) >= Squared(kApart)) return;
      const bool earlier = other.a < match.a || (other.a == match.a && other.b < match.b);
      betters += other.score > match.score || (other.score == match.score && earlier) ? 1 : 0;
    });
    return betters;
  }
};

// How well an aligned match's patches fix it in both directions, from 0 for an edge to 1.
CUDASIFT_HD float SharpnessOf(const Correspondence& aligned) {
  constexpr float kSharpWeight = 4;  // a shift that is known to 0.2 samples counts in full
  return Squared(Min(aligned.weight / kSharpWeight, 1.0F));
}

// Whether the evidence(i) of the indices under `count`, each at most 10, adds up to `wanted`.
template <class Team, class Evidence>
CUDASIFT_HD bool AddsUpTo(float wanted, int count, const Team& team, const Evidence& evidence) {
  constexpr float kOne = 256;  // the sum is in fixed point
  const auto enough = static_cast<int>(kOne * wanted);
  int own = 0;
  for (int i = team.Rank(); i < count && own < enough; i += Team::kSize)
    own += static_cast<int>(kOne * evidence(i));
  return team.Sum(own) >= enough;
}

// Empties all slots unless the matches as a whole are more than chance. Any two photos have a few seeds that
// barely pass the vote, and a few edges whose patches correlate; so only the votes past that count, or the
// matches that alignment pins down. There is one item.
struct RequireEvidence : StepOf<TeamKind::kBlock, kOneThread> {
  enum class Kind { kVotes, kSharpness };

  Correspondence* matches;
  int slots;
  Kind kind;
  float min_evidence;

  template <class Team>
  CUDASIFT_HD void operator()(int /*item*/, const Team& team) const {
    if (AddsUpTo(min_evidence, slots, team,
                 [&](int i) { return matches[i].Exists() ? EvidenceOf(matches[i]) : 0; }))
      return;
    for (int i = team.Rank(); i < slots; i += Team::kSize) matches[i].a = -1;
  }

 private:
  [[nodiscard]] CUDASIFT_HD float EvidenceOf(const Correspondence& match) const {
    constexpr float kChanceVotes = 5;     // what any two photos reach somewhere
    constexpr float kMaxSpareVotes = 10;  // so that one seed is never enough
    return kind == Kind::kVotes ? Clamp(match.score - kChanceVotes, 0.0F, kMaxSpareVotes)
                                : SharpnessOf(match);
  }
};

}  // namespace cudasift::math::steps
