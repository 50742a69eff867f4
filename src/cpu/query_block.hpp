// The CPU's matrix product: a block of queries, one in each SIMD lane, against a few targets at a time.
#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/simd.hpp"
#include "math/match_rule.hpp"

namespace cudasift::cpu {

struct DescriptorSet {
  int count;
  const std::uint8_t* descriptors;
  const int* rows = nullptr;  // which of them make the set; null for the first `count`
};

class QueryBlock {
 public:
  static constexpr int kQueries = 256;
  static constexpr int kTargets = 6;  // their sums fill 12 of AVX2's 16 registers
  static constexpr std::size_t kScratchFloats = std::size_t{kQueries} * kDescriptorSize;
  using Costs = int[kTargets][kQueries];

  // The queries `begin` to `end`, at most kQueries. They are kept in `scratch`, which starts on a cache line.
  QueryBlock(const DescriptorSet& queries, int begin, int end, Metric metric, float* scratch);

  // Their number, rounded up to whole vectors.
  [[nodiscard]] int Lanes() const { return lanes_; }

  // The costs of kTargets targets from `first` on. The last target, and the last query, fill what is left.
  void Measure(const DescriptorSet& targets, int first, Costs& costs) const;

 private:
  int lanes_;
  Metric metric_;
  float* scratch_;
  alignas(64) int terms_[kQueries] = {};  // what each query adds to all its costs
};

}  // namespace cudasift::cpu
