// The normal equations of a Gauss-Newton step in the nine elements of a matrix.
#pragma once

#include "math/geometry/fit.hpp"

namespace cudasift::math {

// They are sums: the lower triangle of J' W J, row by row, and then J' W r.
inline constexpr int kTriangleSums = 45;
inline constexpr int kNormalSums = kTriangleSums + 9;

CUDASIFT_HD constexpr int TriangleIndex(int row, int column) { return row * (row + 1) / 2 + column; }

// Adds one residual, whose derivative by element i is slope[i]. That is 0 unless bit i of kUsed is set.
template <unsigned kUsed, class Sums>
CUDASIFT_HD void AddResidual(const Nine<float>& slope, float residual, float weight, Sums& sums) {
  CUDASIFT_UNROLLED
  for (int row = 0; row < 9; ++row) {
    if ((kUsed >> row & 1U) == 0) continue;
    const float weighted = weight * slope[row];
    sums[kTriangleSums + row] += weighted * residual;
    CUDASIFT_UNROLLED
    for (int column = 0; column < 9; ++column) {
      if (column <= row && (kUsed >> column & 1U) != 0) {
        sums[TriangleIndex(row, column)] += weighted * slope[column];
      }
    }
  }
}

// Cholesky's factor of J' W J at a matrix of unit norm. The residuals do not depend on the matrix's length,
// so a penalty holds that. A little damping holds whatever else the points leave free.
class NormalEquations {
 public:
  CUDASIFT_HD NormalEquations(const float* sums, const Nine<float>& matrix) {
    constexpr float kDamping = 2e-6F;
    float stiffness = 0;
    CUDASIFT_UNROLLED
    for (int i = 0; i < 9; ++i) {
      stiffness += sums[TriangleIndex(i, i)] * (1.0F / 9);
      gradient_[i] = sums[kTriangleSums + i];
    }
    CUDASIFT_UNROLLED
    for (int row = 0; row < 9; ++row) {
      CUDASIFT_UNROLLED
      for (int column = 0; column < 9; ++column) {
        if (column > row) continue;
        const float penalty = matrix[row] * matrix[column] + (row == column ? kDamping : 0);
        Factorise(row, column, sums[TriangleIndex(row, column)] + stiffness * penalty);
      }
    }
  }

  // What the step subtracts from the matrix.
  [[nodiscard]] CUDASIFT_HD Nine<float> Step() const { return Solve(gradient_); }

  // (J' W J)^-1 x.
  [[nodiscard]] CUDASIFT_HD Nine<float> Solve(Nine<float> x) const {
    CUDASIFT_UNROLLED
    for (int i = 0; i < 9; ++i) {
      x[i] *= factor_[TriangleIndex(i, i)];
      CUDASIFT_UNROLLED
      for (int k = 0; k < 9; ++k) {
        if (k > i) x[k] -= factor_[TriangleIndex(k, i)] * x[i];
      }
    }
    CUDASIFT_UNROLLED
    for (int i = 8; i >= 0; --i) {
      x[i] *= factor_[TriangleIndex(i, i)];
      CUDASIFT_UNROLLED
      for (int k = 0; k < 9; ++k) {
        if (k < i) x[k] -= factor_[TriangleIndex(i, k)] * x[i];
      }
    }
    return x;
  }

 private:
  CUDASIFT_HD void Factorise(int row, int column, float value) {
    CUDASIFT_UNROLLED
    for (int k = 0; k < 9; ++k) {
      if (k < column) value -= factor_[TriangleIndex(row, k)] * factor_[TriangleIndex(column, k)];
    }
    factor_[TriangleIndex(row, column)] =
        row == column ? InverseSqrt(value) : value * factor_[TriangleIndex(column, column)];
  }

  float factor_[kTriangleSums] = {};  // with its diagonal inverted
  Nine<float> gradient_{};
};

}  // namespace cudasift::math
