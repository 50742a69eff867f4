// Jobs near the limits.
#include <catch2/catch.hpp>
#include <cmath>

#include "support/features.hpp"

using namespace cudasift;
using namespace support;

TEST_CASE("A 200 MP image gives a million features", "[large]") {
  const Image image = Tiled(Texture(1021, 997), 16400, 12300);
  const Features features = Extract(image.View(), Budget(1000000));
  REQUIRE(features.Size() == 1000000);
  CHECK(AreSound(features, image.width, image.height));
}

TEST_CASE("A base of more than 2^31 bytes is read to its last rows", "[large]") {
  Image image(12000, 12000, 128);
  const FloatImage blob = Blobs(64, 64, {{30, 30, 2, 100}});
  for (int i = 0; i < 64 * 64; ++i) {
    image.At(i % 64, i / 64) = image.At(11936 + i % 64, 11936 + i / 64) =
        static_cast<std::uint8_t>(std::lround(blob.pixels[i]));
  }
  Options options = Budget(2, Preset::kQuality);
  options.upright = true;
  const Features features = Extract(image.View(), options);
  REQUIRE(features.Size() == 2);
  CHECK(features.Keypoints()[0].y + features.Keypoints()[1].y == Approx(30 + 11966).margin(0.1));
  CHECK(Cosine(features, 0, features, 1) > 0.999);
}
