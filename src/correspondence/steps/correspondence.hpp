// A match as the steps of image matching pass it on, and a grid that finds the matches near a place.
#pragma once

#include "correspondence/steps/affine.hpp"
#include "correspondence/steps/team.hpp"

namespace cudasift::math::steps {

enum ImageSide { kInA, kInB };

// An affine correspondence: around at[kInA], a step s in the first image is a step map x s in the second.
struct alignas(16) Correspondence {
  Vec2 at[2];
  Mat2 map;
  int a;  // the features; `a` is negative in an empty slot, and `b` where a match has no feature there
  int b;
  float weight;  // of its vote for others
  // Of two matches in one place, the higher stays. Only those of one step are compared, and each step has its
  // own measure: a proposal's vote, a seed's votes, minus the descriptors' distance, or the patches'
  // correlation.
  float score;

  [[nodiscard]] CUDASIFT_HD bool Exists() const { return a >= 0; }
};

CUDASIFT_HD Correspondence NoMatch() { return {{}, {}, -1, -1, 0, 0}; }

// Callers' own keypoints may hold anything, and give no match if they cannot be a feature's.
CUDASIFT_HD bool IsPlace(Vec2 at) { return SquaredNorm(at) < 1e15F; }
// No mirror image, and squeezed less than about 100 times.
CUDASIFT_HD bool IsViewChange(const Mat2& map) {
  return SquaredNorm(map) < 1e8F && Determinant(map) > Max(1e-8F, 0.01F * SquaredNorm(map));
}

CUDASIFT_HD Correspondence CorrespondenceOf(const Keypoint* in_a, int a, const Keypoint* in_b, int b) {
  const Mat2 map = FrameOf(in_b[b]) * Inverse(FrameOf(in_a[a]));
  const Correspondence match{{PositionOf(in_a[a]), PositionOf(in_b[b])}, map, a, b, 1, 0};
  return IsPlace(match.at[kInA]) && IsPlace(match.at[kInB]) && IsViewChange(map) ? match : NoMatch();
}

// Square cells over an image's features, about one for each.
struct Cells : UniformGrid {
  float unit;  // tolerances are in these many pixels: 1, or more for a large image with few features
};

// No image with so many features has more cells.
CUDASIFT_HD int MaxCells(int features) { return 3 * features + 8; }

struct Window {
  CellSpan columns;
  CellSpan rows;
};

// Correspondences in the order of their cells in one image, row by row. Those of one cell keep their earlier
// order.
struct Grid {
  const Cells* cells;
  int* starts;  // of each cell in `matches`, and then their count
  Correspondence* matches;

  [[nodiscard]] CUDASIFT_HD int Count() const { return starts[cells->CellCount()]; }

  [[nodiscard]] CUDASIFT_HD Correspondence At(int i) const { return i < Count() ? matches[i] : NoMatch(); }

  [[nodiscard]] CUDASIFT_HD Window Around(Vec2 at, float radius) const {
    return {cells->x.Between(at.x - radius, at.x + radius), cells->y.Between(at.y - radius, at.y + radius)};
  }

  // The matches in one of a window's rows of cells.
  [[nodiscard]] CUDASIFT_HD CellSpan RowOf(const Window& window, int row) const {
    const int* first = starts + row * cells->x.cells;
    return {first[window.columns.begin], first[window.columns.end]};
  }

  // About the smallest window around `at` that holds `wanted` matches, but none much past `reach`.
  template <class Team>
  [[nodiscard]] CUDASIFT_HD Window Holding(int wanted, Vec2 at, float reach, const Team& team) const {
    constexpr float kMinGrowth = 1.15F;  // of the radius in a turn: smaller steps fit closer, in more turns
    constexpr float kMaxGrowth = 2;
    reach = Min(reach, cells->x.step * static_cast<float>(Max(cells->x.cells, cells->y.cells)));
    for (float radius = cells->x.step / 2;;) {
      const Window window = Around(at, radius);
      int count = 0;
      for (int row = window.rows.begin + team.Rank(); row < window.rows.end; row += Team::kSize) {
        const CellSpan span = RowOf(window, row);
        count += span.end - span.begin;
      }
      count = team.Sum(count);
      if (count >= wanted || radius >= reach) return window;
      const float lack = FastSqrt(static_cast<float>(wanted) / static_cast<float>(count + 1));
      radius = Min(reach, radius * Clamp(lack, kMinGrowth, kMaxGrowth));
    }
  }

  // Calls visit(match) for each match in the window, on one of the team's threads. Four threads share a row.
  template <class Team, class Visit>
  CUDASIFT_HD void ForEach(const Window& window, const Team& team, const Visit& visit) const {
    constexpr int kAcross = Min(Team::kSize, 4);
    for (int row = window.rows.begin + team.Rank() / kAcross; row < window.rows.end;
         row += Team::kSize / kAcross) {
      const CellSpan span = RowOf(window, row);
      for (int i = span.begin + team.Rank() % kAcross; i < span.end; i += kAcross) visit(matches[i]);
    }
  }
};

}  // namespace cudasift::math::steps
