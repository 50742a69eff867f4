// Images of ever new sizes, for the tests of memory.
#pragma once

#include "support/features.hpp"
#include "support/random.hpp"

namespace support {

// Extracts from 500 random parts of the image, and reads the results. If `growing`, they start small and end
// with the whole image, so that every buffer is outgrown many times.
inline void ExtractMixedSizes(cudasift::Extractor& extractor, const cudasift::ImageView& whole, bool growing,
                              int seed) {
  constexpr int kCount = 500;
  Random random(seed);
  for (int i = 1; i <= kCount; ++i) {
    const auto side = [&](int most) { return random.Int(1, growing ? 1 + (most - 1) * i / kCount : most); };
    cudasift::ImageView part = whole;
    part.stride = whole.width;
    if (i < kCount) {
      part.width = side(whole.width);
      part.height = side(whole.height);
    }
    static_cast<void>(extractor.Extract(part).Keypoints());
  }
}

}  // namespace support
