// From the caller's samples to grey values on which black is 0 and white is 255.
#pragma once

#include "cudasift/image.hpp"
#include "math/common.hpp"

namespace cudasift::math {

CUDASIFT_HD int SampleBytes(SampleType type) { return 1 << static_cast<int>(type); }

CUDASIFT_HD int ChannelCount(Channels channels) {
  if (channels == Channels::kGrey) return 1;
  return channels == Channels::kRgb || channels == Channels::kBgr ? 3 : 4;
}

CUDASIFT_HD int PixelBytes(const ImageView& image) {
  return SampleBytes(image.type) * ChannelCount(image.channels);
}

// 255 / (white - black), as the sum of two floats.
struct Gain {
  float high;
  float low;
  float black;
  float offset;  // -black x high, with which a byte takes one instruction
};

inline Gain GainOf(float white, float black = 0) {
  const float span = white - black;
  const float high = 255 / span;
  return {high, static_cast<float>(255.0 / span - high), black, -black * high};
}

// The same picture in any of the three types gives the same values, to the bit.
CUDASIFT_HD float Scaled(std::uint8_t sample, Gain gain) {
  return static_cast<float>(sample) * gain.high + gain.offset;
}
CUDASIFT_HD float Scaled(std::uint16_t sample, Gain gain) {
  const float above = static_cast<float>(sample) - gain.black;
  return fmaf(above, gain.high, above * gain.low);
}
CUDASIFT_HD float Scaled(float sample, Gain gain) {
  constexpr float kLargest = 1e11F;  // the subpixel fit cubes it
  const float value = (sample - gain.black) * gain.high;
  return fabsf(value) <= kLargest ? value : 0;
}

// Written around green, so that three equal channels give that value exactly.
template <class Sample>
CUDASIFT_HD float Luma(const Sample* pixel, Channels channels, Gain gain) {
  const bool red_first = channels == Channels::kRgb || channels == Channels::kRgba;
  const float first = Scaled(pixel[0], gain);
  const float green = Scaled(pixel[1], gain);
  const float third = Scaled(pixel[2], gain);
  return green + 0.299F * ((red_first ? first : third) - green) +
         0.114F * ((red_first ? third : first) - green);
}

// Which positions may hold a keypoint: those inside the image whose nearest mask pixel is not 0.
struct Region {
  const std::uint8_t* mask;  // or null
  std::size_t mask_stride;
  int width;
  int height;
};

CUDASIFT_HD bool Contains(const Region& region, float x, float y) {
  if (!(x >= 0 && y >= 0 && x <= static_cast<float>(region.width - 1) &&
        y <= static_cast<float>(region.height - 1))) {
    return false;
  }
  if (region.mask == nullptr) return true;
  const auto row = static_cast<std::size_t>(rintf(y));
  return region.mask[row * region.mask_stride + static_cast<std::size_t>(rintf(x))] != 0;
}

}  // namespace cudasift::math
