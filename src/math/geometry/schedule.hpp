// How RANSAC's hypotheses are dealt out, in rounds of groups.
//
// A group finds the best of its own hypotheses and optimises it locally. So there are many refined rivals,
// and no group waits for another. After each round the best model so far decides what comes next:
//
//   uniform samples -> (more of them, up to the confidence) -> (local samples, if it is still low)
//                   -> (parallax, if a plane or a rotation dominates) -> the result
#pragma once

#include "cudasift/geometry.hpp"
#include "math/common.hpp"

namespace cudasift::math {

inline constexpr int kMostGroups = 128;
inline constexpr int kMostRounds = 4;

enum class Sampling { kNone, kUniform, kLocal, kParallax };

struct Round {
  Sampling sampling;
  int first_group;
  int groups;
};

class Schedule {
 public:
  // Without a confidence the groups are small, to fill a GPU with one problem. With one, each fills a block.
  CUDASIFT_HD explicit Schedule(const RansacOptions& options)
      : options_(options),
        groups_(Min(DivideUp(options.hypotheses, options.confidence > 0 ? kFullGroup : 8), kMostGroups)) {}

  [[nodiscard]] CUDASIFT_HD const RansacOptions& Options() const { return options_; }
  [[nodiscard]] CUDASIFT_HD int Groups() const { return groups_; }
  [[nodiscard]] CUDASIFT_HD int MostRounds(bool parallax) const {
    return 2 + (First().groups < groups_ ? 1 : 0) + (parallax ? 1 : 0);
  }

  [[nodiscard]] CUDASIFT_HD Round First() const {
    return {Sampling::kUniform, 0, options_.confidence > 0 ? Min(groups_, 2) : groups_};
  }

  [[nodiscard]] CUDASIFT_HD Round Parallax() const {
    return {Sampling::kParallax, 0, Min(groups_, options_.confidence > 0 ? 8 : 32)};
  }

  // Local samples of up to four pairs are cheap and often succeed, so there are more of them.
  [[nodiscard]] CUDASIFT_HD int Hypotheses(const Round& round, int group, int minimal) const {
    if (round.sampling == Sampling::kParallax) return kFullGroup;
    const int share = DivideUp(options_.hypotheses - group, groups_);
    return round.sampling == Sampling::kLocal && minimal <= 4 ? 3 * share : share;
  }

  // What follows a round of minimal samples of this size, given the best inlier ratio among `count` pairs.
  [[nodiscard]] CUDASIFT_HD Round After(const Round& round, int minimal, float inlier_ratio,
                                        int count) const {
    constexpr float kUsualConfidence = 0.99F;
    constexpr float kNoiseAllowance =
        2;  // about every second sample of inliers is too noisy to lead anywhere
    if (round.sampling != Sampling::kUniform) return {};
    // A model with fewer than min_inliers is not wanted, so it need not be found.
    const float ratio =
        Max(inlier_ratio, static_cast<float>(options_.min_inliers) / static_cast<float>(Max(count, 1)));
    float clean = 1;
    for (int i = 0; i < minimal; ++i) clean *= ratio;
    const float confidence = options_.confidence > 0 ? options_.confidence : kUsualConfidence;
    const float needed = kNoiseAllowance * -logf(1 - confidence) / (clean + 1e-12F);
    const float groups = needed * static_cast<float>(groups_) / static_cast<float>(options_.hypotheses);
    const int done = round.first_group + round.groups;
    if (groups <= static_cast<float>(done)) return {};
    if (done == groups_) return {Sampling::kLocal, 0, groups_};
    if (round.first_group > 0) return {};  // the estimate was met; only the noise of the ratio asks for more
    return {Sampling::kUniform, done,
            static_cast<int>(Min(ceilf(groups), static_cast<float>(groups_))) - done};
  }

 private:
  static constexpr int kFullGroup = 256;

  RansacOptions options_;
  int groups_;
};

}  // namespace cudasift::math
