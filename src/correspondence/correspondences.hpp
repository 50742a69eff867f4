// The matches between two sets of features, on a device, and the order of the steps that work on them.
#pragma once

#include <array>
#include <memory>

#include "correspondence/runner.hpp"

namespace cudasift::detail {

// Every call only queues steps.
class Correspondences {
 public:
  explicit Correspondences(StepRunner& runner) : runner_(runner), scratch_(runner.NewScratch()) {}

  // Matching by consensus, where descriptors and votes are all the evidence.
  void MatchFeatures(const math::FeatureArrays& a, const math::FeatureArrays& b, int growth_rounds);

  // Its first step, but lenient, since alignment must follow. `untilted` are the first of each image's
  // features, which come from the image itself. `verdict` is as for steps::DropRepeats.
  void FindSeeds(const math::FeatureArrays& a, const math::FeatureArrays& b,
                 const std::array<math::FeatureArrays, 2>& untilted, const math::SummaryOut& verdict);

  // Grows the seeds, and drops the matches whose patches do not fit. Then matches more of a's first `guesses`
  // features.
  void GrowAndAlign(const steps::PairPixels& pixels, int guesses, bool tilted);

  // After that: adds those of the matches whose patches fit.
  void AddAligned(const steps::PairPixels& pixels, const math::MatchArrays& matches);

  // The most rows that these write. Aligned matches may lack a feature of b, and only make points.
  [[nodiscard]] int MaxRows() const { return a_.capacity; }
  void Write(const math::MatchArrays& out);
  // With each row's evidence. Returns how much of that shows one scene.
  float Write(const steps::PointArrays& out, float* evidence);

 private:
  [[nodiscard]] int MaxCells(steps::ImageSide side) const;
  void Allocate();
  void Sort(const steps::SortJobs& sorts);
  const steps::Grid& SortInA();
  void Vote(const steps::VoteRule& rule);
  void KeepUnique();
  void Seed(const math::FeatureArrays& a, const math::FeatureArrays& b, float min_votes);
  void DropRepeats(const std::array<math::FeatureArrays, 2>& untilted, const math::SummaryOut& verdict);
  void Grow(int rounds, float max_distance);
  void AlignAndVote(const steps::PairPixels& pixels, float min_correlation, int unaligned);

  StepRunner& runner_;
  std::unique_ptr<Scratch> scratch_;
  math::FeatureArrays a_{};
  math::FeatureArrays b_{};
  math::Neighbours* neighbours_ = nullptr;  // of a's features, and then of b's
  steps::Cells* cells_ = nullptr;           // of each image
  steps::Correspondence* matches_ = nullptr;
  int slots_ = 0;                          // of `matches_` that are in use, some of them empty
  std::array<steps::SortJob, 2> sorts_{};  // of `matches_`, in each image
  steps::Grid targets_{};
  steps::SeedList seeds_{};
  float min_sharpness_ = 0;
};

}  // namespace cudasift::detail
