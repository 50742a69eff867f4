#include "cudasift/range.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "host/fetch_rows.hpp"
#include "host/validate.hpp"
#include "math/pixels.hpp"

namespace cudasift {
namespace {

constexpr std::size_t kGridPixels = 1 << 16;
constexpr float kLargestSample = 1e29F;  // larger ones are fill values

// Every `step`th row of a raster, where the host can read it.
class Rows {
 public:
  Rows(const void* first, std::size_t stride, std::size_t row_bytes, std::size_t count, Device holder,
       Stream stream)
      : first_(static_cast<const std::uint8_t*>(first)), stride_(stride) {
    if (first == nullptr || !holder.IsGpu()) return;
    copy_.resize(row_bytes * count);
    gpu::FetchRows(holder, stream, first, stride, row_bytes, count, copy_.data());
    first_ = copy_.data();
    stride_ = row_bytes;
  }

  const std::uint8_t* operator[](std::size_t row) const { return first_ + row * stride_; }

 private:
  const std::uint8_t* first_;
  std::size_t stride_;
  std::vector<std::uint8_t> copy_;
};

// In the samples' own units, and not finite if any of them is not.
template <class Sample>
float GreyAt(const std::uint8_t* row, std::size_t x, Channels channels) {
  const Sample* pixel = reinterpret_cast<const Sample*>(row) + x * math::ChannelCount(channels);
  if (channels == Channels::kGrey) return static_cast<float>(pixel[0]);
  const int red = channels == Channels::kRgb || channels == Channels::kRgba ? 0 : 2;
  return static_cast<float>(0.299 * pixel[red] + 0.587 * pixel[1] + 0.114 * pixel[2 - red]);
}

// The usable greys of one pixel in step x step. Each row starts further right, so that no column weighs more
// than its share.
std::vector<float> SampleGrid(const ImageView& image, std::size_t step, Device holder, Stream stream) {
  const auto width = static_cast<std::size_t>(image.width);
  const std::size_t count = math::DivideUp<std::size_t>(image.height, step);
  const Rows pixels(image.data, image.stride * step, width * math::PixelBytes(image), count, holder, stream);
  const Rows mask(image.mask, image.mask_stride * step, width, count, holder, stream);
  const auto grey_at = image.type == SampleType::kUint8    ? GreyAt<std::uint8_t>
                       : image.type == SampleType::kUint16 ? GreyAt<std::uint16_t>
                                                           : GreyAt<float>;
  std::vector<float> greys;
  for (std::size_t y = 0; y < count; ++y) {
    for (std::size_t x = y % step; x < width; x += step) {
      if (image.mask != nullptr && mask[y][x] == 0) continue;
      const float grey = grey_at(pixels[y], x, image.channels);
      if (std::abs(grey) <= kLargestSample) greys.push_back(grey);
    }
  }
  return greys;
}

struct Range {
  float low;
  float high;
};

// Tukey's fences, around the 1st and the 99th percentile in place of the quartiles. Reorders the greys.
Range WithoutOutliers(std::vector<float>& greys) {
  const auto rank = [&](std::size_t place) {
    std::nth_element(greys.begin(), greys.begin() + static_cast<std::ptrdiff_t>(place), greys.end());
    return greys[place];
  };
  const std::size_t tail = greys.size() / 100;
  Range range{rank(tail), rank(greys.size() - 1 - tail)};
  const float slack = (range.high - range.low) / 2;
  const Range fences{range.low - slack, range.high + slack};
  for (const float grey : greys) {
    if (grey < fences.low || grey > fences.high) continue;
    range = {std::min(range.low, grey), std::max(range.high, grey)};
  }
  return range;
}

Range RangeOf(std::vector<float> greys) {
  if (greys.empty()) return {0, 0};
  const Range range = WithoutOutliers(greys);
  if (range.low < range.high) return range;
  // On a constant background, the few other pixels are the picture.
  greys.erase(std::remove(greys.begin(), greys.end(), range.low), greys.end());
  if (greys.empty()) return range;
  const Range rest = WithoutOutliers(greys);
  return {std::min(range.low, rest.low), std::max(range.high, rest.high)};
}

Range Conventional(Range range, SampleType type) {
  const float least_span = type == SampleType::kFloat32 ? 1e-29F : 1;
  if (range.high - range.low < least_span) return {0, 0};
  for (const float white : {1.0F, 255.0F, 1023.0F, 4095.0F, 16383.0F, 65535.0F}) {
    if (range.low >= 0 && range.high <= white && range.high - range.low >= white / 3) return {0, white};
  }
  if (range.high == 0) range.high = -range.low / 1024;  // a white of 0 would stand for the default
  return range;
}

}  // namespace

ImageView WithAutoRange(const ImageView& image, Device holder, Stream stream) {
  ImageView ranged = image;
  ranged.black = ranged.white = 0;
  const ImageView checked = detail::Checked(ranged, Options());
  const double pixels = 1.0 * image.width * image.height;
  auto step = static_cast<std::size_t>(std::max(1.0, std::sqrt(pixels / kGridPixels)));
  std::vector<float> greys = SampleGrid(checked, step, holder, stream);
  while (step > 1 && greys.size() < kGridPixels / 16) {  // most of the image is masked
    step = math::DivideUp<std::size_t>(step, 4);
    greys = SampleGrid(checked, step, holder, stream);
  }
  const Range range = Conventional(RangeOf(std::move(greys)), image.type);
  ranged.black = range.low;
  ranged.white = range.high;
  return ranged;
}

}  // namespace cudasift
