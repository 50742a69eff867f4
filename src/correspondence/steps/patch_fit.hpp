// Least-squares matching (Gruen, 1985) of one patch, under a shift or an affine map, a gain and an offset. It
// is the inverse compositional algorithm, with the gain and the offset projected out (Baker and Matthews,
// IJCV 2004).
#pragma once

#include "correspondence/steps/affine.hpp"
#include "correspondence/steps/team.hpp"
#include "math/cholesky.hpp"

namespace cudasift::math::steps {

// In samples. A larger patch is more exact on a plane, but slower, and more often crosses an edge in depth.
inline constexpr int kPatchSide = 15;
inline constexpr int kPatchRadius = kPatchSide / 2;

// Loops run over one column more, which has no weight, so that a row fills the CPU's vectors.
inline constexpr int kPatchColumns = kPatchSide + 1;

inline constexpr int kShiftTerms = 2;
inline constexpr int kWarpTerms = 6;  // the shift, and the linear map by its columns

// From the patch's centre.
CUDASIFT_HD Vec2 PatchOffset(int column, int row) {
  return {static_cast<float>(column - kPatchRadius), static_cast<float>(row - kPatchRadius)};
}

template <int kStride>
struct PartialSums {
  float* first;
  CUDASIFT_HD float& operator[](int i) const { return first[i * kStride]; }
};

// Calls add(column, row, sums) for each sample of a patch, and gives all of the team the totals. A thread of
// a warp has its own sums, and so has each column on the CPU.
template <int kCount, class Team, class Add>
CUDASIFT_HD void SumOverPatch(const Team& team, float (&totals)[kCount], const Add& add) {
  if constexpr (Team::kSize == 1) {
    float sums[kCount][kPatchColumns];
    CUDASIFT_UNROLL(64)
    for (auto& sum : sums) {
      for (float& part : sum) part = 0;
    }
    for (int row = 0; row < kPatchSide; ++row) {
      CUDASIFT_UNROLL(1)
      for (int column = 0; column < kPatchColumns; ++column)
        add(column, row, PartialSums<kPatchColumns>{&sums[0][0] + column});
    }
    for (int i = 0; i < kCount; ++i) {
      float quarter[4];
      CUDASIFT_UNROLL(1)
      for (int k = 0; k < 4; ++k)
        quarter[k] = (sums[i][k] + sums[i][k + 8]) + (sums[i][k + 4] + sums[i][k + 12]);
      totals[i] = (quarter[0] + quarter[2]) + (quarter[1] + quarter[3]);
    }
  } else {
    constexpr int kRowsATurn = Team::kSize / kPatchColumns;
    float sums[kCount] = {};
    CUDASIFT_UNROLLED
    for (int first = 0; first < kPatchSide; first += kRowsATurn) {
      const int row = first + team.Rank() / kPatchColumns;
      if (first + kRowsATurn <= kPatchSide || row < kPatchSide)
        add(team.Rank() % kPatchColumns, row, PartialSums<1>{sums});
    }
    CUDASIFT_UNROLLED
    for (int i = 0; i < kCount; ++i) totals[i] = team.Sum(sums[i]);
  }
}

// The samples of a patch, with a rim for its gradients.
struct Patch {
  static constexpr int kPitch = kPatchColumns + 2;
  static constexpr int kSize = kPitch * (kPatchSide + 2);

  // sample(offset) gives each.
  template <class Team, class Sample>
  CUDASIFT_HD void Fill(const Team& team, const Sample& sample) {
    team.Sync();
    ForEach(kSize, team, [&](int i) { samples[i] = sample(PatchOffset(i % kPitch - 1, i / kPitch - 1)); });
  }

  [[nodiscard]] CUDASIFT_HD const float* Centre() const {
    return samples + (kPatchRadius + 1) * (kPitch + 1);
  }

  float samples[kSize];
};

// The patch that stays, scaled to zero mean and unit variance under a window, and its Jacobian. The window is
// Gaussian to second order, and kWidth is 4 times its variance in samples.
template <int kTerms, int kWidth, class Team>
class PatchFit {
 public:
  // `centre` lies in rows that are `pitch` apart, with as many samples around it as a Patch has. The damping
  // keeps a patch that is only an edge from stretching along it. More slows the others down.
  CUDASIFT_HD PatchFit(const float* centre, int pitch, const Team& team, float shape_damping = 0)
      : first_(centre - kPatchRadius * (pitch + 1)), pitch_(pitch), offset_(*centre), team_(team) {
    constexpr int kMeans = 2;
    constexpr int kOverlaps = kMeans + kTerms;
    constexpr int kHessian = kOverlaps + kTerms;
    float totals[kHessian + TriangleIndex(kTerms, 0)];
    SumOverPatch(team, totals, [&](int column, int row, auto sums) {
      const Sample own = At(column, row);
      sums[0] += own.weight * own.value;
      sums[1] += own.weight * own.value * own.value;
      CUDASIFT_UNROLLED
      for (int i = 0; i < kTerms; ++i) {
        const float weighted = own.weight * own.jacobian[i];
        sums[kMeans + i] += weighted;
        sums[kOverlaps + i] += weighted * own.value;
        CUDASIFT_UNROLLED
        for (int j = 0; j < kTerms; ++j) {
          if (j <= i) sums[kHessian + TriangleIndex(i, j)] += weighted * own.jacobian[j];
        }
      }
    });
    mean_ = totals[0];
    deviation_ = FastSqrt(Max(totals[1] - mean_ * mean_, 0.0F));
    const float scale = 1 / Max(Squared(deviation_), kFlat * kFlat);
    CUDASIFT_UNROLLED
    for (int i = 0; i < kTerms; ++i) {
      means_[i] = totals[kMeans + i];
      overlaps_[i] = (totals[kOverlaps + i] - mean_ * means_[i]) * scale;
    }
    equations_.Factor(
        [&](int i, int j) {
          const float damping = i != j ? 0 : i < kShiftTerms ? kShiftDamping : shape_damping;
          return (totals[kHessian + TriangleIndex(i, j)] - means_[i] * means_[j]) * scale -
                 overlaps_[i] * overlaps_[j] + damping;
        },
        kMinPivot);
  }

