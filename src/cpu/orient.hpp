// A keypoint's affine shape adaptation and orientation assignment.
#pragma once

#include <array>

#include "cpu/patch.hpp"

namespace cudasift::cpu {

struct Angles {
  int count;  // 1 to max_orientations
  std::array<float, math::kMaxOrientations> at;
};

class Orienter {
 public:
  using ShapePatch = Patch<math::kShapeSamples>;
  using AnglePatch = Patch<math::kOrientationSamples>;

  explicit Orienter(const Options& options);

  // Sets the point's shape, and its angle to the first of those returned.
  Angles Orient(const Pyramid& pyramid, Keypoint& point) const;

 private:
  Options options_;
  std::array<float, ShapePatch::kGradients> shape_weights_;
  std::array<float, AnglePatch::kGradients> angle_weights_;  // kClassic's differ from point to point
};

}  // namespace cudasift::cpu
