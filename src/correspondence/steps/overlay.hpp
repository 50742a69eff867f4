// A caption or a logo is no evidence that two images show one scene. shift.hpp says how it is found. One pair
// of images must decide by itself here, so only what is small and densely matched is taken for an overlay.
#pragma once

#include "correspondence/steps/consensus.hpp"
#include "correspondence/steps/output.hpp"
#include "correspondence/steps/shift.hpp"

namespace cudasift::math::steps {

// Drops the pairs of points that lie on an overlay, in place. There is one item.
struct DropOverlays : StepOf<TeamKind::kBlock, kOneThread> {
  FeatureArrays features[2];
  Vec2 sizes[2];
  PointArrays points;
  float* evidence;               // of each pair, at most 10
  float min_evidence;            // what shows one scene; with 0 the pairs need have none
  CoverageGrid::Counts* counts;  // scratch
  std::uint8_t* verdicts;        // scratch, for each pair

  template <class Team>
  CUDASIFT_HD void operator()(int /*item*/, const Team& team) const {
    const int count = points.summary.resident->rows;
    for (int i = team.Rank(); i < count; i += Team::kSize) verdicts[i] = kScene;
    team.Sync();
    // An overlay that stays at its pixels is looked for even among many true matches.
    bool found = count > 0 && Examine(Shift(), count, team);
    for (int turn = 0; turn < kMaxOverlays && count > 0; ++turn) {
      if (!Examine(CommonestShift(count, team), count, team)) break;
      found = true;
    }
    if (found) Compact(count, team);
  }

 private:
  enum Verdict : std::uint8_t {
    kScene,
    kBeside,   // among an overlay's matches, like a letter that matches another one
    kShifted,  // on an overlay that has moved, which might also be an object that moves through the scene
    kStill,    // on an overlay that stays at its place in the frame
  };

  static constexpr int kMaxOverlays = 3;  // with different shifts
  static constexpr int kMinPairs = 6;     // of a scene

  static constexpr float kExact = 1.5F;  // in pixels; a translucent overlay is matched no better
  static constexpr float kNearly = kRing * kExact;

  // Of the smaller image. What covers more is a scene, though much of it may have changed.
  static constexpr float kMaxArea = 0.22F;

  // An overlay's pairs lie so thickly, in pairs a cell. Those of two registered images that hardly match lie
  // further apart.
  static constexpr float kMinDensity = 0.6F;

  // Keypoints count as texture if they have this share of the overlay's strongest response. Less takes the
  // noise around a small object for texture that fails to match; so would keypoints of a finer scale.
  static constexpr float kMinResponseShare = 1.0F / 12;
  static constexpr float kMinScale = 3;

  [[nodiscard]] CUDASIFT_HD bool Fits(const Shift& shift, int pair, float tolerance) const {
    return verdicts[pair] <= kBeside && shift.Fits(points.a[pair], points.b[pair], tolerance);
  }

  // Each of an even sample of the pairs proposes its own, and the others in the sample vote.
  template <class Team>
  [[nodiscard]] CUDASIFT_HD Shift CommonestShift(int count, const Team& team) const {
    constexpr int kSample = 32;
    constexpr int kMaxSkipped = 16;  // pairs that lie on an overlay already
    const auto pair = [&](int i) {
      int chosen = (2 * (i % kSample) + 1) * count / (2 * kSample);
      for (const int last = Min(chosen + kMaxSkipped, count - 1);
           chosen < last && verdicts[chosen] > kBeside;)
        ++chosen;
      return chosen;
    };
    const auto proposal = [&](int i) {
      const float zoom = i < kSample ? 1 : sizes[kInB].x / sizes[kInA].x;
      return Shift{zoom, points.b[pair(i)] - zoom * points.a[pair(i)]};
    };
    int best = 0;  // the votes, and in the lower digits the proposal
    for (int i = team.Rank(); i < 2 * kSample; i += Team::kSize) {
      const Shift shift = proposal(i);
      int votes = 0;
      for (int j = 0; j < kSample; ++j) votes += Fits(shift, pair(j), kExact / 3) ? 1 : 0;
      best = Max(best, votes * 2 * kSample + i);
    }
    return proposal(static_cast<int>(-team.Min(static_cast<float>(-best))) % (2 * kSample));
  }

