// The steps that compare every patch of the first image with every place in the second, at one scale and
// many rotations. One patch says little, so its scores are added to
// those that its neighbours have where they then should lie, as in DeepMatching (Revaud et al., 2016).
#pragma once

#include "correspondence/structure/patches.hpp"
#include "correspondence/structure/peaks.hpp"

namespace cudasift::math::steps {

// Sets out[i] to value(i) for each place of a map. A thread of a warp first loads for several, which it could
// not do past a store.
template <class Team, class Value>
CUDASIFT_HD void FillMap(std::uint8_t* out, int size, const Team& team, const Value& value) {
  constexpr int kAtOnce = Team::kSize > 1 ? 4 : 1;
  CUDASIFT_INDEPENDENT
  for (int first = team.Rank(); first < size; first += kAtOnce * Team::kSize) {
    std::uint8_t values[kAtOnce];
    CUDASIFT_UNROLLED
    for (int k = 0; k < kAtOnce; ++k) values[k] = static_cast<std::uint8_t>(value(first + k * Team::kSize));
    CUDASIFT_UNROLLED
    for (int k = 0; k < kAtOnce; ++k) {
      if (k == 0 || first + k * Team::kSize < size) out[first + k * Team::kSize] = values[k];
    }
  }
}

// Where the patches of a sweep lie. Their maps follow each other without gaps, and are read with no regard
// for their edges: what lies past one is another patch's or place's score, and so one by chance, as it should
// be. A blank patch at either end keeps those reads inside.
struct SweepLayout {
  static constexpr int kMargin = 1;
  static constexpr int kNear = 1;  // the two distances of the neighbours, in patches
  static constexpr int kFar = 3;
  static constexpr int kMinMapSide = 16;  // so that a map is longer than the farthest read

  Correlation correlation;
  int columns;  // of each hypothesis's lattice
  int rows;
  std::uint8_t* sums;  // more maps

  [[nodiscard]] CUDASIFT_HD bool IsBlank(int patch) const { return correlation.patches.energies[patch] == 0; }
  [[nodiscard]] CUDASIFT_HD std::ptrdiff_t MapOf(int patch) const {
    return std::ptrdiff_t{patch} * correlation.MapSize();
  }

  // Sets each place of a patch's sums to value(place, sum). The sum is over the patch's map and those of its
  // 8 neighbours, `apart` patches away, each at the place where it would then lie.
  template <class Team, class Value>
  CUDASIFT_HD void SumNeighbours(int patch, int apart, const Team& team, const Value& value) const {
    const int column = (patch - kMargin) % columns;
    const int row = (patch - kMargin) / columns % rows;
    const std::uint8_t* maps[9];
    CUDASIFT_UNROLLED
    for (int n = 0; n < 9; ++n) {
      const int x = (n % 3 - 1) * apart;
      const int y = (n / 3 - 1) * apart;
      const bool exists = column + x >= 0 && column + x < columns && row + y >= 0 && row + y < rows;
      maps[n] =
          correlation.maps +
          (exists ? MapOf(patch + y * columns + x) + (y * correlation.width + x) * (kPatchStride / 2) : 0);
    }
    FillMap(sums + MapOf(patch), correlation.MapSize(), team, [&](int i) {
      std::uint16_t sum = 0;
      CUDASIFT_UNROLLED
      for (const std::uint8_t* map : maps) sum += map[i];
      return value(i, sum);
    });
  }
};

// Maps -> their means over the near neighbours, in `sums`. An item is a patch.
struct SumNearNeighbours : VectorisedStepOf<TeamKind::kWarp, 256> {
  SweepLayout layout;

  template <class Team>
  CUDASIFT_HD void operator()(int patch, const Team& team) const {
    if (layout.IsBlank(patch)) {
      FillMap(layout.sums + layout.MapOf(patch), layout.correlation.MapSize(), team,
              [](int /*place*/) { return 0; });
    } else {
      layout.SumNeighbours(patch, SweepLayout::kNear, team,
                           [](int /*place*/, std::uint16_t sum) { return sum / 9; });
    }
  }
};

// Those means -> their maxima over 3 x 3 places, in the maps. That is the far neighbours' tolerance for a
// hypothesis that is a little off, and for relief. An item is a patch.
struct WidenMaxima : VectorisedStepOf<TeamKind::kWarp, 256> {
  SweepLayout layout;

