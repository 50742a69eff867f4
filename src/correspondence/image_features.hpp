// One image of a pair on its device: its pixels, its pyramid, and the features of its tilted views.
#pragma once

#include <list>
#include <memory>
#include <vector>

#include "correspondence/runner.hpp"
#include "host/extraction.hpp"

namespace cudasift::detail {

// An extractor for each recent set of options, and each of the runner's streams.
class ExtractorCache {
 public:
  ExtractorCache(Device device, const StepRunner& runner) : device_(device), runner_(runner) {}

  Extraction& For(const Options& options);
  void SetStream(Stream stream);  // before the runner's

 private:
  Device device_;
  const StepRunner& runner_;
  std::list<Extraction> extractors_;  // the most recent first
};

inline constexpr int kTiltLevels = 3;

// Every call only queues work. What it returns is good until the next Load.
class ImageFeatures {
 public:
  ImageFeatures(Device device, StepRunner& runner, ExtractorCache& extractors, TablePool& pool);

  // As Intake's. The view must be checked.
  void Expect() { intake_->Expect(runner_.GetStream()); }
  void Load(const ImageView& image, bool expected = false);
  void Forget() { views_.clear(); }

  const steps::GreyPyramid& Pyramid();
  [[nodiscard]] const math::Region& Region() const { return image_.region; }

  // The features of the image itself.
  Features Extract(const Options& options);

  // After Extract: those features, and then the ones of the views of so many levels of tilt.
  std::shared_ptr<Table> WithTilts(int levels);

 private:
  struct View {
    Features features;
    steps::TiltedView geometry;
  };

  steps::GreyPlane Greys();
  void ExtractView(float tilt, float angle);

  StepRunner& runner_;
  ExtractorCache& extractors_;
  TablePool& pool_;
  std::unique_ptr<Intake> intake_;
  std::unique_ptr<Scratch> levels_;
  std::unique_ptr<Scratch> rendering_;

  math::Source image_{};
  steps::GreyPyramid pyramid_{};
  bool has_pyramid_ = false;
  Options options_;
  int tilt_levels_ = 0;      // in `views_`
  std::vector<View> views_;  // the first is the image itself
};

}  // namespace cudasift::detail
