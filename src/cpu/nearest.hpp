// Exact nearest neighbours among byte descriptors, by brute force.
#pragma once

#include <cstddef>
#include <vector>

#include "cpu/buffer.hpp"
#include "cpu/query_block.hpp"
#include "math/arrays.hpp"

namespace cudasift::cpu {

using math::Neighbours;

class NearestSearch {
 public:
  explicit NearestSearch(int threads) : threads_(threads) {}

  // Fills `found` with each query's top-2 among the targets.
  void Run(const DescriptorSet& queries, const DescriptorSet& targets, Metric metric,
           std::vector<Neighbours>& found);

  // Writes each query's top-k as matches, the nearest first. There are k targets or more.
  void RunKnn(const DescriptorSet& queries, const DescriptorSet& targets, int k,
              const math::MatchArrays& out);

  [[nodiscard]] std::size_t Bytes() const { return panels_.Bytes(); }

 private:
  template <class Work>
  void ForEachBlock(const DescriptorSet& queries, Metric metric, const Work& work);

  int threads_;
  FloatBuffer panels_;
};

}  // namespace cudasift::cpu
