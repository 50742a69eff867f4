// Where new tracks may start: at the strongest corner of each cell that has no track.
#pragma once

#include "correspondence/steps/pyramid.hpp"
#include "correspondence/tracking/tracks.hpp"

namespace cudasift::math::steps {

// The smaller eigenvalue of the structure tensor (Shi and Tomasi, 1994) over 3 x 3 pixels, in squared greys a
// pixel. A share of the trace is taken off, since a faint corner beside a strong edge slides along it. It
// works on the pyramid's second level, whose corners last as long as the first's. An item is a run.
struct MeasureCorners : VectorisedStepOf<TeamKind::kWarp, 256> {
  static constexpr int kReach = 2;  // nearer to the edge nothing is written
  static constexpr float kEdgeShare = 0.08F;

  GreyPlane greys;
  RowRuns runs;
  float* strengths;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    const RowRuns::Run run = runs[item];
    const int width = greys.width;
    if (run.y < kReach || run.y >= greys.height - kReach) return;
    const float* row = greys.pixels + run.y * width;
    const RowRuns::Run inner{run.y, Max(run.begin, kReach), Min(run.end, width - kReach)};
    inner.Fill(strengths + run.y * width, team, [&](int x) {
      float xx = 0;
      float xy = 0;
      float yy = 0;
      CUDASIFT_UNROLLED
      for (int i = 0; i < 9; ++i) {
        const float* at = row + x + (i / 3 - 1) * width + i % 3 - 1;
        const float dx = at[1] - at[-1];
        const float dy = at[width] - at[-width];
        xx += dx * dx;
        xy += dx * dy;
        yy += dy * dy;
      }
      return ((xx + yy) * (1 - kEdgeShare) - FastSqrt(Squared(xx - yy) + 4 * xy * xy)) * (1.0F / (2 * 4 * 9));
    });
  }
};

struct Corner {
  Vec2 at;
  float strength;  // 0 where there is none, and infinite for a cell's track
};

// Each cell's oldest track, or else its strongest corner.
struct CornerField {
  FrameCells cells;  // their side is even
  int* owners;
  Corner* corners;
  int* ranks;      // 0 where no track may start
  int* histogram;  // of the other ranks

  // Whether a track older than `index` has a cell at most `reach` from this one.
  [[nodiscard]] CUDASIFT_HD bool HasTrackNear(int cell, int reach, int index = kNoOwner) const {
    const int column = cell % cells.columns;
    const int row = cell / cells.columns;
    int oldest = kNoOwner;
    for (int y = Max(row - reach, 0); y <= Min(row + reach, cells.rows - 1) && oldest >= index; ++y) {
      for (int x = Max(column - reach, 0); x <= Min(column + reach, cells.columns - 1); ++x)
        oldest = Min(oldest, owners[y * cells.columns + x]);
    }
    return oldest < index;
  }
};

// An item is a cell.
struct PickCorners : StepOf<TeamKind::kWarp, 2048> {
  TrackList list;
  CornerField field;
  Region region;
  GreyPlane strengths;  // at half the size

  template <class Team>
  CUDASIFT_HD void operator()(int cell, const Team& team) const {
    const int owner = field.owners[cell];
    const Corner corner =
        owner == kNoOwner ? Strongest(cell, team) : Corner{list.sightings[owner].at, INFINITY};
    if (team.Rank() == 0) field.corners[cell] = corner;
  }

 private:
  static constexpr int kMargin = 5;             // of `strengths`; a whole patch then lies in the frame
  static constexpr float kMinStrength = 0.05F;  // the noise of a usual camera stays under it

  template <class Team>
  [[nodiscard]] CUDASIFT_HD Corner Strongest(int cell, const Team& team) const {
    const int side = field.cells.side / 2;
    const int width = strengths.width;
    const int column = cell % field.cells.columns * side;
    const int row = cell / field.cells.columns * side;
    const int right = Min(column + side, width - kMargin);
    const int bottom = Min(row + side, strengths.height - kMargin);
    constexpr int kAcross = Min(Team::kSize, 8);
    Corner best{{0, 0}, kMinStrength};
    for (int y = Max(row, kMargin) + team.Rank() / kAcross; y < bottom; y += Team::kSize / kAcross) {
      for (int x = Max(column, kMargin) + team.Rank() % kAcross; x < right; x += kAcross) {
        const float* at = strengths.pixels + y * width + x;
        if (!(*at > best.strength)) continue;
        const bool is_peak = (*at >= at[-1]) & (*at >= at[1]) & (*at >= at[-width]) & (*at >= at[width]);
        const Vec2 place{static_cast<float>(2 * x), static_cast<float>(2 * y)};
        if (is_peak && IsInView(region, place)) best = {place, *at};
      }
    }
    const float strongest = -team.Min(-best.strength);
    if (!(strongest > kMinStrength)) return {};
    const float y = team.Min(best.strength == strongest ? best.at.y : INFINITY);
    const float x = team.Min(best.strength == strongest && best.at.y == y ? best.at.x : INFINITY);
    return {{x, y}, strongest};
  }
};

// Ranks are logarithmic, with 32 to an octave.
inline constexpr int kRanks = 1024;

// That of a clear corner far from all tracks. It gets a track even if a crowded one must end for it.
inline constexpr int kPioneer = kRanks - 1;

// A corner ranks by its strength, but the lower the more tracks and stronger corners lie around it. So new
// tracks fill the empty parts of the frame. An item is a cell.
struct RankCorners : StepOf<TeamKind::kThread, kOneThread> {
  CornerField field;

  CUDASIFT_HD void operator()(int cell, const Solo& /*team*/) const {
    const int rank = RankOf(cell);
    field.ranks[cell] = rank;
    if (rank > 0) FetchAndIncrement(field.histogram + rank);
  }

 private:
  static constexpr float kSpacing = 0.7F;  // the least distance to a rival, in cells
  static constexpr int kPioneerReach = 4;  // in cells; so many would hold 9 tracks if all were spread evenly
  static constexpr float kMinPioneerStrength = 2;  // more than heavy noise has

  [[nodiscard]] CUDASIFT_HD int RankOf(int cell) const {
    const FrameCells& cells = field.cells;
    const Corner own = field.corners[cell];
    if (own.strength == 0 || own.strength == INFINITY) return 0;
    const int column = cell % cells.columns;
    const int row = cell / cells.columns;
    const float spacing = Squared(kSpacing * static_cast<float>(cells.side));
    int rivals = 0;
    int too_near = 0;
    for (int y = Max(row - 2, 0); y <= Min(row + 2, cells.rows - 1); ++y) {
      for (int x = Max(column - 2, 0); x <= Min(column + 2, cells.columns - 1); ++x) {
        const int i = y * cells.columns + x;
        const Corner other = field.corners[i];
        const int stronger =
            (other.strength > own.strength) | ((other.strength == own.strength) & (i < cell));
        rivals += stronger;
        too_near += stronger & (SquaredNorm(other.at - own.at) < spacing);
      }
    }
    if (too_near > 0) return 0;
    if (rivals == 0 && own.strength > kMinPioneerStrength && !field.HasTrackNear(cell, kPioneerReach))
      return kPioneer;
    constexpr float kLowest = 1.0F / 1024;
    const std::uint32_t above = Bits(own.strength / static_cast<float>(1 + rivals)) - Bits(kLowest);
    return Min(static_cast<int>(above >> 18U), kPioneer - 1);
  }
};

}  // namespace cudasift::math::steps
