#include "cpu/resize.hpp"

#include <algorithm>

#include "cpu/grey.hpp"
#include "math/resize.hpp"
#include "threads.hpp"

namespace cudasift::cpu {
namespace {

// Row y of the result. `mask` is null unless the image has one.
CUDASIFT_VECTORISED void ResizeRow(const ImageView& image, int y, float* scratch, float* pixels,
                                   std::uint8_t* mask) {
  float* sums = scratch;
  float* grey = scratch + image.width;
  const math::Tent down(y, math::Zoom(image.height, image.resized_height), image.height);
  std::fill_n(sums, image.width, 0.0F);
  float weights = 0;
  for (int row = down.begin; row < down.end; ++row) {
    ReadRow(image, row, grey);
    const float weight = down.Weight(row);
    for (int x = 0; x < image.width; ++x) sums[x] += weight * grey[x];
    weights += weight;
  }

  const float zoom = math::Zoom(image.width, image.resized_width);
  for (int x = 0; x < image.resized_width; ++x) {
    const math::Tent across(x, zoom, image.width);
    pixels[x] = across.Mean([&](int i) { return sums[i]; }) / weights;
    if (mask != nullptr) mask[x] = math::IsUnmasked(image.mask, image.mask_stride, across, down) ? 1 : 0;
  }
}

}  // namespace

ImageView Resizer::Apply(const ImageView& image, int threads) {
  if (!math::IsResized(image)) return image;
  const std::size_t width = image.resized_width;
  const int height = image.resized_height;
  const std::size_t share = std::size_t{2} * image.width;
  float* pixels = pixels_.Reserve(width * height);
  float* rows = rows_.Reserve(share * std::min(threads, height));
  const bool masked = image.mask != nullptr;
  if (masked) mask_.resize(width * height);
  ParallelFor(threads, height, [&](int y, int worker) {
    Vectorised<ResizeRow>(image, y, rows + share * worker, pixels + width * y,
                          masked ? &mask_[width * y] : nullptr);
  });
  return {pixels,
          image.resized_width,
          height,
          width * sizeof(float),
          SampleType::kFloat32,
          Channels::kGrey,
          255,
          masked ? mask_.data() : nullptr,
          width};
}

}  // namespace cudasift::cpu