  template <class Team>
  CUDASIFT_HD void operator()(int patch, const Team& team) const {
    if (layout.IsBlank(patch)) return;
    const std::uint8_t* sums = layout.sums + layout.MapOf(patch);
    const int width = layout.correlation.width;
    const std::uint8_t* rows[] = {sums - width, sums, sums + width};
    FillMap(layout.correlation.maps + layout.MapOf(patch), layout.correlation.MapSize(), team, [&](int i) {
      std::uint8_t best = 0;
      CUDASIFT_UNROLLED
      for (const std::uint8_t* row : rows) best = Max(Max(best, row[i - 1]), Max(row[i], row[i + 1]));
      return best;
    });
  }
};

// What a sweep's hypotheses stand for.
struct SweepGeometry {
  SweepFrames a;
  int views;  // of the first image; the hypotheses past them are quarter turns of those
  Vec2 centre_b;
  float cell_size_b;

  [[nodiscard]] CUDASIFT_HD Mat2 FrameInA(int hypothesis) const {
    Mat2 frame = a.frames[hypothesis % views];
    for (int i = 0; i < hypothesis / views; ++i) frame = {-1 * frame.v, frame.u};
    return frame;
  }
};

// Adds the far neighbours, and finds each patch's best place. An item is a patch, but for the margin.
struct FindBestPlaces : VectorisedStepOf<TeamKind::kWarp, 256> {
  static constexpr int kPeakReach = 2;  // in a map's places: what lies further from the best is its rival

  SweepLayout layout;
  SweepGeometry geometry;
  Peak* out;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    const int patch = item + SweepLayout::kMargin;
    if (layout.IsBlank(patch)) {
      if (team.Rank() == 0) out[item] = {};
      return;
    }
    std::uint8_t* totals = layout.sums + layout.MapOf(patch);
    const int width = layout.correlation.width;
    const int size = layout.correlation.MapSize();
    // The far neighbours' mean weighs 1.5 times the near ones'. Half of that seldom saturates.
    layout.SumNeighbours(patch, SweepLayout::kFar, team, [totals](int i, std::uint16_t sum) {
      return Min<std::uint16_t>(static_cast<std::uint16_t>(sum + 6 * totals[i]) / 12, 255);
    });
    const auto [best, place] = Highest(totals, size, team);
    constexpr int kSide = 2 * kPeakReach + 1;
    team.Sync();
    for (int n = team.Rank(); n < kSide * kSide; n += Team::kSize)
      totals[Clamp(place + (n / kSide - kPeakReach) * width + n % kSide - kPeakReach, 0, size - 1)] = 0;
    team.Sync();
    const int rival = Highest(totals, size, team).score;
    if (team.Rank() != 0) return;
    const float lead =
        kPerScore * static_cast<float>(best - rival) * layout.correlation.patches.energies[patch];
    out[item] = {{InA(item), InB(place)}, kPerScore * static_cast<float>(best), Squared(lead), {}, 0};
  }

 private:
  static constexpr float kPerScore = 2.0F / 255;

  struct Place {
    int score;
    int place;
  };

  template <class Team>
  static CUDASIFT_HD Place Highest(const std::uint8_t* map, int size, const Team& team) {
    constexpr int kPlaceBits = 16;
    int best = 0;
    CUDASIFT_UNROLL(8)
    for (int i = team.Rank(); i < size; i += Team::kSize) best = Max(best, (map[i] << kPlaceBits) + i);
    best = team.Max(best);
    return {best >> kPlaceBits, best % (1 << kPlaceBits)};
  }

