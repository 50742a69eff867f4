#include "cpu/intake.hpp"

#include <algorithm>
#include <atomic>

#include "cpu/grey.hpp"
#include "cpu/range.hpp"
#include "cpu/simd.hpp"
#include "host/carver.hpp"
#include "math/conversion.hpp"
#include "math/resize.hpp"
#include "threads.hpp"

namespace cudasift::cpu {
namespace {

constexpr int kRowsATask = 32;
constexpr int kFillItemsATask = 1 << 15;

// Returns whether a pixel of the row is missing.
template <class Sample>
CUDASIFT_VECTORISED bool ConvertDeepRow(const math::Source& image, const math::Tone& tone, int y,
                                        float* __restrict greys) {
  using Conversion = math::Conversion<Sample>;
  const Conversion conversion(image, tone);
  const Sample* row = image.At<Sample>(0, y);
  const int width = image.region.width;
  const Channels channels = image.channels;
  const std::ptrdiff_t step = math::ChannelCount(channels);
  if (step == 1) {
    for (int x = 0; x < width; ++x) greys[x] = conversion.Linear(row + x, Channels::kGrey);
  } else {
    for (int x = 0; x < width; ++x) greys[x] = conversion.Linear(row + step * x, channels);
  }
  int unusual = 0;
  for (int x = 0; x < width; ++x) unusual += Conversion::IsOrdinary(greys[x]) ? 0 : 1;
  bool missing = false;
  for (int x = 0; x < width && unusual > 0; ++x) {
    if (Conversion::IsOrdinary(greys[x])) continue;
    greys[x] = conversion.Unusual(x, y, greys[x]);
    missing = missing || std::isnan(greys[x]);
  }
  return missing;
}

// Row y of the result, which has the size of `to`. `scratch` holds two rows of the image.
CUDASIFT_VECTORISED void ResizeRow(const math::Source& image, const math::Region& to, int y, float* scratch,
                                   float* pixels, std::uint8_t* mask) {
  const math::Region& from = image.region;
  if (from.width == to.width && from.height == to.height) {
    ReadRow(image, y, pixels);
    if (mask != nullptr) std::copy_n(from.mask + y * from.mask_stride, from.width, mask);
    return;
  }
  float* sums = scratch;
  float* grey = scratch + from.width;
  const math::Tent down(y, math::Zoom(from.height, to.height), from.height);
  std::fill_n(sums, from.width, 0.0F);
  float weights = 0;
  for (int row = down.begin; row < down.end; ++row) {
    ReadRow(image, row, grey);
    const float weight = down.Weight(row);
    for (int x = 0; x < from.width; ++x) sums[x] += weight * grey[x];
    weights += weight;
  }

  const float zoom = math::Zoom(from.width, to.width);
  for (int x = 0; x < to.width; ++x) {
    const math::Tent across(x, zoom, from.width);
    pixels[x] = across.Mean([&](int i) { return sums[i]; }) / weights;
    if (mask != nullptr) mask[x] = math::IsUnmasked(from.mask, from.mask_stride, across, down) ? 1 : 0;
  }
}

}  // namespace

math::Source Intake::Convert(const detail::Input& input) {
  const ImageView& view = input.view;
  const math::Source image = math::SourceOf(view);
  const math::Range range = input.range ? *input.range : FindRange(image);
  math::HoleFilling filling{};
  CarveFrom(converted_, [&](Carver& carver) { filling.Allocate(view.width, view.height, carver); });
  std::atomic<bool> missing{false};
  math::WithSampleType(view.type, [&](auto sample) {
    using Sample = decltype(sample);
    const math::Tone tone = math::ToneOf<math::ValueOf<Sample>>(range);
    ParallelRanges(threads_, view.height, kRowsATask, [&](int begin, int end, int /*worker*/) {
      for (int y = begin; y < end; ++y) {
        if (Vectorised<ConvertDeepRow<Sample>>(image, tone, y,
                                               filling.greys + std::ptrdiff_t{y} * view.width))
          missing = true;
      }
    });
  });
  math::Region region = image.region;
  if (missing) {
    for (int phase = 0; phase < filling.Phases(); ++phase) {
      ParallelRanges(threads_, filling.Items(phase), kFillItemsATask,
                     [&](int begin, int end, int /*worker*/) {
                       for (int item = begin; item < end; ++item) filling.Run(phase, item);
                     });
    }
    holes_ = math::HolesOf(view, filling);
    holes_.exist = 1;
    region.holes = &holes_;
  }
  return math::SourceOf(filling.greys, region);
}

math::Source Intake::Resize(const math::Source& image, int width, int height) {
  const std::size_t pitch = width;
  const std::size_t share = std::size_t{2} * image.region.width;
  float* pixels = nullptr;
  float* rows = nullptr;
  std::uint8_t* mask = nullptr;
  CarveFrom(resized_, [&](Carver& carver) {
    carver.Take(pixels, pitch * height);
    carver.Take(rows, share * std::min(threads_, height));
    if (image.region.mask != nullptr) carver.Take(mask, pitch * height);
  });
  const math::Region region{mask, pitch, width, height, image.region.holes};
  ParallelFor(threads_, height, [&](int y, int worker) {
    Vectorised<ResizeRow>(image, region, y, rows + share * worker, pixels + pitch * y,
                          mask != nullptr ? mask + pitch * y : nullptr);
  });
  return math::SourceOf(pixels, region);
}

math::Source Intake::Load(const detail::Input& input, Stream /*stream*/, bool /*expected*/) {
  const ImageView& view = input.view;
  const math::Source image = math::NeedsConversion(view) ? Convert(input) : math::SourceOf(view);
  return math::IsResized(view) ? Resize(image, view.resized_width, view.resized_height) : image;
}

math::Source Intake::AsGreys(const math::Source& loaded, Stream /*stream*/) {
  return loaded.type == SampleType::kFloat32 ? loaded
                                             : Resize(loaded, loaded.region.width, loaded.region.height);
}

}  // namespace cudasift::cpu
