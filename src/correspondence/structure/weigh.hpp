// The steps that keep the peaks which agree with their neighbours, and the hypotheses with the most of those.
#pragma once

#include "correspondence/steps/output.hpp"
#include "correspondence/structure/channels.hpp"
#include "correspondence/structure/peaks.hpp"

namespace cudasift::math::steps {

// Moving least squares (Schaefer, McPhail and Warren, 2006): the affine map that fits the peaks near a point.
class LocalFit {
 public:
  CUDASIFT_HD LocalFit(const Hypothesis& hypothesis, Vec2 at)
      : map_(hypothesis.map), at_(at), per_spread_(1 / (kSpread * hypothesis.cell_size)) {}

  CUDASIFT_HD void Add(const Peak& peak, float trust) {
    const Vec2 step = peak.at[kInA] - at_;
    const Vec2 x = per_spread_ * step;
    const Vec2 y = peak.at[kInB] - map_ * step;
    const float falloff = 1 + SquaredNorm(x);
    const float weight = FastDivide(trust, falloff * falloff * falloff);
    weight_ += weight;
    x_ = x_ + weight * x;
    y_ = y_ + weight * y;
    xx_ = xx_ + Outer(weight * x, x);
    yx_ = yx_ + Outer(y, weight * x);
  }

  // Where the point lies in the second image; NaN without peaks.
  template <class Team>
  [[nodiscard]] CUDASIFT_HD Vec2 Solve(const Team& team) const {
    const float inverse = 1 / team.Sum(weight_);
    const auto mean = [&](Vec2 sum) { return inverse * Vec2{team.Sum(sum.x), team.Sum(sum.y)}; };
    const Vec2 x = mean(x_);
    const Vec2 y = mean(y_);
    const Mat2 xx = Mat2{mean(xx_.u), mean(xx_.v)} - Outer(x, x) + kStiffness * Identity();
    const Mat2 yx = Mat2{mean(yx_.u), mean(yx_.v)} - Outer(y, x);
    return y - yx * (Inverse(xx) * x);
  }

 private:
  // In cells, at which a peak's weight falls to an eighth. Less follows relief better, and chance too.
  static constexpr float kSpread = 8;
  // Holds the map to the hypothesis's where the peaks lie in a line.
  static constexpr float kStiffness = 0.05F;

  Mat2 map_;
  Vec2 at_;
  float per_spread_;
  float weight_ = 0;  // and the weighted sums
  Vec2 x_{};
  Vec2 y_{};
  Mat2 xx_{};
  Mat2 yx_{};
};

// Whether a map turns by more than the angle with this tangent.
CUDASIFT_HD bool IsTurned(const Mat2& map, float tangent) {
  return tangent * (map.u.x + map.v.y) < fabsf(map.u.y - map.v.x);
}

// The best of some hypotheses, the best first. There are no fewer than are wanted. An item is one of them.
struct ChooseBest : StepOf<TeamKind::kWarp, kOneThread> {
  // Of the best one's merit. Those with less are given up, which only saves time.
  static constexpr float kMinShare = 0.03F;

  Hypotheses from;
  Hypotheses out;
  float min_evidence;
  bool are_refined;       // only then do they count as rivals
  std::uint8_t* skipped;  // whether all are given up, and then whether each is

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    Hypothesis own = from.each[item];
    const int rank = CountIf(from.count, team, [&](int i) {
      return from.each[i].merit > own.merit || (from.each[i].merit == own.merit && i < item);
    });
    const int far_ahead =
        CountIf(from.count, team, [&](int i) { return kMinShare * from.each[i].merit > own.merit; });
    for (int i = team.Rank(); are_refined && i < from.count; i += Team::kSize) {
      if (AreUnlike(own.map, from.each[i].map))
        own.rival = Max(own.rival, from.each[i].merit / from.each[i].prior);
    }
    own.rival = -team.Min(-own.rival);
    if (team.Rank() != 0 || rank >= out.count) return;
    if (far_ahead > 0 || own.evidence < min_evidence) own.merit = 0;
    out.each[rank] = own;
    skipped[1 + rank] = own.merit == 0 ? 1 : 0;
    if (rank == 0) skipped[0] = skipped[1];
  }

