// A keypoint's SIFT descriptor: 4 x 4 histograms of 8 gradient orientations.
#pragma once

#include <array>
#include <cstdint>

#include "cpu/pyramid.hpp"
#include "math/patch.hpp"

namespace cudasift::cpu {

class Describer {
 public:
  // For each row, or column, of gradients: its weight in the four cells.
  using CellWeights = std::array<std::array<float, 4>, math::kClassicGradients>;

  explicit Describer(const Options& options);

  // Writes kDescriptorSize bytes, and as many floats unless that is null.
  void Describe(const Pyramid& pyramid, const Keypoint& point, std::uint8_t* bytes, float* floats) const;

 private:
  Options options_;
  CellWeights weights_{};
};

}  // namespace cudasift::cpu
