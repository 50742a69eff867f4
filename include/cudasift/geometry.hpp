// The options and the output of geometric verification.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "cudasift/camera.hpp"
#include "cudasift/result.hpp"

namespace cudasift {

// With a and b as (x, y, 1) in the first and the second image:
enum class Model {
  kHomography = 0,   // b ~ H a. Its last element is 1, unless that is nearly 0
  kFundamental = 1,  // b' F a = 0. It has rank 2 and unit norm
};

struct RansacOptions {
  // In pixels: the distance from H a to b, or the Sampson distance under F. 0 stands for 3, or for 1.
  float threshold = 0;
  int hypotheses = 10000;  // all are tried; 1 to 1000000
  int min_inliers = 15;    // with fewer distinct ones there is no model; 4 or more
  std::uint32_t seed = 0;
  std::uint32_t reserved[8] = {};  // room to grow; leave it 0
};

// A model and its inliers, or "no model". See Result for lifetime and waiting.
class CUDASIFT_API Geometry : public Result {
 public:
  Geometry() = default;

  // Empty where the matches support no model.
  [[nodiscard]] std::optional<Matrix3> Matrix() const;
  [[nodiscard]] int InlierCount() const;  // 0 without a model

  // A byte for each of the Size() matches or points: 1 for an inlier, else 0. Null if there are none.
  [[nodiscard]] int Size() const;
  [[nodiscard]] const std::uint8_t* Inliers() const;
  [[nodiscard]] const std::uint8_t* DeviceInliers() const;  // null on the CPU; it does not wait
};

// Confines matching to pairs that agree with a known model.
struct Guide {
  Model model = Model::kHomography;
  Matrix3 matrix = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  // In pixels of the second image, from H a or from the line F a. 0 stands for 3, or for 1.5.
  float threshold = 0;
  std::uint32_t reserved[7] = {};  // room to grow; leave it 0
};

}  // namespace cudasift