 private:
  // So far apart that refinement cannot bring both to the same matches.
  static CUDASIFT_HD bool AreUnlike(const Mat2& first, const Mat2& second) {
    constexpr float kTangent = 0.84F;  // of 40 degrees
    constexpr float kZoom = 1.85F;
    const Mat2 change = first * Inverse(second);
    const float area = Determinant(change);
    return IsTurned(change, kTangent) || Max(area, 1 / area) > Squared(kZoom);
  }
};

// A step whose item i is peak i % peaks of hypothesis i / peaks.
struct PeakStep : StepOf<TeamKind::kWarp, 1024> {
  static constexpr int kReach = 5;  // of a peak's neighbours, on its lattice

  Hypotheses hypotheses;
  int peaks;

  // Null where there is none.
  [[nodiscard]] CUDASIFT_HD Peak* PeakOf(int item) const {
    const Hypothesis& hypothesis = hypotheses.each[item / peaks];
    if (hypothesis.merit == 0 || item % peaks >= hypothesis.lattice.Count()) return nullptr;
    Peak* peak = hypothesis.lattice.peaks + item % peaks;
    return peak->weight > 0 ? peak : nullptr;
  }

  // Calls visit(x, y, peak) for the peak and its neighbours, on one of the team's threads. x and y are steps
  // on the lattice. Four threads share a row.
  template <class Team, class Visit>
  CUDASIFT_HD void ForEachNeighbour(int item, const Team& team, const Visit& visit) const {
    constexpr int kAcross = Min(Team::kSize, 4);
    const PeakLattice lattice = hypotheses.each[item / peaks].lattice;
    const int column = item % peaks % lattice.columns;
    const int row = item % peaks / lattice.columns;
    const int right = Min(kReach, lattice.columns - 1 - column);
    const int bottom = Min(kReach, lattice.rows - 1 - row);
    for (int y = Max(-kReach, -row) + team.Rank() / kAcross; y <= bottom; y += Team::kSize / kAcross) {
      for (int x = Max(-kReach, -column) + team.Rank() % kAcross; x <= right; x += kAcross)
        visit(x, y, lattice.peaks[(row + y) * lattice.columns + column + x]);
    }
  }
};

// How a stage's peaks are compared with each other.
struct Agreement {
  float tolerance;  // in cells: how far a peak may lie from where its neighbours put it
  int shared;  // the peaks up to so many steps away share its window, and so its errors: they have no say
};

// One pass of a robust fit, in which each peak is compared with where the others put it.
struct WeighPeaks : PeakStep {
  Agreement agreement;
  int from;     // which of a peak's two trusts it reads; it writes the other
  float slack;  // in tolerances, at which the trust falls to an eighth; 0 to keep or drop each peak

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    Peak* peak = PeakOf(item);
    if (peak == nullptr) return;
    const Hypothesis& hypothesis = hypotheses.each[item / peaks];
    LocalFit fit(hypothesis, peak->at[kInA]);
    ForEachNeighbour(item, team, [&](int x, int y, const Peak& other) {
      if (other.trust[from] > 0 && Max(abs(x), abs(y)) > agreement.shared) fit.Add(other, other.trust[from]);
    });
    const float tolerance = agreement.tolerance * hypothesis.cell_size * Magnification(hypothesis.map);
    const float error = SquaredNorm(fit.Solve(team) - peak->at[kInB]) / Squared(tolerance);
    if (team.Rank() == 0) peak->trust[1 - from] = peak->weight * Share(error);
  }

 private:
  [[nodiscard]] CUDASIFT_HD float Share(float error) const {
    if (slack == 0) return error < 1 ? 1 : 0;
    constexpr float kFarOff = 1e4F;  // also where there are no neighbours
    const float falloff = 1 + (error < kFarOff ? error : kFarOff) / Squared(slack);
    return 1 / (falloff * falloff * falloff);
  }
};

// Chance gives trusted peaks too, but in scattered clumps, while those of a surface lie thickly.
struct FindSupport : PeakStep {
  static constexpr float kChanceLead = 0.015F;  // the local mean that unrelated images often reach

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    Peak* peak = PeakOf(item);
    if (peak == nullptr || peak->trust[0] == 0) return;
    float lead = 0;
    ForEachNeighbour(item, team, [&](int x, int y, const Peak& other) {
      lead += LocalWindow(x) * LocalWindow(y) * FastSqrt(other.trust[0]);
    });
    lead = team.Sum(lead);
    if (team.Rank() == 0) peak->support = lead / kChanceLead;
  }
};

