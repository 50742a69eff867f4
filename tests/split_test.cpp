// One image in strips, against the whole.
#include <catch2/catch.hpp>

#include "support/features.hpp"

using namespace cudasift;
using namespace support;

TEST_CASE("Strips give the whole image's features, with none doubled or lost") {
  const Preset preset = GENERATE(Preset::kFast, Preset::kQuality, Preset::kClassic);
  const auto [strips, driver, budget] = GENERATE(table<int, Driver, int>(
      {{0, Driver::kThreads, 100000}, {23, Driver::kStreams, 100000}, {5, Driver::kThreads, 300}}));
  CAPTURE(preset, strips);
  const Image image = Texture(120, 1501);
  const Image mask = Checkerboard(120, 1501, 50);
  ImageView view = image.View();
  if (strips == 5) view.mask = mask.pixels.data();
  Options options = Budget(budget, preset);
  const Features split = ExtractSplit(view, {TestDevice(), TestDevice()}, options, {strips, 5, driver});
  options.max_scale = 5;
  const Features whole = Extract(view, options);
  REQUIRE(whole.Size() > 100);
  REQUIRE(split.Size() == whole.Size());
  int same = 0;
  for (int i = 0; i < whole.Size(); ++i) {
    const Keypoint& a = whole.Keypoints()[i];
    const Keypoint& b = split.Keypoints()[i];
    REQUIRE((a.x == b.x && std::abs(a.y - b.y) < 1e-3 && a.rank == b.rank));
    same += Cosine(whole, i, split, i) > 0.999 ? 1 : 0;
  }
  CHECK(same > 0.99 * whole.Size());
}

TEST_CASE("What strips cannot give is refused") {
  const Image image(64, 64);
  Options options;
  CHECK(ExtractSplit(image.View(), {TestDevice()}, options, {500}).Size() == 0);
  CHECK(Fails(ErrorCode::kInvalidArgument, "devices", [&] { ExtractSplit(image.View(), {}); }));
  options.spread = true;
  CHECK(Fails(ErrorCode::kInvalidArgument, "spread",
              [&] { ExtractSplit(image.View(), {TestDevice()}, options); }));
}
