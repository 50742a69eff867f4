// Which nearest neighbours become matches. Descriptors are compared by an integer cost, so all devices agree:
// the squared Euclidean distance or, for Metric::kAngle, kLargestDot less the dot product.
#pragma once

#include "cudasift/features.hpp"
#include "cudasift/matches.hpp"
#include "math/common.hpp"

namespace cudasift::math {

inline constexpr std::uint32_t kLargestDot = kDescriptorSize * 255 * 255;  // and the largest cost

// The cost of a neighbour that does not exist.
inline constexpr std::uint32_t kNoDistance = (1U << 23U) - 1;

// A feature's top-2. The first two fields, read as one little-endian word, order by cost and then by index.
struct alignas(16) Neighbours {
  int index = 0;  // of the best; among equals the lowest
  std::uint32_t best = kNoDistance;
  std::uint32_t second = kNoDistance;

  // `other` is from other candidates.
  CUDASIFT_HD void Merge(const Neighbours& other) {
    second = Min(Min(second, other.second), Max(best, other.best));
    if (other.best < best || (other.best == best && other.index < index)) index = other.index;
    best = Min(best, other.best);
  }
};

struct MatchRule {
  Metric metric;
  float ratio;         // 0 skips the test
  float max_distance;  // 0 for no limit
  bool mutual;
  bool two_way_ratio;  // only with `mutual` and a ratio
};

// As Matches::Distances has it. The arc cosine is rounded from double precision, since the float versions
// differ between devices.
CUDASIFT_HD float UnitDistance(Metric metric, std::uint32_t cost) {
  if (metric == Metric::kEuclidean) return sqrtf(static_cast<float>(cost)) / 512;
  const double cosine = static_cast<double>(kLargestDot - Min(cost, kLargestDot)) / (512 * 512);
  return static_cast<float>(acos(Min(cosine, 1.0)));
}

// The distance limit, and the ratio test of Lowe, "Distinctive image features from scale-invariant keypoints"
// (2004), section 7.1. Under the Euclidean metric a lone candidate passes that.
CUDASIFT_HD bool Passes(const MatchRule& rule, const Neighbours& found) {
  if (rule.metric == Metric::kAngle) {
    if (found.best >= kLargestDot) return false;
    const float angle = UnitDistance(rule.metric, found.best);
    if (rule.max_distance > 0 && angle > rule.max_distance) return false;
    return rule.ratio == 0 || angle < rule.ratio * UnitDistance(rule.metric, found.second);
  }
  const double limit = 512.0 * rule.max_distance;
  if (found.best == kNoDistance || (limit > 0 && found.best > limit * limit)) return false;
  const double ratio = rule.ratio;
  return ratio == 0 || found.second == kNoDistance || found.best < ratio * ratio * found.second;
}

// The cross-check: `backward` is what the nearest neighbour of `feature` finds in turn.
CUDASIFT_HD bool Confirms(const MatchRule& rule, const Neighbours& backward, int feature) {
  return backward.index == feature && (!rule.two_way_ratio || Passes(rule, backward));
}

}  // namespace cudasift::math
