// Views that ask for another size.
#include <catch2/catch.hpp>
#include <cmath>

#include "support/features.hpp"

using namespace cudasift;
using namespace support;

namespace {

ImageView Resized(ImageView view, int width, int height) {
  view.resized_width = width;
  view.resized_height = height;
  return view;
}

// Resizes the rows, and returns them as columns.
FloatImage ResizeAndTranspose(const FloatImage& image, int width) {
  const double zoom = 1.0 * image.width / width;
  return Paint<float>(image.height, width, [&](int y, int x) {
    double sum = 0;
    double weights = 0;
    for (int i = 0; i < image.width; ++i) {
      const double weight = std::max(1 - std::abs(i + 0.5 - (x + 0.5) * zoom) / std::max(zoom, 1.0), 0.0);
      sum += weight * image.At(i, y);
      weights += weight;
    }
    return sum / weights;
  });
}

}  // namespace

TEST_CASE("A resized view gives the features of the resized image", "[quick]") {
  const auto [width, height] = GENERATE(table<int, int>({{320, 240}, {137, 101}, {400, 130}, {517, 390}}));
  CAPTURE(width, height);
  const Image image = Texture(400, 300);
  const FloatImage floats = Paint<float>(400, 300, [&](int x, int y) { return image.At(x, y); });
  const FloatImage expected = ResizeAndTranspose(ResizeAndTranspose(floats, width), height);
  Extractor extractor(Budget(100), TestDevice());
  const Features features = extractor.Extract(Resized(image.View(), width, height));
  REQUIRE(features.Size() == 100);
  CHECK(ShareFound(features, extractor.Extract(expected.View()), 0.01, 0.999) > 0.97);

  const auto colour =
      Paint<std::uint16_t>(1203, 300, [&](int x, int y) { return 257 * image.At(x / 3 % 400, y); });
  const ImageView wide{colour.pixels.data(), 400, 300, 2406, SampleType::kUint16, Channels::kBgr};
  CHECK(SameBytes(features, extractor.Extract(Resized(wide, width, height))));
  CHECK(SameBytes(features,
                  extractor.Describe(Resized(floats.View(), width, height), features.Keypoints(), 100)));
}

TEST_CASE("Resizing to a megapixel is as exact, though a GPU thread then makes several rows", "[large]") {
  const int height = GENERATE(481, 771, 1123);  // the last thread has fewer
  CAPTURE(height);
  const Image image = Texture(600, 900);
  const FloatImage floats = Paint<float>(600, 900, [&](int x, int y) { return image.At(x, y); });
  const FloatImage expected = ResizeAndTranspose(ResizeAndTranspose(floats, 2100), height);
  Extractor extractor(Budget(300), TestDevice());
  const Features features = extractor.Extract(Resized(image.View(), 2100, height));
  REQUIRE(features.Size() == 300);
  CHECK(ShareFound(features, extractor.Extract(expected.View()), 0.01, 0.999) > 0.97);
}

TEST_CASE("Resizing keeps the image's outer edges") {
  const FloatImage image = Blobs(300, 200, {{250.3, 60.7, 9, 100}});
  const Keypoint point = KeypointsOf(Extract(Resized(image.View(), 111, 74), Budget(1))).at(0);
  CHECK(point.x + 0.5 == Approx(0.37 * 250.8).margin(0.03));
  CHECK(point.y + 0.5 == Approx(0.37 * 61.2).margin(0.03));
}

TEST_CASE("Resized views keep their masks, and their own bytes in a batch", "[quick]") {
  const Image large = Texture(400, 300);
  const Image middle = Texture(250, 190, 2);
  const Image small = Texture(200, 150, 3);
  const Image mask = Checkerboard(400, 300, 25);
  std::vector<ImageView> views = {Resized(large.View(), 200, 150), small.View(),
                                  Resized(middle.View(), 200, 150), Resized(large.View(), 1, 1)};
  views[0].mask = mask.pixels.data();
  Extractor extractor({}, TestDevice());
  const std::vector<Features> batch = extractor.Extract(views);
  for (std::size_t i = 0; i < views.size(); ++i) CHECK(SameBytes(batch[i], Extract(views[i])));
  CHECK(batch[0].Size() > 30);
  for (const Keypoint& point : KeypointsOf(batch[0]))
    CHECK(mask.At(std::lround(2 * point.x + 0.5), std::lround(2 * point.y + 0.5)) != 0);
}

TEST_CASE("A batch of large images that are made small needs the memory of one") {
  const Image image = Tiled(Texture(600, 600), 6000, 6000);
  const ImageView view = Resized(image.View(), 300, 300);
  Extractor extractor(Budget(100), TestDevice());
  const Features alone = extractor.Extract(view);
  const std::size_t bytes = extractor.ScratchBytes();
  CHECK(SameBytes(extractor.Extract(std::vector(3, view)).back(), alone));
  CHECK(extractor.ScratchBytes() == bytes);
}

TEST_CASE("A new size is checked as an image's own is") {
  const Image image(40000, 2);
  const Options doubling = Budget(10, Preset::kQuality);
  const auto refuses = [&](ErrorCode code, const char* words, int width, int height) {
    return Fails(code, words, [&] { Extract(Resized(image.View(), width, height), doubling); });
  };
  CHECK(Extract(Resized(image.View(), 3000, 1), doubling).Size() == 0);
  CHECK(refuses(ErrorCode::kInvalidArgument, "resized_height", 3000, 0));
  CHECK(refuses(ErrorCode::kInvalidArgument, "resized_width", -1, 1));
  CHECK(refuses(ErrorCode::kLimitExceeded, "upscaling", 33000, 1));
  CHECK(refuses(ErrorCode::kLimitExceeded, "pixels", 30000, 30000));
  CHECK(Fails(ErrorCode::kInvalidArgument, "resized",
              [&] { ExtractSplit(Resized(image.View(), 3000, 1), {TestDevice()}); }));
}
