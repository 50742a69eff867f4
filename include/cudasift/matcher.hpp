// Matches features, and verifies the matches geometrically.
#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "cudasift/device.hpp"
#include "cudasift/features.hpp"
#include "cudasift/geometry.hpp"
#include "cudasift/matches.hpp"

namespace cudasift {

// Owns its scratch memory and stream. One thread uses it at a time, and matchers share nothing. A GPU only
// queues the work, behind whatever computes its inputs, so extract -> match -> verify needs one wait: the
// first read of a result. Inputs on another device are copied for each call; Features::To does it once.
class CUDASIFT_API Matcher {
 public:
  explicit Matcher(Device device = Device::Auto());
  Matcher(Matcher&&) noexcept;
  Matcher& operator=(Matcher&&) noexcept;
  ~Matcher();

  // Exact brute force, in memory linear in the counts. Every device gives the same matches.
  Matches Match(const Features& a, const Features& b, const MatchOptions& options = {});
  // The same for many pairs, which share kernel launches on a GPU and threads on the CPU.
  std::vector<Matches> Match(const std::vector<std::pair<Features, Features>>& pairs,
                             const MatchOptions& options = {});

  // The same among the pairs that agree with the guide. Few rivals are left there for the ratio test, so a
  // max_distance of 0 stands for 0.7.
  Matches MatchGuided(const Features& a, const Features& b, const Guide& guide,
                      const MatchOptions& options = {});

  // The same among the pairs that the window admits, for tracking and stereo. Both calls take time in
  // proportion to the pairs that are admitted.
  Matches MatchNear(const Features& a, const Features& b, const SearchWindow& window,
                    const MatchOptions& options = {});

  // The exact k nearest neighbours, by Euclidean distance and with no test: min(k, b.Size()) matches for each
  // feature of `a`, the nearest first, and among equals the lowest index. k is 1 to kMaxNeighbours, and
  // a.Size() x k at most kMaxFeatures.
  Matches MatchKnn(const Features& a, const Features& b, int k);

  // For hard pairs. Keeps the nearest neighbours, of either direction, that move as the matches around them
  // do, and looks for more where those predict them. The keypoints need their scales and angles. No place is
  // matched twice. A GPU and the CPU round differently, and so differ in a few matches.
  Matches MatchByConsensus(const Features& a, const Features& b, const ConsensusOptions& options = {});

  // Seeded RANSAC, then least squares on the inliers.
  Geometry Verify(const Matches& matches, Model model, const RansacOptions& options = {});

  // The same for many pairs, which share kernel launches on a GPU and threads on the CPU.
  std::vector<Geometry> Verify(const std::vector<Matches>& matches, Model model,
                               const RansacOptions& options = {});

  // The same for `count` pairs of the caller's points, each array as x, y, x, y, ... They lie in host memory
  // or, for a GPU, in any memory, and are copied before it returns. A pair that is not finite is an outlier.
  // Unlike matches, these may give a homography or an affine map that is a mirror image.
  Geometry Verify(const float* a_xy, const float* b_xy, int count, Model model,
                  const RansacOptions& options = {});

  // The same for doubles in host memory, which keep their precision whatever their origin and unit, as map
  // coordinates need. The threshold is in the unit of b_xy; a fundamental matrix needs one unit for both.
  Geometry Verify(const double* a_xy, const double* b_xy, int count, Model model,
                  const RansacOptions& options = {});

  // The relative pose of two calibrated cameras, by the five-point solver, in the same forms.
  Geometry FindPose(const Matches& matches, const Camera& a, const Camera& b,
                    const RansacOptions& options = {});
  std::vector<Geometry> FindPose(const std::vector<Matches>& matches,
                                 const std::vector<std::pair<Camera, Camera>>& cameras,
                                 const RansacOptions& options = {});
  Geometry FindPose(const float* a_xy, const float* b_xy, int count, const Camera& a, const Camera& b,
                    const RansacOptions& options = {});
  Geometry FindPose(const double* a_xy, const double* b_xy, int count, const Camera& a, const Camera& b,
                    const RansacOptions& options = {});

  // The pose of a calibrated camera in a scene, by the three-point solver: the result's RelativePose. See
  // SceneMatches for the arrays, which are copied before it returns.
  Geometry FindAbsolutePose(const float* xy, const double* xyz, int count, const Camera& camera,
                            const RansacOptions& options = {});
  std::vector<Geometry> FindAbsolutePose(const std::vector<SceneMatches>& images,
                                         const RansacOptions& options = {});

  // As Extractor::SetStream. Sharing an extractor's stream saves a few microseconds a call.
  // A CUDA graph can capture all but MatchKnn, predicted positions, FindAbsolutePose, and points that are
  // doubles or in pageable memory. Options, guides and cameras keep the values that they had during the
  // capture.
  void SetStream(Stream stream);
  [[nodiscard]] Stream GetStream() const;

  [[nodiscard]] Device GetDevice() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cudasift
