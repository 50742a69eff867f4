// Guided matching: which positions in the second image a feature of the first may match, and a uniform grid
// that finds them. A pair that the gate shuts out does not exist, for either side's search.
#pragma once

#include <cfloat>

#include "cudasift/features.hpp"
#include "cudasift/geometry.hpp"
#include "math/common.hpp"

namespace cudasift::math {

struct Gate {
  Model model;  // kFundamental: the matrix takes a point to its epipolar line. Else to a point
  double matrix[9];
  float threshold;
  float half_length = 0;                // draws that point out to a horizontal segment
  const float* predicted_xy = nullptr;  // what the matrix is applied to; null for the keypoints
};

// Where a point of the first image may match: around (p, q), or along the line p x + q y + r = 0, whose
// normal has unit length. It is not finite where the model is degenerate, and then admits nothing.
struct Locus {
  float p;
  float q;
  float r;
};

CUDASIFT_HD Locus MakeLocus(const Gate& gate, const Keypoint* keypoints, std::ptrdiff_t feature) {
  const bool own = gate.predicted_xy == nullptr;
  const double x = own ? keypoints[feature].x : gate.predicted_xy[2 * feature];
  const double y = own ? keypoints[feature].y : gate.predicted_xy[2 * feature + 1];
  const double* m = gate.matrix;
  const double p = fma(m[0], x, fma(m[1], y, m[2]));
  const double q = fma(m[3], x, fma(m[4], y, m[5]));
  const double r = fma(m[6], x, fma(m[7], y, m[8]));
  const double divisor = gate.model == Model::kFundamental ? sqrt(fma(p, p, q * q)) : r;
  return {static_cast<float>(p / divisor), static_cast<float>(q / divisor), static_cast<float>(r / divisor)};
}

CUDASIFT_HD bool Admits(const Gate& gate, const Locus& locus, float x, float y) {
  if (gate.model == Model::kFundamental)
    return fabsf(fmaf(locus.p, x, fmaf(locus.q, y, locus.r))) <= gate.threshold;
  const float dx = Max(fabsf(x - locus.p) - gate.half_length, 0.0F);  // keeps a NaN
  const float dy = y - locus.q;
  return fmaf(dx, dx, dy * dy) <= gate.threshold * gate.threshold;
}

// A feature of the second image, as the grid lists it.
struct alignas(16) GridPoint {
  float x;
  float y;
  int index;
};

// Cells from `begin` up to `end`.
struct CellSpan {
  int begin;
  int end;
};

// One axis of the grid. Its first and last cell reach to infinity, so any bounds are right, and good ones
// fast.
class GridAxis {
 public:
  // The inner cells, of 3 or more in all, divide the range from `low` to `high`.
  CUDASIFT_HD GridAxis(float low, float high, int cells)
      : low_(low),
        step_(Max(high - low, 1.0F) / static_cast<float>(cells - 2)),
        density_(1 / step_),
        cells_(cells) {}

  // Never falls as the value rises. A NaN is in the first cell.
  [[nodiscard]] CUDASIFT_HD int Cell(float value) const {
    const float place = (value - low_) * density_ + 1;
    return place > 0 ? static_cast<int>(Min(place, static_cast<float>(cells_ - 1))) : 0;
  }

  // The cells within `reach` of `centre`, with room for rounding.
  [[nodiscard]] CUDASIFT_HD CellSpan Around(float centre, float reach) const {
    reach += kSlack * (fabsf(centre) + reach + 1);
    return {Cell(centre - reach), Cell(centre + reach) + 1};
  }

  [[nodiscard]] CUDASIFT_HD CellSpan All() const { return {0, cells_}; }
  [[nodiscard]] CUDASIFT_HD bool IsInner(int cell) const { return cell > 0 && cell < cells_ - 1; }

  // An inner cell's values are within Reach() of its Centre.
  [[nodiscard]] CUDASIFT_HD float Centre(int cell) const {
    return low_ + step_ * (static_cast<float>(cell) - 0.5F);
  }
  [[nodiscard]] CUDASIFT_HD float Reach() const {
    return step_ / 2 + kSlack * (fabsf(low_) + step_ * static_cast<float>(cells_));
  }

  static constexpr float kSlack = 1e-5F;  // relative; some 100 roundings

 private:
  float low_;
  float step_;
  float density_;
  int cells_;
};

// Coordinates past this do not count for the grid's bounds.
CUDASIFT_HD bool IsModerate(float x, float y) { return fabsf(x) < 1e9F && fabsf(y) < 1e9F; }

// Its cells are numbered row by row. The spans hold every point that the gate admits.
struct UniformGrid {
  GridAxis x;
  GridAxis y;

  [[nodiscard]] CUDASIFT_HD CellSpan Rows(const Gate& gate, const Locus& locus) const {
    if (!(fabsf(locus.p) <= FLT_MAX && fabsf(locus.q) <= FLT_MAX && fabsf(locus.r) <= FLT_MAX)) return {0, 0};
    return gate.model == Model::kFundamental ? y.All() : y.Around(locus.q, gate.threshold);
  }

  [[nodiscard]] CUDASIFT_HD CellSpan Columns(const Gate& gate, const Locus& locus, int row) const {
    if (gate.model != Model::kFundamental) return x.Around(locus.p, gate.threshold + gate.half_length);
    if (!y.IsInner(row)) return x.All();
    // In this row, p x is within `reach` of `centre`.
    const float centre = -(locus.q * y.Centre(row) + locus.r);
    const float reach =
        gate.threshold + fabsf(locus.q) * y.Reach() + GridAxis::kSlack * (fabsf(locus.r) + gate.threshold);
    // A horizontal line gives infinities: all cells if it crosses the row, and else an outer one.
    const float inverse = 1 / locus.p;
    const float from = (centre - reach) * inverse;
    const float to = (centre + reach) * inverse;
    return {x.Cell(Min(from, to)), x.Cell(Max(from, to)) + 1};
  }
};

}  // namespace cudasift::math
