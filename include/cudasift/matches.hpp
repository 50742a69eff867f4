// The options and the output of matching.
#pragma once

#include <cstdint>

#include "cudasift/result.hpp"

namespace cudasift {

// Distances are Euclidean, between byte descriptors divided by 512: about 0 to 1.41.
struct MatchOptions {
  // Keeps a match whose distance is under this times the second best's, so a tie fails. 0 skips the test.
  float ratio = 0.8F;              // 0 to 1
  float max_distance = 0;          // 0 for no limit
  bool mutual = true;              // each must be the other's nearest; among equals, the lowest index is
  std::uint32_t reserved[5] = {};  // room to grow; leave it 0
};

// Indices into the two sets of features.
struct Match {
  std::int32_t a = 0;
  std::int32_t b = 0;
};

// Matches in rising order of `a`. It keeps both sets of features alive. See Result for lifetime and waiting.
class CUDASIFT_API Matches : public Result {
 public:
  Matches() = default;

  [[nodiscard]] int Size() const;

  // Contiguous host arrays of Size() rows; null if there are none.
  [[nodiscard]] const Match* Pairs() const;
  [[nodiscard]] const float* Distances() const;

  // The same in GPU memory, and the count there; null on the CPU. These do not wait: see OrderBefore.
  [[nodiscard]] const Match* DevicePairs() const;
  [[nodiscard]] const float* DeviceDistances() const;
  [[nodiscard]] const int* DeviceSize() const;
};

}  // namespace cudasift
