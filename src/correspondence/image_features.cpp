#include "correspondence/image_features.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "cudasift/limits.hpp"
#include "host/columns.hpp"

namespace cudasift::detail {
namespace {

// A call uses up to 9: for each image its own and one for each level of tilt, and one with a larger budget.
constexpr std::size_t kMaxExtractors = 12;

// What is long in one view is round in another, so in a tilted view edges would only match by chance.
constexpr float kMaxTiltedEdgeRatio = 10;

struct TiltLevel {
  float tilt;
  int directions;
};

// Each level doubles the tilt, and needs directions in proportion to leave no gap between its views.
constexpr std::array<TiltLevel, kTiltLevels> kTilts = {{{2.2F, 4}, {4.4F, 8}, {8, 12}}};
static_assert(1 + kTilts[0].directions + kTilts[1].directions + kTilts[2].directions ==
              steps::JoinViews::kMaxViews);

auto FieldsOf(const Options& o) {
  static_assert(sizeof(Options) == 152 && sizeof o.reserved == 64, "a new option belongs here too");
  return std::tie(o.max_features, o.method, o.upscale, o.base_sigma, o.input_blur, o.max_octaves, o.threshold,
                  o.edge_ratio, o.min_scale, o.max_scale, o.scale_power, o.roundness_gain, o.border_reach,
                  o.spread, o.distinctive, o.upright, o.affine_shape, o.max_orientations,
                  o.orientation_window, o.cell_width, o.source_blur, o.pool_sizes, o.norm, o.descriptors,
                  o.memory);
}

}  // namespace

Extraction& ExtractorCache::For(const Options& options) {
  const auto found = std::find_if(extractors_.begin(), extractors_.end(), [&](const Extraction& extractor) {
    return FieldsOf(extractor.options) == FieldsOf(options) &&
           extractor.backend->GetStream() == runner_.GetStream();
  });
  if (found != extractors_.end()) {
    extractors_.splice(extractors_.begin(), extractors_, found);
    return *found;
  }
  Extraction extractor(options, device_);
  extractor.backend->SetStream(runner_.GetStream());
  if (extractors_.size() == kMaxExtractors) extractors_.pop_back();
  return extractors_.emplace_front(std::move(extractor));
}

void ExtractorCache::SetStream(Stream stream) {
  for (Extraction& extractor : extractors_) {
    if (extractor.backend->GetStream() == runner_.GetStream()) extractor.backend->SetStream(stream);
  }
}

ImageFeatures::ImageFeatures(Device device, StepRunner& runner, ExtractorCache& extractors, TablePool& pool)
    : runner_(runner),
      extractors_(extractors),
      pool_(pool),
      intake_(MakeIntake(device)),
      levels_(runner.NewScratch()),
      rendering_(runner.NewScratch()) {}

void ImageFeatures::Load(const ImageView& image, bool expected) {
  has_pyramid_ = false;
  image_ = intake_->Load(image, runner_.GetStream(), expected);
}

steps::GreyPlane ImageFeatures::Greys() {
  image_ = intake_->AsGreys(image_, runner_.GetStream());
  return {static_cast<float*>(const_cast<void*>(image_.pixels)), Region().width, Region().height};
}

const steps::GreyPyramid& ImageFeatures::Pyramid() {
  if (has_pyramid_) return pyramid_;
  const steps::GreyPlane greys = Greys();
  levels_->Allocate([&](Carver& carver) { pyramid_.Allocate(greys.width, greys.height, carver); });
  FillPyramid(runner_, greys, pyramid_);
  has_pyramid_ = true;
  return pyramid_;
}

Features ImageFeatures::Extract(const Options& options) {
  options_ = options;
  tilt_levels_ = 0;
  views_ = {{extractors_.For(options).ExtractLoaded(image_), {}}};
  return views_.front().features;
}

void ImageFeatures::ExtractView(float tilt, float angle) {
  const steps::GreyPlane greys = Greys();
  const steps::TiltedView geometry = steps::MakeTiltedView(greys.width, greys.height, tilt, angle);
  const std::int64_t pixels = std::int64_t{geometry.width} * geometry.height;
  const int longest = options_.upscale ? kMaxSide / 2 : kMaxSide;
  if (std::max(geometry.width, geometry.height) > longest || pixels > kMaxPixels) return;
  steps::RenderView render{{}, greys, Region(), geometry, 0, {}, nullptr, nullptr};
  render.SetBlur(0.5F * std::sqrt(tilt * tilt - 1));  // keeps a blur of half a pixel along the squeeze
  rendering_->Allocate([&](Carver& carver) {
    carver.Take(render.pixels, pixels);
    carver.Take(render.mask, pixels);
  });
  runner_.Run(render, render.Items());

  Options options = options_;
  options.max_features = std::max(1, static_cast<int>(static_cast<float>(options.max_features) / tilt));
  options.edge_ratio = std::min(options.edge_ratio, kMaxTiltedEdgeRatio);
  const math::Region region{render.mask, static_cast<std::size_t>(geometry.width), geometry.width,
                            geometry.height};
  views_.push_back({extractors_.For(options).ExtractLoaded(math::SourceOf(render.pixels, region)), geometry});
}

std::shared_ptr<Table> ImageFeatures::WithTilts(int levels) {
  if (levels == 0) return Access::TableOf(views_.front().features);
  for (; tilt_levels_ < levels; ++tilt_levels_) {
    const auto [tilt, directions] = kTilts.at(tilt_levels_);
    for (int i = 0; i < directions; ++i)
      ExtractView(tilt, math::kTau / 2 * static_cast<float>(i) / static_cast<float>(directions));
  }
  steps::JoinViews join{};
  int capacity = 0;
  for (const View& view : views_) {
    const Table& table = *Access::TableOf(view.features);
    join.sources[join.count++] = {FeatureArraysOf(table, table.Shape().capacity), view.geometry.back,
                                  view.geometry.origin};
    capacity += table.Shape().capacity;
  }
  auto joined = pool_.Acquire(FeatureShape(std::max(capacity, 1), true, false, Memory::kSplit));
  join.out = FeatureArraysOf(*joined, capacity);
  runner_.Run(join, std::max(capacity, 1) * steps::JoinViews::kParts);
  runner_.MarkWritten(*joined);
  return joined;
}

}  // namespace cudasift::detail
