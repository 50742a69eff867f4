// Moves a match's second point to where the two patches fit best.
#pragma once

#include "correspondence/steps/correspondence.hpp"
#include "correspondence/steps/patch_fit.hpp"
#include "correspondence/steps/pyramid.hpp"

namespace cudasift::math::steps {

// Both images' pyramids, and where a match may lie in the second.
struct PairPixels {
  GreyPyramid pyramids[2];
  Region region_b;
};

// Aligns matches in place, and drops those that do not fit. The correlation becomes the score. The weight is
// 1 where the shift has a deviation of kUnitDeviation, and more for a sharper match. An item is a slot.
struct Align : VectorisedStepOf<TeamKind::kWarp, 64> {
  static constexpr int kMaxRegisters = 255;  // spills cost more than further warps gain

  PairPixels pixels;
  const Keypoint* in_a;
  float min_correlation;
  Correspondence* matches;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    const Correspondence match = matches[item];
    if (!match.Exists()) return;
    Patches own;
    const Correspondence aligned = Aligned(match, team.Shared(own), team);
    team.Sync();
    if (team.Rank() == 0) matches[item] = aligned;
  }

 private:
  struct Patches {
    Patch fixed;
    float moved[kPatchSide * kPatchColumns];
  };

  // Of the samples, in units of the first keypoint's scale. The patch then spans 4 sigma to either side.
  static constexpr float kSpacing = 0.53F;
  static constexpr int kWindowWidth = 88;
  static constexpr float kShapeDamping = 1e-4F;

  // A fit that moves further, in samples, or whose map changes by more in squared norm, has found other
  // texture.
  static constexpr float kMaxShift = 3;
  static constexpr float kMaxSquaredWarp = 0.7F;

  // Gauss-Newton overshoots on noisy patches, so steps are shortened and capped, in samples. Most fits end in
  // 3 or 4 rounds, with a step under kConverged. One that is kHopeless under the least correlation by the
  // third is given up, which saves most of the time that wrong matches take.
  static constexpr float kStepLength = 0.9F;
  static constexpr float kMaxStep = 2;
  static constexpr float kConverged = 0.01F;
  static constexpr float kHopeless = 0.25F;
  static constexpr int kMaxRounds = 8;

  static constexpr float kUnitDeviation = 0.4F;  // in samples
  static constexpr float kMinVariance = 1e-4F;   // so that identical patches have a finite weight

  // The patch's axes are those that the map keeps at right angles. Its shape lies halfway between a square in
  // either image, and its samples are at least a pixel apart in both.
  [[nodiscard]] CUDASIFT_HD Mat2 PatchFrame(const Correspondence& match) const {
    const Mat2 axes = PrincipalAxes(match.map);
    const auto spaced = [&](Vec2 axis) {
      const float stretch = Length(match.map * axis);
      const float spacing = kSpacing * in_a[match.a].scale * FastSqrt(Magnification(match.map) / stretch);
      return Max(spacing, Max(1.0F, 1 / stretch)) * axis;
    };
    return {spaced(axes.u), spaced(axes.v)};
  }

  // Past an image's edge its pixels repeat, which pulls a fit by up to 2 pixels. So this many samples to
  // either side, where most of the window's weight is, must lie inside. More loses the matches of a thin
  // overlap.
  static constexpr float kInsideSamples = 4;

  [[nodiscard]] CUDASIFT_HD bool Shows(ImageSide side, Vec2 centre, const Mat2& frame) const {
    const GreyPlane& image = pixels.pyramids[side].levels[0];
    const Vec2 reach =
        kInsideSamples * Vec2{Length(Vec2{frame.u.x, frame.v.x}), Length(Vec2{frame.u.y, frame.v.y})};
    const Vec2 last{static_cast<float>(image.width - 1), static_cast<float>(image.height - 1)};
    return Box{reach, last - reach}.Holds(centre);
  }

  template <class Team>
  [[nodiscard]] CUDASIFT_HD Correspondence Aligned(Correspondence match, Patches& patches,
                                                   const Team& team) const {
    if (!Contains(pixels.region_b, match.at[kInB].x, match.at[kInB].y)) return NoMatch();
    const Mat2 frame_a = PatchFrame(match);
    const PatchSampler sampler_a(pixels.pyramids[kInA], frame_a);
    sampler_a.Fill<Patch::kPitch, Patch::kSize / Patch::kPitch>(
        patches.fixed.samples, team,
        [&](int column, int row) { return match.at[kInA] + frame_a * PatchOffset(column - 1, row - 1); });
    const PatchFit<kWarpTerms, kWindowWidth, Team> fixed(patches.fixed.Centre(), Patch::kPitch, team,
                                                         kShapeDamping);
    if (fixed.IsFlat()) return NoMatch();
    const Mat2 start = match.map * frame_a;
    const PatchSampler sampler(pixels.pyramids[kInB], start);
    Mat2 warp = Identity();  // these two are in the samples of `start`
    Vec2 shift{0, 0};
    float correlation = 0;
    for (int round = 0; round < kMaxRounds; ++round) {
      float step[kWarpTerms];
      const Vec2 centre = match.at[kInB] + start * shift;
      const Mat2 frame = start * warp;
      sampler.Fill<kPatchColumns, kPatchSide>(patches.moved, team, [&](int column, int row) {
        return centre + frame * PatchOffset(column, row);
      });
      correlation = fixed.Compare(
          [&](int column, int row) { return patches.moved[row * kPatchColumns + column]; }, step);
      if (round >= 2 && correlation < min_correlation - kHopeless) return NoMatch();
      CUDASIFT_UNROLLED
      for (float& term : step) term = Clamp(kStepLength * term, -kMaxStep, kMaxStep);
      warp = warp * WarpOf(step);
      shift = shift - warp * Vec2{step[0], step[1]};
      if (!(SquaredNorm(shift) < Squared(kMaxShift) && SquaredNorm(warp - Identity()) < kMaxSquaredWarp))
        return NoMatch();
      if (round > 0 && SquaredNorm(Vec2{step[0], step[1]}) < Squared(kConverged)) break;
    }
    match.at[kInB] = match.at[kInB] + start * shift;
    match.map = start * warp * Inverse(frame_a);
    match.score = correlation;
    match.weight = Squared(kUnitDeviation) / Max(fixed.ShiftVariance(correlation), kMinVariance);
    const bool inside = Contains(pixels.region_b, match.at[kInB].x, match.at[kInB].y) &&
                        Shows(kInA, match.at[kInA], frame_a) && Shows(kInB, match.at[kInB], start);
    return correlation >= min_correlation && IsViewChange(match.map) && inside ? match : NoMatch();
  }
};

}  // namespace cudasift::math::steps
