// The steps that refine hypotheses in finer cells. Each warps the second image onto the first, through its
// peaks, and a window around each block of cells looks a few cells further for a sharp peak of correlation.
#pragma once

#include "correspondence/structure/weigh.hpp"

namespace cudasift::math::steps {

// One round. View 0 shows the first image, and view 1 + i the second, as hypothesis i warps it.
struct Refinement {
  static constexpr int kBlock = 3;  // in cells; the peaks lie so far apart
  static constexpr int kReach = 3;  // in cells
  static constexpr int kShiftSide = 2 * kReach + 1;
  static constexpr int kShifts = kShiftSide * kShiftSide;
  static constexpr int kKnotSpacing = 6;  // in cells; between knots a warp is bilinear

  // Over a block, for one shift of the second image.
  struct alignas(8) Products {
    float across;  // of both images' channels
    float energy;  // of the second's
  };

  Hypotheses hypotheses;
  Views views;
  float cell_size;
  Vec2 origin;         // the first cell's centre, in the first image
  Vec2* knots;         // of each hypothesis, in the second image
  Products* products;  // for each hypothesis, block and shift
  float* energies;     // of the first image's blocks

  [[nodiscard]] CUDASIFT_HD int BlockColumns() const { return views.width / kBlock; }
  [[nodiscard]] CUDASIFT_HD int BlockRows() const { return views.height / kBlock; }
  [[nodiscard]] CUDASIFT_HD int Blocks() const { return BlockColumns() * BlockRows(); }
  [[nodiscard]] CUDASIFT_HD int KnotColumns() const { return views.width / kKnotSpacing + 2; }
  [[nodiscard]] CUDASIFT_HD int KnotRows() const { return views.height / kKnotSpacing + 2; }
  [[nodiscard]] CUDASIFT_HD int Knots() const { return KnotColumns() * KnotRows(); }

  [[nodiscard]] CUDASIFT_HD Vec2 InA(Vec2 cell) const { return origin + cell_size * cell; }

  [[nodiscard]] CUDASIFT_HD Vec2 InB(int hypothesis, Vec2 cell) const {
    const Vec2 at = (1.0F / kKnotSpacing) * cell;
    const int column = Clamp(static_cast<int>(at.x), 0, KnotColumns() - 2);
    const int row = Clamp(static_cast<int>(at.y), 0, KnotRows() - 2);
    const auto along = [&](const Vec2* knot) {
      return knot[0] + (at.x - static_cast<float>(column)) * (knot[1] - knot[0]);
    };
    const Vec2* first = knots + hypothesis * Knots() + row * KnotColumns() + column;
    const Vec2 top = along(first);
    return top + (at.y - static_cast<float>(row)) * (along(first + KnotColumns()) - top);
  }
};

// The peaks with the most support steer the warp, so that it spreads from them. An item is a knot of a
// hypothesis.
struct PlaceKnots : StepOf<TeamKind::kWarp, 64> {
  Refinement round;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    const Hypothesis& hypothesis = round.hypotheses.each[item / round.Knots()];
    if (hypothesis.merit == 0) return;
    const int row = item % round.Knots() / round.KnotColumns();
    LocalFit fit(hypothesis,
                 round.InA(Refinement::kKnotSpacing *
                           Vec2{static_cast<float>(item % round.KnotColumns()), static_cast<float>(row)}));
    const PeakLattice lattice = hypothesis.lattice;
    const int size = lattice.Count();
    CUDASIFT_UNROLL(4)
    for (int i = team.Rank(); i < size; i += Team::kSize) {
      const Peak peak = lattice.peaks[i];  // a GPU loads several ahead, if no branch lies between
      if (Team::kSize > 1 || peak.support > 0) fit.Add(peak, peak.trust[0] * Squared(peak.support));
    }
    const Vec2 knot = fit.Solve(team);
    if (team.Rank() == 0) round.knots[item] = knot;
  }
};

// An item is a row of samples.
struct SampleWarped : VectorisedStepOf<TeamKind::kWarp, 64> {
  SearchedImage images[2];
  Refinement round;

  template <class Team>
  CUDASIFT_HD void operator()(int row, const Team& team) const {
    const int view = row / round.views.SampleRows();
    if (round.views.Skips(view)) return;
    if (view == 0) {
      round.views.SampleRow(row, images[kInA], round.cell_size, team,
                            [&](Vec2 cell) { return round.InA(cell); });
    } else {
      const float cell_size = round.cell_size * Magnification(round.hypotheses.each[view - 1].map);
      round.views.SampleRow(row, images[kInB], cell_size, team,
                            [&](Vec2 cell) { return round.InB(view - 1, cell); });
    }
  }
};

// An item is a block of a hypothesis.
struct MultiplyBlocks : VectorisedStepOf<TeamKind::kWarp, 256> {
  Refinement round;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    constexpr int kBlock = Refinement::kBlock;
    const Views& views = round.views;
    const int view = 1 + item / round.Blocks();
    if (views.Skips(view)) return;
    const int left = item % round.BlockColumns() * kBlock;
    const int top = item % round.Blocks() / round.BlockColumns() * kBlock;
    StructureCell own[kBlock * kBlock];
    float energy = 0;
    CUDASIFT_UNROLLED
    for (int i = 0; i < kBlock * kBlock; ++i) {
      own[i] = views.cells[(top + i / kBlock) * views.width + left + i % kBlock];
      energy += own[i].at[StructureCell::kEnergy];
      own[i].at[StructureCell::kEnergy] = 1;  // so the products sum the other's
    }
    if (team.Rank() == 0) round.energies[item] = energy;
    for (int shift = team.Rank(); shift < Refinement::kShifts; shift += Team::kSize) {
      float sums[StructureCell::kValues] = {};
      CUDASIFT_UNROLLED
      for (int i = 0; i < kBlock * kBlock; ++i) {
        const int x = left + i % kBlock + shift % Refinement::kShiftSide - Refinement::kReach;
        const int y = top + i / kBlock + shift / Refinement::kShiftSide - Refinement::kReach;
        if (x < 0 || x >= views.width || y < 0 || y >= views.height) continue;
        const StructureCell other = views.cells[view * views.Area() + y * views.width + x];
        for (int k = 0; k < StructureCell::kValues; ++k) sums[k] += own[i].at[k] * other.at[k];
      }
      round.products[item * Refinement::kShifts + shift] = {sums[0] + sums[1] + sums[2] + sums[3] + sums[4],
                                                            sums[StructureCell::kEnergy]};
    }
  }
};