  [[nodiscard]] CUDASIFT_HD Vec2 InA(int item) const {
    const int hypothesis = item / (layout.columns * layout.rows);
    const Vec2 cell = kPatchStride / 2.0F *
                      Vec2{static_cast<float>(2 * (item % layout.columns) + 1 - layout.columns),
                           static_cast<float>(2 * (item / layout.columns % layout.rows) + 1 - layout.rows)};
    return geometry.a.centre + geometry.FrameInA(hypothesis) * cell;
  }

  [[nodiscard]] CUDASIFT_HD Vec2 InB(int place) const {
    const Correlation& maps = layout.correlation;
    const int row = place / maps.width;
    const Vec2 cell{static_cast<float>(2 * (place % maps.width) + 1 - maps.width),
                    static_cast<float>(2 * row + 1 - maps.height)};
    return geometry.centre_b + geometry.cell_size_b * cell;
  }
};

// The means over a hypothesis's patches.
struct MeanScores {
  float best;
  float lead;
};

// A hypothesis's merit is how far its patches' best places lead. An item is a hypothesis.
struct ScoreHypotheses : StepOf<TeamKind::kWarp, 8> {
  // Of the greatest lead. The patches with less mostly found their places by chance.
  static constexpr float kMinLeadShare = 0.3F;

  PeakLattice first;
  SweepGeometry geometry;
  float prior;
  Hypothesis* out;
  MeanScores* means;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    const int size = first.Count();
    Peak* peaks = first.peaks + item * size;
    float patches = 0;
    float weights = 0;
    float greatest = 0;
    MeanScores sums{};
    CUDASIFT_UNROLL(4)
    for (int i = team.Rank(); i < size; i += Team::kSize) {
      const float weight = peaks[i].weight;
      patches += peaks[i].correlation > 0 ? 1 : 0;
      weights += weight;
      greatest = Max(greatest, weight);
      sums = {sums.best + peaks[i].correlation, sums.lead + FastSqrt(weight)};
    }
    const float least = Squared(kMinLeadShare) * -team.Min(-greatest);
    for (int i = team.Rank(); i < size; i += Team::kSize)
      peaks[i].trust[0] = peaks[i].weight = peaks[i].weight > least ? peaks[i].weight : 0;
    // Chance gives more where there are more patches, as at a larger scale.
    patches = team.Sum(patches) + 1;
    const float merit = team.Sum(weights) * InverseSqrt(patches);
    sums = {team.Sum(sums.best) / patches, team.Sum(sums.lead) / patches};
    if (team.Rank() != 0) return;
    const Mat2 frame = geometry.FrameInA(item);
    out[item] = {{peaks, first.columns, first.rows},
                 geometry.cell_size_b * Inverse(frame),
                 Magnification(frame),
                 prior,
                 merit,
                 0,
                 0};
    means[item] = sums;
  }
};

// Lines of text and rows of windows fit any others, and would be refined into many sharp peaks. They give
// themselves away here: some hypothesis scores far over most, and yet no place leads. Then all are given up.
// There is one item.
struct DropPeriodic : StepOf<TeamKind::kWarp, kOneThread> {
  // Over the median hypothesis, pages of other text reach 2 and more, and true pairs with small leads 1.8.
  static constexpr float kMinContrast = 1.9F;
  static constexpr float kMaxLeadShare = 0.05F;

  Hypotheses hypotheses;
  const MeanScores* means;

  template <class Team>
  CUDASIFT_HD void operator()(int /*item*/, const Team& team) const {
    MeanScores most{};
    for (int i = team.Rank(); i < hypotheses.count; i += Team::kSize)
      most = {Max(most.best, means[i].best), Max(most.lead, means[i].lead)};
    most = {-team.Min(-most.best), -team.Min(-most.lead)};
    const int outscored =
        CountIf(hypotheses.count, team, [&](int i) { return kMinContrast * means[i].best < most.best; });
    if (2 * outscored > hypotheses.count && most.lead < kMaxLeadShare * most.best)
      ForEach(hypotheses.count, team, [&](int i) { hypotheses.each[i].merit = 0; });
  }
};

}  // namespace cudasift::math::steps