CUDASIFT_HD float EvidenceOf(const Peak& peak) { return Clamp(peak.support - 1, 0.0F, 10.0F); }

// An item is a hypothesis.
struct WeighHypotheses : StepOf<TeamKind::kWarp, kOneThread> {
  static constexpr int kMinPeaks = 6;
  // At most one rotation and scale is true, so a rival's merit shows what chance gives in this very pair. So
  // much of it is taken off the evidence. More also drops scenes that are nearly symmetric.
  static constexpr float kRivalShare = 0.3F;

  Hypotheses hypotheses;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    Hypothesis& hypothesis = hypotheses.each[item];
    const Peak* peaks = hypothesis.lattice.peaks;
    const int size = hypothesis.merit > 0 ? hypothesis.lattice.Count() : 0;
    int trusted = 0;
    float merit = 0;
    float evidence = 0;
    float strays = 0;
    float stray_weight = 0;
    CUDASIFT_UNROLL(8)
    for (int i = team.Rank(); i < size; i += Team::kSize) {
      const Peak peak = peaks[i];
      trusted += peak.support > 0 ? 1 : 0;
      merit += Squared(peak.support);
      evidence += EvidenceOf(peak);
      strays += peak.support == 0 && peak.weight > 0 ? 1 : 0;
      stray_weight += peak.support == 0 ? peak.weight : 0;
    }
    merit = team.Sum(trusted) < kMinPeaks ? 0 : hypothesis.prior * team.Sum(merit);
    const float chance = ByChance(team.Sum(strays), team.Sum(stray_weight)) + kRivalShare * hypothesis.rival;
    evidence = Max(0.0F, team.Sum(evidence) - chance);
    team.Sync();
    if (team.Rank() != 0) return;
    hypothesis.merit = merit;
    hypothesis.evidence = evidence;
  }

 private:
  // Blobs or sand fit any others somewhere, and so give much evidence by chance. The peaks that disagree show
  // that: they are then many, and about twice as heavy as between photos. The curve is fitted to unrelated
  // random textures.
  static CUDASIFT_HD float ByChance(float strays, float weight) {
    constexpr float kHeavy = 0.01F;
    constexpr float kAtHeavy = 22;
    constexpr float kFew = 20;  // the mean of fewer says little
    return kAtHeavy * Squared(Squared(weight / (strays + kFew) / kHeavy)) * FastSqrt(strays);
  }
};

// A hypothesis's peaks -> points. There is one item.
struct WritePeaks : StepOf<TeamKind::kBlock, kOneThread> {
  // More leaves only the surfaces that match best, which fix a model less well.
  static constexpr float kMinSupport = 0.6F;
  // Of the best support. Beside a surface that matches well, less is what chance gives along its warp.
  static constexpr float kMinShare = 0.1F;

  const Hypothesis* hypothesis;
  bool upright;  // the images are known to be
  Region regions[2];
  PointArrays out;
  float* evidence;  // of each row

  template <class Team>
  CUDASIFT_HD void operator()(int /*item*/, const Team& team) const {
    const Peak* peaks = hypothesis->lattice.peaks;
    const bool holds = hypothesis->merit > 0 && !(upright && IsTurned(hypothesis->map, 1));
    const Share share(holds ? hypothesis->lattice.Count() : 0, team);
    float best = 0;
    for (int i = share.begin; i < share.end; ++i) best = Max(best, peaks[i].support);
    const float least = Max(kMinShare * -team.Min(-best), float{kMinSupport});
    const auto kept = [&](int i) {
      const Vec2(&at)[2] = peaks[i].at;
      return peaks[i].support > least && Contains(regions[kInA], at[kInA].x, at[kInA].y) &&
             Contains(regions[kInB], at[kInB].x, at[kInB].y);
    };
    int row = team.ExclusiveSum(share.CountIf(kept));
    for (int i = share.begin; i < share.end; ++i) {
      if (!kept(i)) continue;
      evidence[row] = EvidenceOf(peaks[i]);
      out.Set(row++, peaks[i].at[kInA], peaks[i].at[kInB], peaks[i].correlation);
    }
    if (team.Rank() == Team::kSize - 1) out.SetCount(row);
  }
};

}  // namespace cudasift::math::steps
