// A keypoint's patch: a square grid of bilinear samples from one image of the Gaussian pyramid.
#pragma once

#include <array>
#include <cstring>

#include "cpu/pyramid.hpp"
#include "math/patch.hpp"

namespace cudasift::cpu {

// kSide x kSide samples, row by row, and padding so that loops can run over whole vectors.
template <int kSide>
class Patch {
 public:
  static constexpr int kLength = WholeVectors(kSide * kSide);

  // Gradient i belongs to the sample one row and one column after sample i. The last two of each row mix
  // two rows, and must get no weight.
  static constexpr int kGradients = WholeVectors(kSide * (kSide - 2));

  static constexpr float U(int sample) { return static_cast<float>(sample % kSide) - kCentre; }
  static constexpr float V(int sample) { return U(sample / kSide); }

  // weight(u, v) for each gradient.
  template <class Weight>
  static std::array<float, kGradients> Weights(const Weight& weight) {
    std::array<float, kGradients> weights{};
    for (int i = 0; i < kSide * (kSide - 2); ++i) {
      if (i % kSide < kSide - 2) weights[i] = weight(U(i) + 1, V(i) + 1);
    }
    return weights;
  }

  // Only the gather is scalar: one load for each pair of neighbouring pixels.
  CUDASIFT_VECTORISED Patch(const Pyramid& pyramid, const math::Grid& grid) {
    static constexpr std::array<float, kLength> kU = Tabulate(U);
    static constexpr std::array<float, kLength> kV = Tabulate(V);
    const Plane base = pyramid.Base(grid.octave);
    const auto right = static_cast<float>(base.width - 1);
    const auto bottom = static_cast<float>(base.height - 1);
    const int last_upper_row = math::Max(base.height - 2, 0);

    alignas(64) int offsets[kLength];  // the largest base has under 2^31 floats
    alignas(64) float across[kLength];
    alignas(64) float down[kLength];
    for (int i = 0; i < kLength; ++i) {
      const float x = math::Clamp(grid.x + (kU[i] * grid.ux + kV[i] * grid.vx), 0.0F, right);
      const float y = math::Clamp(grid.y + (kU[i] * grid.uy + kV[i] * grid.vy), 0.0F, bottom);
      const int column = static_cast<int>(x);
      const int row = math::Min(static_cast<int>(y), last_upper_row);
      offsets[i] = row * base.pitch + column;
      across[i] = x - static_cast<float>(column);
      down[i] = y - static_cast<float>(row);
    }

    alignas(64) float upper[kLength][2];
    alignas(64) float lower[kLength][2];
    const float* second_row = base.Row(1);
    CUDASIFT_UNROLL(4)
    for (int i = 0; i < kLength; ++i) {
      std::memcpy(upper[i], base.origin + offsets[i], sizeof upper[i]);
      std::memcpy(lower[i], second_row + offsets[i], sizeof lower[i]);
    }

    for (int i = 0; i < kLength; ++i) {
      const float above = upper[i][0] + across[i] * (upper[i][1] - upper[i][0]);
      const float below = lower[i][0] + across[i] * (lower[i][1] - lower[i][0]);
      samples_[i] = above + down[i] * (below - above);
    }
    for (int i = kLength; i < kLength + kLanes; ++i) samples_[i] = 0;
  }

  [[nodiscard]] float At(int i) const { return samples_[i]; }
  [[nodiscard]] float AlongU(int i) const { return samples_[i + kSide + 2] - samples_[i + kSide]; }
  [[nodiscard]] float AlongV(int i) const { return samples_[i + 2 * kSide + 1] - samples_[i + 1]; }

 private:
  static constexpr float kCentre = (kSide - 1) / 2.0F;
  static_assert(kGradients + 2 * kSide < kLength + kLanes);

  static constexpr std::array<float, kLength> Tabulate(float (*coordinate)(int)) {
    std::array<float, kLength> table{};
    for (int i = 0; i < kSide * kSide; ++i) table[i] = coordinate(i);
    return table;
  }

  alignas(64) float samples_[kLength + kLanes];
};

// A reduction: the sum of term(i) for i under kCount, with a partial sum in each SIMD lane.
template <int kCount, class Term>
CUDASIFT_VECTORISED float Sum(const Term& term) {
  static_assert(kCount % kLanes == 0);
  float lanes[kLanes] = {};
  for (int start = 0; start < kCount; start += kLanes) {
    CUDASIFT_UNROLL(1)
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] += term(start + lane);
  }
  float sum = 0;
  for (const float lane : lanes) sum += lane;
  return sum;
}

}  // namespace cudasift::cpu
