// The two passes of a separable Gaussian blur, a row at a time.
//
// Counts are whole numbers of kLanes, so every pixel goes through the same instructions: a flat image stays
// flat to the bit, and tiles agree where they overlap.
#pragma once

#include "cpu/simd.hpp"
#include "math/recipe.hpp"

namespace cudasift::cpu {

// `rows[0]` is the centre row, and those up to kRadius before and after it are its neighbours.
template <int kRadius, int kStep = 1>
CUDASIFT_VECTORISED void BlurColumns(const float* const* rows, const math::Taps& taps, int count,
                                     float* __restrict out) {
  for (int x = 0; x < WholeVectors(count); ++x) {
    float sum = taps.at[0] * rows[0][x];
    CUDASIFT_UNROLL(16)
    for (int i = kStep; i <= kRadius; i += kStep) sum += taps.at[i / kStep] * (rows[-i][x] + rows[i][x]);
    out[x] = sum;
  }
}

// Reads kRadius values past either end.
template <int kRadius, int kStep = 1>
CUDASIFT_VECTORISED void BlurRow(const float* row, const math::Taps& taps, int count, float* __restrict out) {
  for (int x = 0; x < WholeVectors(count); ++x) {
    float sum = taps.at[0] * row[x];
    CUDASIFT_UNROLL(16)
    for (int i = kStep; i <= kRadius; i += kStep) sum += taps.at[i / kStep] * (row[x - i] + row[x + i]);
    out[x] = sum;
  }
}

}  // namespace cudasift::cpu