// Gives each hypothesis a new lattice, with a peak for each block. An item is a block of a hypothesis.
struct FindSharpPeaks : VectorisedStepOf<TeamKind::kWarp, 256> {
  Refinement round;
  Peak* out;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    const int hypothesis = item / round.Blocks();
    if (round.views.Skips(1 + hypothesis)) return;
    Surface own;
    Surface& surface = team.Shared(own);
    Correlate(item, surface, team);
    const Peak peak = PeakOf(item, surface, team);
    if (team.Rank() != 0) return;
    out[item] = peak;
    if (item % round.Blocks() != 0) return;
    round.hypotheses.each[hypothesis].lattice = {out + item, round.BlockColumns(), round.BlockRows()};
    round.hypotheses.each[hypothesis].cell_size = round.cell_size;
  }

 private:
  static constexpr int kSide = Refinement::kShiftSide;

  // Lower limits find more between sensors, and more by chance. An edge has no lead, as it fits all along.
  static constexpr float kMinCorrelation = 0.2F;
  static constexpr float kMinLead = 0.06F;
  static constexpr float kQuietEnergy = 0.07F;  // of a cell; a window with less is not amplified

  struct Surface {
    float at[Refinement::kShifts];
  };

  // Over the block and those around it, with a sigma of 2.5 cells.
  template <class Team>
  CUDASIFT_HD void Correlate(int item, Surface& surface, const Team& team) const {
    const int column = item % round.BlockColumns();
    const int row = item % round.Blocks() / round.BlockColumns();
    const Refinement::Products* products[9];
    float weights[9];
    float energy = kQuietEnergy;
    CUDASIFT_UNROLLED
    for (int n = 0; n < 9; ++n) {
      const int x = n % 3 - 1;
      const int y = n / 3 - 1;
      const bool exists =
          column + x >= 0 && column + x < round.BlockColumns() && row + y >= 0 && row + y < round.BlockRows();
      const int block = exists ? item + y * round.BlockColumns() + x : item;
      weights[n] = exists ? (x == 0 ? 0.4F : 0.3F) * (y == 0 ? 0.4F : 0.3F) / Squared(Refinement::kBlock) : 0;
      products[n] = round.products + block * Refinement::kShifts;
      energy += weights[n] * round.energies[block];
    }
    ForEach(Refinement::kShifts, team, [&](int shift) {
      Refinement::Products sum{0, kQuietEnergy};
      CUDASIFT_UNROLLED
      for (int n = 0; n < 9; ++n) {
        sum.across += weights[n] * products[n][shift].across;
        sum.energy += weights[n] * products[n][shift].energy;
      }
      surface.at[shift] = sum.across * InverseSqrt(energy * sum.energy);
    });
  }

  // The shift with the highest correlation, of those that pass the test.
  template <class Team, class Test>
  static CUDASIFT_HD int Highest(const Surface& surface, const Team& team, const Test& test) {
    constexpr int kShiftBits = 63;  // they replace the lowest of a float's
    int best = 0;
    for (int shift = team.Rank(); shift < Refinement::kShifts; shift += Team::kSize)
      best =
          Max(best,
              (test(shift) ? static_cast<int>(Bits(Max(0.0F, surface.at[shift]))) & ~kShiftBits : 0) | shift);
    return team.Max(best) & kShiftBits;
  }

  template <class Team>
  [[nodiscard]] CUDASIFT_HD Peak PeakOf(int item, const Surface& surface, const Team& team) const {
    const int best = Highest(surface, team, [](int /*shift*/) { return true; });
    const int x = best % kSide;
    const int y = best / kSide;
    const float* top = surface.at + best;
    if (*top < kMinCorrelation || x == 0 || x == kSide - 1 || y == 0 || y == kSide - 1) return {};
    const int rival = Highest(
        surface, team, [&](int shift) { return abs(shift % kSide - x) > 1 || abs(shift / kSide - y) > 1; });
    const float lead = *top - Max(0.0F, surface.at[rival]);
    if (lead < kMinLead) return {};
    const auto vertex = [&](int step) {
      return (top[step] - top[-step]) / (2 * Max(2 * *top - top[step] - top[-step], 1e-4F));
    };
    const int row = item % round.Blocks() / round.BlockColumns();
    const Vec2 cell =
        Refinement::kBlock * Vec2{static_cast<float>(item % round.BlockColumns()), static_cast<float>(row)} +
        Vec2{1, 1};
    const Vec2 shift{static_cast<float>(x - Refinement::kReach) + vertex(1),
                     static_cast<float>(y - Refinement::kReach) + vertex(kSide)};
    const float weight = Squared(lead) * 2 * *top;
    return {{round.InA(cell), round.InB(item / round.Blocks(), cell + shift)}, *top, weight, {weight, 0}, 0};
  }
};

}  // namespace cudasift::math::steps
