// The queries are transposed into panels of kLanes, in which a lane is a word of 32 bits. With AVX-512 VNNI
// it holds four bytes of a query, less 128 since one operand must be signed. With AVX2 it holds two, as
// shorts. Else it holds one as a float, which is exact too: every sum is an integer under 2^24.
#include "cpu/query_block.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string_view>

#ifdef CUDASIFT_DISPATCH_X86
#include <immintrin.h>
#endif

namespace cudasift::cpu {
namespace {

constexpr int kTargets = QueryBlock::kTargets;
constexpr std::ptrdiff_t kWords = kDescriptorSize / 4;
constexpr std::ptrdiff_t kPanelsAtOnce = 4;  // with VNNI: their sums fill 24 of 32 registers

constexpr std::ptrdiff_t kPairs = kDescriptorSize / 2;

enum class Operands { kFloats, kShorts, kBytes };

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
// CUDASIFT_CPU_OPERANDS=shorts or floats makes a processor run the code of lesser ones, for the tests.
Operands BestOperands() {
  static const Operands best = [] {
    const char* given = std::getenv("CUDASIFT_CPU_OPERANDS");
    const std::string_view limit = given != nullptr ? given : "";
    if (!HasAvx2() || limit == "floats") return Operands::kFloats;
    const bool has_vnni = HasAvx512() && __builtin_cpu_supports("avx512vnni");
    return has_vnni && limit != "shorts" ? Operands::kBytes : Operands::kShorts;
  }();
  return best;
}

// The sanitizers would make these two most of the tests' time. They check the same accesses in floats.
#define CUDASIFT_PRODUCT(instructions) \
  __attribute__((target(instructions), no_sanitize("address", "undefined")))

CUDASIFT_PRODUCT("avx2")
void MultiplyShorts(const float* panels, int lanes, const Targets& targets, QueryBlock::Costs& dots) {
  using Ints = int __attribute__((vector_size(32)));  // sums of type __m256i would spill
  constexpr std::ptrdiff_t kHalf = kLanes / 2;
  alignas(32) std::int16_t values[kTargets][kDescriptorSize];
  for (int i = 0; i < kTargets; ++i) {
    for (int k = 0; k < kDescriptorSize; ++k) values[i][k] = targets[i][k];
  }
  for (std::ptrdiff_t first = 0; first < lanes; first += kLanes) {
    const auto* panel = reinterpret_cast<const __m256i*>(panels + first * kPairs);
    Ints sums[2 * kTargets] = {};
#pragma GCC unroll 1
    for (std::ptrdiff_t k = 0; k < kPairs; ++k) {
#pragma GCC unroll 12
      for (int s = 0; s < 2 * kTargets; ++s) {
        int word = 0;
        std::memcpy(&word, values[s / 2] + 2 * k, sizeof word);
        sums[s] += reinterpret_cast<Ints>(_mm256_madd_epi16(_mm256_set1_epi32(word), panel[2 * k + s % 2]));
      }
    }
#pragma GCC unroll 12
    for (int s = 0; s < 2 * kTargets; ++s) {
      const Ints sum = sums[s];
      std::memcpy(&dots[s / 2][first + s % 2 * kHalf], &sum, sizeof sum);
    }
  }
}

CUDASIFT_PRODUCT("avx512f,avx512bw,avx512vnni")
void MultiplyBytes(const float* panels, int lanes, const Targets& targets, QueryBlock::Costs& dots) {
  int offsets[kTargets] = {};  // what the queries' shift takes away
  for (int i = 0; i < kTargets; ++i) {
    for (int k = 0; k < kDescriptorSize; ++k) offsets[i] += targets[i][k];
    offsets[i] *= 128;
  }
  for (std::ptrdiff_t first = 0; first < lanes; first += kPanelsAtOnce * kLanes) {
    __m512i sums[kTargets * kPanelsAtOnce];
#pragma GCC unroll 24
    for (int s = 0; s < kTargets * kPanelsAtOnce; ++s)
      sums[s] = _mm512_set1_epi32(offsets[s / kPanelsAtOnce]);
#pragma GCC unroll 32
    for (std::ptrdiff_t k = 0; k < kWords; ++k) {
#pragma GCC unroll 24
      for (int s = 0; s < kTargets * kPanelsAtOnce; ++s) {
        int word = 0;
        std::memcpy(&word, targets[s / kPanelsAtOnce] + 4 * k, sizeof word);
        const float* panel = panels + (first + s % kPanelsAtOnce * kLanes) * kWords;
        sums[s] =
            _mm512_dpbusd_epi32(sums[s], _mm512_set1_epi32(word), _mm512_load_si512(panel + k * kLanes));
      }
    }
#pragma GCC unroll 24
    for (int s = 0; s < kTargets * kPanelsAtOnce; ++s)
      _mm512_storeu_si512(&dots[s / kPanelsAtOnce][first + s % kPanelsAtOnce * kLanes], sums[s]);
  }
}
#else
Operands BestOperands() { return Operands::kFloats; }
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

// Puts a query into its lane, with `shift` added to each of its bytes.
template <class Operand>
void Transpose(const std::uint8_t* bytes, int shift, int query, float* panels) {
  constexpr std::ptrdiff_t kLength = kDescriptorSize * sizeof(Operand) / sizeof(float);
  Operand operands[kDescriptorSize];
  for (int k = 0; k < kDescriptorSize; ++k) operands[k] = static_cast<Operand>(bytes[k] + shift);
  float* lane = panels + query / kLanes * kLength * kLanes + query % kLanes;
  for (std::ptrdiff_t k = 0; k < kLength; ++k)
    std::memcpy(lane + k * kLanes, operands + k * (kDescriptorSize / kLength), sizeof(float));
}

}  // namespace

QueryBlock::QueryBlock(const DescriptorSet& queries, int begin, int end, Metric metric, float* scratch)
    : lanes_(WholeVectors(end - begin)), metric_(metric), scratch_(scratch) {
  for (int i = 0; i < math::RoundUp<int>(lanes_, kPanelsAtOnce * kLanes); ++i) {
    const std::uint8_t* bytes = DescriptorOf(queries, std::min(begin + i, end - 1));
    terms_[i] = metric == Metric::kEuclidean ? SumOfSquares(bytes) : int{math::kLargestDot};
    switch (BestOperands()) {
      case Operands::kBytes:
        Transpose<std::int8_t>(bytes, -128, i, scratch);
        break;
      case Operands::kShorts:
        Transpose<std::int16_t>(bytes, 0, i, scratch);
        break;
      case Operands::kFloats:
        Transpose<float>(bytes, 0, i, scratch);
    }
  }
}

void QueryBlock::Measure(const DescriptorSet& targets, int first, Costs& costs) const {
  Targets each;
  for (int i = 0; i < kTargets; ++i) each[i] = DescriptorOf(targets, std::min(first + i, targets.count - 1));
  if (BestOperands() == Operands::kFloats) Vectorised<MultiplyFloats>(scratch_, lanes_, each, costs);
#ifdef CUDASIFT_DISPATCH_X86
  if (BestOperands() == Operands::kShorts) MultiplyShorts(scratch_, lanes_, each, costs);
  if (BestOperands() == Operands::kBytes) MultiplyBytes(scratch_, lanes_, each, costs);
#endif
  Vectorised<DotsToCosts>(terms_, lanes_, metric_, each, costs);
}

}  // namespace cudasift::cpu
