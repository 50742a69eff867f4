// Predicts a track's motion from that of the tracks around it.
#pragma once

#include "correspondence/tracking/tracks.hpp"

namespace cudasift::math::steps {

struct alignas(16) Motion {
  Vec2 from;  // x is negative where there is none
  Vec2 shift;
};

// The motion of one sure track for each cell of the last frame.
struct MotionField {
  FrameCells cells;
  Motion* motions;
};

// There is one item.
struct MapMotion : StepOf<TeamKind::kBlock, kOneThread> {
  TrackList list;
  MotionField field;
  int* owners;

  template <class Team>
  CUDASIFT_HD void operator()(int /*item*/, const Team& team) const {
    ClaimCells(list, field.cells, owners, team, [&](int i) {
      return list.sightings[i].IsSure() ? field.cells.CellOf(list.tracks[i].at) : -1;
    });
    ForEach(field.cells.Count(), team, [&](int cell) {
      const int i = owners[cell];
      field.motions[cell] = i == kNoOwner
                                ? Motion{{-1, -1}, {0, 0}}
                                : Motion{list.tracks[i].at, list.sightings[i].at - list.tracks[i].at};
    });
  }
};

// The other tracks in a patch of cells around a point. Their places are relative to it, in the patch's
// samples.
class Neighbourhood {
 public:
  struct Flow {
    Vec2 shift;
    Mat2 slope;  // of the shift, over the place
  };

  // Where there are few, it looks ever further. Returns whether there are enough.
  template <class Team>
  CUDASIFT_HD bool Gather(const MotionField& field, Vec2 at, const Team& team) {
    const FrameCells& cells = field.cells;
    const int column = static_cast<int>(at.x) / cells.side;
    const int row = static_cast<int>(at.y) / cells.side;
    for (int stride = 1;; stride *= 3) {
      const float zoom = 1 / static_cast<float>(cells.side * stride);
      int own = 0;
      team.Sync();
      for (int i = team.Rank(); i < kSize; i += Team::kSize) {
        const int x = column + (i % kPatchColumns - kPatchRadius) * stride;
        const int y = row + (i / kPatchColumns - kPatchRadius) * stride;
        const Motion motion =
            cells.Has(x, y) ? field.motions[y * cells.columns + x] : Motion{{-1, -1}, {0, 0}};
        const Vec2 offset = zoom * (motion.from - at);
        const bool counts = (motion.from.x >= 0) & (SquaredNorm(offset) > 0);
        present_[i] = counts ? 1 : 0;
        x_[i] = offset.x;
        y_[i] = offset.y;
        dx_[i] = motion.shift.x;
        dy_[i] = motion.shift.y;
        own += counts ? 1 : 0;
      }
      if (team.Rank() == 0) zoom_ = zoom;
      team.Sync();
      if (team.Sum(own) >= kMinNeighbours) return true;
      if (stride * kPatchRadius >= Max(cells.columns, cells.rows)) return false;
    }
  }

  // The affine flow that most of the near ones share, by reweighted least squares.
  template <class Team>
  [[nodiscard]] CUDASIFT_HD Flow Fit(const Team& team) const {
    Flow flow{};
    for (int round = 0; round < kRounds; ++round) {
      const float robust = round == 0 ? 0 : 1 / Squared(kTolerance);
      float totals[12];  // the normal equations' triangle, and their right sides for x and y
      SumOverPatch(team, totals, [&](int column, int row, auto sums) {
        const int i = row * kPatchColumns + column;
        const Vec2 at{x_[i], y_[i]};
        const Vec2 rest = Vec2{dx_[i], dy_[i]} - flow.shift - flow.slope * at;
        const float weight =
            present_[i] / (Squared(SquaredNorm(at) + Squared(kNear)) * (1 + robust * SquaredNorm(rest)));
        const float terms[3] = {1, at.x, at.y};
        CUDASIFT_UNROLLED
        for (int k = 0; k < 3; ++k) {
          sums[6 + k] += weight * terms[k] * dx_[i];
          sums[9 + k] += weight * terms[k] * dy_[i];
          CUDASIFT_UNROLLED
          for (int j = 0; j < 3; ++j) {
            if (j <= k) sums[TriangleIndex(k, j)] += weight * terms[k] * terms[j];
          }
        }
      });
      Cholesky<3> equations;
      equations.Factor([&](int k, int j) {
        return totals[TriangleIndex(k, j)] + (k == j && k > 0 ? kRidge * totals[0] : 0);
      });
      float across[3] = {totals[6], totals[7], totals[8]};
      float down[3] = {totals[9], totals[10], totals[11]};
      equations.Solve(across);
      equations.Solve(down);
      flow = {{across[0], down[0]}, {{across[1], down[1]}, {across[2], down[2]}}};
    }
    return {flow.shift, zoom_ * flow.slope};
  }

  // Whether some near ones move much like this, as those on one object do.
  template <class Team>
  [[nodiscard]] CUDASIFT_HD bool Support(Vec2 shift, const Team& team) const {
    constexpr float kReach = 4;      // in samples
    constexpr float kSlack = 1.5F;   // in pixels,
    constexpr float kStrain = 0.1F;  // and in parts of their distance
    constexpr float kEnough = 2;
    const float strain = Squared(kStrain / zoom_);
    float total[1];
    SumOverPatch(team, total, [&](int column, int row, auto sums) {
      const int i = row * kPatchColumns + column;
      const float distance = SquaredNorm(Vec2{x_[i], y_[i]});
      const float difference = SquaredNorm(Vec2{dx_[i], dy_[i]} - shift);
      const bool is_near = distance < Squared(kReach);
      const bool agrees = difference < Squared(kSlack) + strain * distance;
      sums[0] += present_[i] * static_cast<float>(is_near & agrees);
    });
    return total[0] >= kEnough;
  }

 private:
  static constexpr int kSize = kPatchSide * kPatchColumns;
  static constexpr int kMinNeighbours = 6;

  static constexpr int kRounds = 3;
  static constexpr float kNear = 2;       // in samples. Further off, the weight falls with the fourth power
  static constexpr float kTolerance = 1;  // a neighbour that misses the flow by so many pixels has half of it
  static constexpr float kRidge = 0.3F;   // holds the slope where they lie on a line; in squared samples

  float present_[kSize];
  float x_[kSize];
  float y_[kSize];
  float dx_[kSize];
  float dy_[kSize];
  float zoom_;
};

}  // namespace cudasift::math::steps
