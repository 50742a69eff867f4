// How similar two images are, from their signatures. It is preemptive matching (Wu, "Towards linear-time
// incremental structure from motion", 2013) with a score in place of a test.
//
// Each feature of one signature votes for its nearest in the other, with a weight that says how far it passes
// the ratio test. Of the votes for one feature only the greatest counts, so a repeated pattern counts once.
// The score is the sum over both directions. Weights are integers, so the order of summing does not matter.
#pragma once

#include "math/match_rule.hpp"

namespace cudasift::math {

inline constexpr int kSignatureFeatures = 512;
inline constexpr int kVoteUnit = 1024;
inline constexpr float kVoteRatio = 0.8F;

// kVoteUnit x (0.8 - ratio), rounded up. It is 0 past that ratio, and for a lone candidate.
CUDASIFT_HD std::uint32_t VoteWeight(const Neighbours& found) {
  if (found.second >= kNoDistance || 25 * found.best >= 16 * found.second) return 0;
  const float ratio = sqrtf(static_cast<float>(found.best) / static_cast<float>(found.second));
  return 820 - static_cast<std::uint32_t>(ratio * kVoteUnit);
}

}  // namespace cudasift::math
