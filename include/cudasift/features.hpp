// The output of extraction. docs/conventions.md defines the units and the order of the bins.
#pragma once

#include <cstdint>

#include "cudasift/device.hpp"
#include "cudasift/options.hpp"
#include "cudasift/result.hpp"

namespace cudasift {

inline constexpr int kDescriptorSize = 128;

struct Keypoint {
  float x = 0;  // the first pixel's centre is (0, 0)
  float y = 0;
  float scale = 1;     // sigma, in input pixels
  float angle = 0;     // radians in [0, 2 pi), clockwise on screen
  float response = 0;  // the difference of Gaussians: negative for a bright blob, positive for a dark one
  // Row by row, with determinant 1. The patch point p lies at (x, y) + scale * shape * rotation(angle) * p.
  float shape[4] = {1, 0, 0, 1};
  float rank = 0;  // what the features are ordered by, the greatest first; see Options
};

// The keypoints of one image and their descriptors, best first. See Result for lifetime and waiting.
class CUDASIFT_API Features : public Result {
 public:
  Features() = default;

  // Copies `count` of the caller's own features to `device`, from host memory or, for a GPU, from any memory.
  // Keypoints may be null, and are then all Keypoint(). Descriptors may be null, and are then absent.
  Features(Device device, int count, const Keypoint* keypoints, const std::uint8_t* descriptors,
           const float* float_descriptors = nullptr, Memory memory = Memory::kSplit);

  // These features on another device: a copy, unless they are there already.
  [[nodiscard]] Features To(Device device) const;

  [[nodiscard]] int Size() const;
  [[nodiscard]] bool HasDescriptors() const;
  [[nodiscard]] bool HasFloatDescriptors() const;

  // Contiguous host arrays of Size() rows; null for what is absent or empty.
  [[nodiscard]] const Keypoint* Keypoints() const;
  [[nodiscard]] const std::uint8_t* Descriptors() const;  // 128 a row: the floats x 512, at most 255
  [[nodiscard]] const float* FloatDescriptors() const;    // 128 a row, of unit length

  // The same in GPU memory, and the count there; null on the CPU. These do not wait: see OrderBefore.
  [[nodiscard]] const Keypoint* DeviceKeypoints() const;
  [[nodiscard]] const std::uint8_t* DeviceDescriptors() const;
  [[nodiscard]] const float* DeviceFloatDescriptors() const;
  [[nodiscard]] const int* DeviceSize() const;
};

}  // namespace cudasift
