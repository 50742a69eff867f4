// The queries are transposed into panels of kLanes. With AVX-512 VNNI a lane holds four bytes of a query,
// less 128 since one operand must be signed. Else it holds one as a float, which is exact too: every sum is
// an integer under 2^24.
#include "cpu/query_block.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#ifdef CUDASIFT_DISPATCH_X86
#include <immintrin.h>
#endif

namespace cudasift::cpu {
namespace {

constexpr int kTargets = QueryBlock::kTargets;
constexpr std::ptrdiff_t kWords = kDescriptorSize / 4;
constexpr std::ptrdiff_t kPanelsAtOnce = 4;  // with VNNI: their sums fill 24 of 32 registers

using Targets = const std::uint8_t* [kTargets];

const std::uint8_t* DescriptorOf(const DescriptorSet& set, int i) {
  return set.descriptors + std::ptrdiff_t{set.rows == nullptr ? i : set.rows[i]} * kDescriptorSize;
}

CUDASIFT_VECTORISED int SumOfSquares(const std::uint8_t* bytes) {
  int sum = 0;
  for (int k = 0; k < kDescriptorSize; ++k) sum += bytes[k] * bytes[k];
  return sum;
}

CUDASIFT_VECTORISED void MultiplyFloats(const float* __restrict panels, int lanes, const Targets& targets,
                                        QueryBlock::Costs& dots) {
  alignas(64) float values[kTargets][kDescriptorSize];
  for (int i = 0; i < kTargets; ++i) std::copy_n(targets[i], kDescriptorSize, values[i]);
  for (std::ptrdiff_t first = 0; first < lanes; first += kLanes) {
    const float* panel = panels + first * kDescriptorSize;
    CUDASIFT_UNROLL(1)
    for (int lane = 0; lane < kLanes; ++lane) {
      float sums[kTargets] = {};
      for (int k = 0; k < kDescriptorSize; ++k) {
        CUDASIFT_UNROLL(8)
        for (int i = 0; i < kTargets; ++i) sums[i] += panel[k * kLanes + lane] * values[i][k];
      }
      CUDASIFT_UNROLL(8)
      for (int i = 0; i < kTargets; ++i) dots[i][first + lane] = static_cast<int>(sums[i]);
    }
  }
}

#ifdef CUDASIFT_DISPATCH_X86
// CUDASIFT_NO_VNNI makes a processor that has it run the floats of others, for the tests.
bool HasVnni() {
  static const bool has =
      HasAvx512() && __builtin_cpu_supports("avx512vnni") && std::getenv("CUDASIFT_NO_VNNI") == nullptr;
  return has;
}

__attribute__((target("avx512f,avx512bw,avx512vnni"))) void MultiplyBytes(const float* panels, int lanes,
                                                                          const Targets& targets,
                                                                          QueryBlock::Costs& dots) {
  int offsets[kTargets] = {};  // what the queries' shift takes away
  for (int i = 0; i < kTargets; ++i) {
    for (int k = 0; k < kDescriptorSize; ++k) offsets[i] += targets[i][k];
    offsets[i] *= 128;
  }
  for (std::ptrdiff_t first = 0; first < lanes; first += kPanelsAtOnce * kLanes) {
    __m512i sums[kTargets * kPanelsAtOnce];
    CUDASIFT_UNROLL(24)
    for (int s = 0; s < kTargets * kPanelsAtOnce; ++s)
      sums[s] = _mm512_set1_epi32(offsets[s / kPanelsAtOnce]);
    CUDASIFT_UNROLL(32)
    for (std::ptrdiff_t k = 0; k < kWords; ++k) {
      CUDASIFT_UNROLL(24)
      for (int s = 0; s < kTargets * kPanelsAtOnce; ++s) {
        int word = 0;
        std::memcpy(&word, targets[s / kPanelsAtOnce] + 4 * k, sizeof word);
        const float* panel = panels + (first + s % kPanelsAtOnce * kLanes) * kWords;
        sums[s] =
            _mm512_dpbusd_epi32(sums[s], _mm512_set1_epi32(word), _mm512_load_si512(panel + k * kLanes));
      }
    }
    CUDASIFT_UNROLL(24)
    for (int s = 0; s < kTargets * kPanelsAtOnce; ++s)
      _mm512_storeu_si512(&dots[s / kPanelsAtOnce][first + s % kPanelsAtOnce * kLanes], sums[s]);
  }
}
#else
bool HasVnni() { return false; }
void MultiplyBytes(const float* /*panels*/, int /*lanes*/, const Targets& /*targets*/,
                   QueryBlock::Costs& /*dots*/) {}
#endif

CUDASIFT_VECTORISED void DotsToCosts(const int* __restrict terms, int lanes, Metric metric,
                                     const Targets& targets, QueryBlock::Costs& costs) {
  const int shift = metric == Metric::kEuclidean ? 1 : 0;
  for (int i = 0; i < kTargets; ++i) {
    const int term = metric == Metric::kEuclidean ? SumOfSquares(targets[i]) : 0;
    for (int lane = 0; lane < WholeVectors(lanes); ++lane)
      costs[i][lane] = terms[lane] + term - (costs[i][lane] << shift);
  }
}

}  // namespace

QueryBlock::QueryBlock(const DescriptorSet& queries, int begin, int end, Metric metric, float* scratch)
    : lanes_(WholeVectors(end - begin)), as_bytes_(HasVnni()), metric_(metric), scratch_(scratch) {
  for (int i = 0; i < math::RoundUp<int>(lanes_, kPanelsAtOnce * kLanes); ++i) {
    const std::uint8_t* bytes = DescriptorOf(queries, std::min(begin + i, end - 1));
    terms_[i] = metric == Metric::kEuclidean ? SumOfSquares(bytes) : int{math::kLargestDot};
    const std::ptrdiff_t length = as_bytes_ ? kWords : kDescriptorSize;
    float* lane = scratch + i / kLanes * length * kLanes + i % kLanes;
    if (as_bytes_) {
      for (std::ptrdiff_t k = 0; k < kWords; ++k) {
        std::uint32_t word = 0;
        std::memcpy(&word, bytes + 4 * k, sizeof word);
        word ^= 0x80808080U;
        std::memcpy(lane + k * kLanes, &word, sizeof word);
      }
    } else {
      for (std::ptrdiff_t k = 0; k < kDescriptorSize; ++k) lane[k * kLanes] = bytes[k];
    }
  }
}

void QueryBlock::Measure(const DescriptorSet& targets, int first, Costs& costs) const {
  Targets each;
  for (int i = 0; i < kTargets; ++i) each[i] = DescriptorOf(targets, std::min(first + i, targets.count - 1));
  if (as_bytes_) {
    MultiplyBytes(scratch_, lanes_, each, costs);
  } else {
    Vectorised<MultiplyFloats>(scratch_, lanes_, each, costs);
  }
  Vectorised<DotsToCosts>(terms_, lanes_, metric_, each, costs);
}

}  // namespace cudasift::cpu