  [[nodiscard]] CUDASIFT_HD bool IsFlat() const { return !(deviation_ > kFlat); }

  // The correlation with the patch that moves, which sample(column, row) gives, and the Gauss-Newton step
  // that raises it.
  template <class Sampler>
  CUDASIFT_HD float Compare(const Sampler& sample, float (&step)[kTerms]) const {
    constexpr int kSlopes = 3;
    const float offset = sample(kPatchRadius, kPatchRadius);
    float totals[kSlopes + kTerms];
    SumOverPatch(team_, totals, [&](int column, int row, auto sums) {
      const Sample own = At(column, row);
      const float value = sample(column, row) - offset;
      const float weighted = own.weight * value;
      sums[0] += weighted;
      sums[1] += weighted * value;
      sums[2] += weighted * own.value;
      CUDASIFT_UNROLLED
      for (int i = 0; i < kTerms; ++i) sums[kSlopes + i] += weighted * own.jacobian[i];
    });
    const float mean = totals[0];
    const float scale = 1 / (FastSqrt(Max(totals[1] - mean * mean, kFlat * kFlat)) * deviation_);
    const float correlation = (totals[2] - mean * mean_) * scale;
    CUDASIFT_UNROLLED
    for (int i = 0; i < kTerms; ++i)
      step[i] = (totals[kSlopes + i] - mean * means_[i]) * scale - correlation * overlaps_[i];
    equations_.Solve(step);
    return Min(correlation, 1.0F);
  }

  // The variance of the shift, in samples and summed over both axes.
  [[nodiscard]] CUDASIFT_HD float ShiftVariance(float correlation) const {
    float across[kTerms] = {1};
    float down[kTerms] = {0, 1};
    equations_.Solve(across);
    equations_.Solve(down);
    return 2 * (1 - correlation) / kIndependentResiduals * (across[0] + down[1]);
  }

 private:
  static constexpr float kFlat = 1e-3F;  // a patch with a smaller deviation, in greys, is only rounding
  static constexpr float kIndependentResiduals = 30;  // of the 225, which window and blur tie together
  static constexpr float kShiftDamping = 1e-5F;       // keeps an edge from sliding along itself
  static constexpr float kMinPivot = 1e-9F;

  struct Sample {
    float weight;
    float value;
    float jacobian[kWarpTerms];
  };

  // The weights sum to 1.
  [[nodiscard]] CUDASIFT_HD Sample At(int column, int row) const {
    constexpr float kFall = 1.0F / kWidth;
    constexpr float kRowSum = kPatchSide - 2 * 280 * kFall + 9352 * kFall * kFall;  // of x^2, and of x^4
    const Vec2 at = PatchOffset(column, row);
    const float* sample = first_ + row * pitch_ + column;
    const float dx = (sample[1] - sample[-1]) / 2;
    const float dy = (sample[pitch_] - sample[-pitch_]) / 2;
    const Vec2 lever = (1.0F / kPatchSide) * at;
    const float across = column < kPatchSide ? 1 - kFall * at.x * at.x : 0;
    const float down = (1 - kFall * at.y * at.y) * (1 / kRowSum);
    return {Squared(across) * Squared(down),
            *sample - offset_,
            {dx, dy, dx * lever.x, dy * lever.x, dx * lever.y, dy * lever.y}};
  }

  const float* first_;
  int pitch_;
  float offset_;  // keeps the sums of squares small
  const Team& team_;
  float mean_ = 0;
  float deviation_ = 0;
  float means_[kTerms] = {};     // of the Jacobian's columns
  float overlaps_[kTerms] = {};  // their projections on the patch, both scaled
  Cholesky<kTerms> equations_;
};

// The linear map that an affine step undoes.
CUDASIFT_HD Mat2 WarpOf(const float (&step)[kWarpTerms]) {
  return Inverse(Identity() + (1.0F / kPatchSide) * Mat2{{step[2], step[3]}, {step[4], step[5]}});
}

}  // namespace cudasift::math::steps
