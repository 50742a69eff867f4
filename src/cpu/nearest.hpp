// Exact nearest neighbours among byte descriptors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "cpu/buffer.hpp"
#include "math/match_rule.hpp"

namespace cudasift::cpu {

struct DescriptorSet {
  int count;
  const std::uint8_t* descriptors;
  const Keypoint* keypoints;  // only a gate reads them
  const int* rows;            // which rows of those two make the set; null for the first `count`
};

// Squared distances, or kNoDistance.
struct Neighbours {
  int index;  // of the nearest, and among equals the lowest; -1 for none
  std::uint32_t best;
  std::uint32_t second;
};

// The image whose features are the queries: a gate leads from the first to the second.
enum class Side { kFirst, kSecond };

class NearestSearch {
 public:
  explicit NearestSearch(int threads) : threads_(threads) {}

  // Fills `found` with each query's neighbours among the targets that the gate admits.
  void Run(const DescriptorSet& queries, const DescriptorSet& targets, const math::Gate& gate, Side side,
           std::vector<Neighbours>& found);

  [[nodiscard]] std::size_t Bytes() const { return panels_.Bytes(); }

 private:
  int threads_;
  FloatBuffer panels_;
};

}  // namespace cudasift::cpu
