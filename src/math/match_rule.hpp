// Which nearest neighbours become matches. Distances are squared integers, so all devices agree on them.
#pragma once

#include "cudasift/features.hpp"
#include "cudasift/geometry.hpp"
#include "math/common.hpp"

namespace cudasift::math {

// Stands for a neighbour that does not exist. It is over 128 x 255^2, the largest real distance.
inline constexpr std::uint32_t kNoDistance = (1U << 23U) - 1;

struct MatchRule {
  double ratio_squared;        // 0 skips the test
  std::uint32_t max_distance;  // under kNoDistance
  bool mutual;
};

// A lone candidate passes the ratio test.
CUDASIFT_HD bool Passes(const MatchRule& rule, std::uint32_t best, std::uint32_t second) {
  if (best > rule.max_distance) return false;
  return rule.ratio_squared == 0 || second == kNoDistance || best < rule.ratio_squared * second;
}

// As Matches::Distances has it.
CUDASIFT_HD float UnitDistance(std::uint32_t squared) { return sqrtf(static_cast<float>(squared)) / 512; }

// Guided matching. A pair that the gate shuts out does not exist, for either side's search.
struct Gate {
  bool enabled;
  Model model;
  double matrix[9];
  float threshold;
};

// Where a point of the first image may match: around (p, q), or along the line p x + q y + r = 0, whose
// normal has unit length. It is not finite where the model is degenerate, and then admits nothing.
struct Locus {
  float p;
  float q;
  float r;
};

CUDASIFT_HD Locus MakeLocus(const Gate& gate, float x, float y) {
  const double* m = gate.matrix;
  const double p = fma(m[0], double{x}, fma(m[1], double{y}, m[2]));
  const double q = fma(m[3], double{x}, fma(m[4], double{y}, m[5]));
  const double r = fma(m[6], double{x}, fma(m[7], double{y}, m[8]));
  const double divisor = gate.model == Model::kHomography ? r : sqrt(fma(p, p, q * q));
  return {static_cast<float>(p / divisor), static_cast<float>(q / divisor), static_cast<float>(r / divisor)};
}

CUDASIFT_HD bool Admits(Model model, float threshold, const Locus& locus, float x, float y) {
  if (model == Model::kFundamental) return fabsf(fmaf(locus.p, x, fmaf(locus.q, y, locus.r))) <= threshold;
  const float dx = x - locus.p;
  const float dy = y - locus.q;
  return fmaf(dx, dx, dy * dy) <= threshold * threshold;
}

}  // namespace cudasift::math