  // Returns whether the pairs with this shift are an overlay, and then gives them their verdicts.
  template <class Team>
  [[nodiscard]] CUDASIFT_HD bool Examine(const Shift& shift, int count, const Team& team) const {
    const int exact =
        SpikeOf(count, kExact, team, [&](int i, float tolerance) { return Fits(shift, i, tolerance); });
    if (exact == 0) return false;
    constexpr int kCells = CoverageGrid::kCells;
    const CoverageGrid grid(shift, sizes[kInA], sizes[kInB], *counts);
    ForEach(kCells, team, [&](int i) {
      counts->matches[i] = counts->features[kInA][i] = counts->features[kInB][i] = 0;
      if (i <= kInB) counts->totals[i] = 0;
    });
    ForEach(count, team, [&](int i) {
      if (Fits(shift, i, kExact)) grid.AddMatch(points.a[i]);
    });
    const auto covered =
        static_cast<float>(CountIf(kCells, team, [&](int cell) { return grid.IsCovered(cell); }));
    const float smaller =
        Min(sizes[kInA].x * sizes[kInA].y, sizes[kInB].x * sizes[kInB].y / Squared(shift.zoom));
    if (covered * grid.CellArea() > kMaxArea * smaller || static_cast<float>(exact) < kMinDensity * covered)
      return false;
    AddTexture(grid, team);
    const int unmatched =
        CountIf(kCells, team, [&](int cell) { return grid.IsTextured(cell) && !grid.IsCovered(cell); });
    if (static_cast<float>(unmatched) <= covered) return false;

    const Verdict verdict = SquaredNorm(shift.offset) <= Squared(kNearly) ? kStill : kShifted;
    ForEach(count, team, [&](int i) {
      if (Fits(shift, i, kNearly)) {
        verdicts[i] = verdict;
      } else if (verdicts[i] == kScene && grid.IsCovered(grid.CellOf(points.a[i]))) {
        verdicts[i] = kBeside;
      }
    });
    return true;
  }

  template <class Team>
  CUDASIFT_HD void AddTexture(const CoverageGrid& grid, const Team& team) const {
    float strongest = 0;
    for (int i = team.Rank(); i < CountOf(features[kInA]); i += Team::kSize) {
      const Keypoint& point = features[kInA].keypoints[i];
      if (grid.HasMatch(grid.CellOf(PositionOf(point)))) strongest = Max(strongest, fabsf(point.response));
    }
    const float min_response = -team.Min(-strongest) * kMinResponseShare;
    for (int side = kInA; side <= kInB; ++side) {
      ForEach(CountOf(features[side]), team, [&](int i) {
        const Keypoint& point = features[side].keypoints[i];
        if (point.scale >= kMinScale && fabsf(point.response) >= min_response)
          grid.AddFeature(side, PositionOf(point));
      });
    }
  }

  template <class Team>
  [[nodiscard]] CUDASIFT_HD int CountWith(Verdict verdict, int count, const Team& team) const {
    return CountIf(count, team, [&](int i) { return verdicts[i] == verdict; });
  }

  // Whether the other pairs show one scene by themselves. A few are left by chance beside any overlay.
  template <class Team>
  [[nodiscard]] CUDASIFT_HD bool ShowOneScene(int count, const Team& team) const {
    const int scene = CountWith(kScene, count, team);
    if (scene < kMinPairs || 2 * scene < CountWith(kShifted, count, team)) return false;
    return AddsUpTo(min_evidence, count, team,
                    [&](int i) { return verdicts[i] == kScene ? evidence[i] : 0; });
  }

  // In one scene, only the overlays that stay go, unless they outnumber the scene. Otherwise all pairs
  // go.
  template <class Team>
  CUDASIFT_HD void Compact(int count, const Team& team) const {
    const bool one_scene = ShowOneScene(count, team);
    const bool outnumbered = CountWith(kScene, count, team) < CountWith(kStill, count, team);
    int rows = 0;
    for (int first = 0; first < count && one_scene; first += Team::kSize) {
      const int i = Min(first + team.Rank(), count - 1);
      const bool goes = verdicts[i] == kStill || (verdicts[i] != kScene && outnumbered);
      const int kept = i == first + team.Rank() && !goes ? 1 : 0;
      const Vec2 in_a = points.a[i];
      const Vec2 in_b = points.b[i];
      const float score = points.scores[i];
      const int row = rows + team.ExclusiveSum(kept);  // all have read their pairs by then
      rows += team.Sum(kept);
      if (kept != 0) points.Set(row, in_a, in_b, score);
    }
    if (team.Rank() == 0) points.SetCount(rows);
  }
};

}  // namespace cudasift::math::steps
