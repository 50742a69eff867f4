#include "cpu/grey.hpp"

#include <algorithm>
#include <cstdint>

#include "cpu/simd.hpp"

namespace cudasift::cpu {
namespace {

template <class Sample>
CUDASIFT_VECTORISED void ConvertRow(const math::Source& image, const void* row, float* __restrict grey) {
  const auto* samples = static_cast<const Sample*>(row);
  const int width = image.region.width;
  const math::Gain gain = image.gain;
  const Channels channels = image.channels;
  const std::ptrdiff_t step = math::ChannelCount(channels);
  if (step == 1) {
    for (int x = 0; x < width; ++x) grey[x] = math::Scaled(samples[x], gain);
  } else {
    for (int x = 0; x < width; ++x) grey[x] = math::ScaledLuma(samples + step * x, channels, gain);
  }
}

CUDASIFT_VECTORISED void ReadAnyRow(const math::Source& image, int y, float* grey) {
  const void* row =
      static_cast<const char*>(image.pixels) + image.stride * std::min(y, image.region.height - 1);
  if (image.type == SampleType::kUint8) {
    ConvertRow<std::uint8_t>(image, row, grey);
  } else if (image.type == SampleType::kUint16) {
    ConvertRow<std::uint16_t>(image, row, grey);
  } else {
    ConvertRow<float>(image, row, grey);
  }
}

}  // namespace

void ReadRow(const math::Source& image, int y, float* grey) { Vectorised<ReadAnyRow>(image, y, grey); }

}  // namespace cudasift::cpu
