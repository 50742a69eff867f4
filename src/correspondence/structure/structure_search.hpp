// Matches two images by their structure alone, on a device: the order of the steps, and their memory.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "correspondence/image_features.hpp"
#include "correspondence/structure/plan.hpp"

namespace cudasift::detail {

// Every call only queues steps. Its memory and time have bounds that do not depend on the images' sizes.
class StructureSearch {
 public:
  explicit StructureSearch(StepRunner& runner)
      : runner_(runner),
        of_image_{runner.NewScratch(), runner.NewScratch()},
        of_search_(runner.NewScratch()),
        of_stage_(runner.NewScratch()) {}

  // Returns the most rows that Write then gives. It is 0 if an image is too small: Write must then not
  // follow.
  int Search(ImageFeatures& a, ImageFeatures& b, Effort effort);

  // As Correspondences::Write. With `upright`, a turned scene gives no rows.
  float Write(const steps::PointArrays& out, float* evidence, bool upright);

 private:
  void Prepare(steps::ImageSide side, ImageFeatures& image);
  void MakeCells(const steps::Views& views);
  void Run(Sweep sweep, steps::Peak* peaks, steps::Hypothesis* hypotheses, steps::MeanScores* means);
  void Weigh(int peaks, const steps::Agreement& agreement);
  void Refine(const SearchPlan::Round& planned);

  StepRunner& runner_;
  std::array<std::unique_ptr<Scratch>, 2> of_image_;
  std::unique_ptr<Scratch> of_search_;
  std::unique_ptr<Scratch> of_stage_;  // a sweep or a round
  std::array<steps::SearchedImage, 2> images_{};
  steps::Hypotheses followed_{};
  steps::Hypothesis* spare_ = nullptr;  // room for as many
  steps::Peak* refined_ = nullptr;
  std::uint8_t* skipped_ = nullptr;
};

}  // namespace cudasift::detail
