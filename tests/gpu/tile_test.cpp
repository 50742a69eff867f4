// Images of so many tiles that a block searches several, with each kind of scale levels.
#include <algorithm>
#include <array>
#include <catch2/catch.hpp>
#include <vector>

#include "support/features.hpp"

using namespace cudasift;
using namespace support;

namespace {

// Short and long a trous filters, and dense ones.
Options WithLevels(int budget, int kind) {
  Options options = Budget(budget);
  options.base_sigma = std::array{1.2F, 1.6F, 1.4F}.at(kind);
  options.input_blur = kind == 2 ? 1 : 0;
  return options;
}

void CheckAgainstCpu(const ImageView& view, const Options& options, int least) {
  const Features gpu = Extract(view, options);
  const Features cpu = Extractor(options, Device::Cpu()).Extract(view);
  REQUIRE(cpu.Size() >= least);
  CHECK(gpu.Size() == Approx(cpu.Size()).epsilon(0.01));
  CHECK(ShareFound(gpu, cpu, 0.05, 0.99) >= 0.98);
  CHECK(ShareFound(cpu, gpu, 0.05, 0.99) >= 0.98);
}

std::vector<float> Responses(const Features& features, float left, float right, float top, float bottom) {
  std::vector<float> responses;
  for (const Keypoint& point : KeypointsOf(features)) {
    if (point.x > left && point.x < right && point.y > top && point.y < bottom)
      responses.push_back(point.response);
  }
  std::sort(responses.begin(), responses.end());
  return responses;
}

}  // namespace

TEST_CASE("An image of many tiles has the CPU's features", "[gpu][quick]") {
  const int kind = GENERATE(0, 1, 2);
  const Image image = Texture(2401 + 61 * kind, 334 + 11 * kind);
  CheckAgainstCpu(image.View(), WithLevels(50000, kind), 400);

  Extractor extractor(WithLevels(50000, kind), TestDevice());
  const Features features = extractor.Extract(image.View());
  CHECK(SameBytes(features, extractor.Describe(image.View(), features.Keypoints(), features.Size())));
}

TEST_CASE("Responses do not depend on where in a tile their pixels lie, or on a batch", "[gpu]") {
  const int kind = GENERATE(0, 1, 2);
  Options options = WithLevels(100000, kind);
  options.max_octaves = 1;
  const Image image = Texture(2500, 400);
  Extractor extractor(options, TestDevice());
  const Features whole = extractor.Extract(image.View());
  const Features moved = extractor.Extract({&image.pixels[3 * 2500 + 5], 2495, 397, 2500});
  const std::vector<float> expected = Responses(whole, 45, 2500, 43, 400);
  CHECK(expected.size() > 3000);
  CHECK(Responses(moved, 40, 2500, 40, 400) == expected);
  CHECK(SameBytes(extractor.Extract(std::vector(16, image.View())).back(), whole));
}

TEST_CASE("A checkerboard of many tiles gives exactly the first of all its features", "[gpu][quick]") {
  const int kind = GENERATE(0, 1, 2);
  const Image image = Checkerboard(2400, 340, 8);
  const Features all = Extract(image.View(), WithLevels(100000, kind));
  CHECK(
      all.Size() ==
      Approx(Extractor(WithLevels(100000, kind), Device::Cpu()).Extract(image.View()).Size()).epsilon(0.02));
  REQUIRE(all.Size() > 6000);
  const Features best = Extract(image.View(), WithLevels(GENERATE(1, 2048), kind));
  CHECK(IsPrefix(best, all));
  CHECK(best.Size() > 0);
}

TEST_CASE("Tiles of several images in one block keep their own masks", "[gpu][quick]") {
  const Image image = Texture(640, 300);
  std::vector<Image> masks;
  masks.reserve(12);
  std::vector<ImageView> views(12, image.View());
  for (int i = 0; i < 12; ++i) {
    masks.push_back(
        Paint<std::uint8_t>(640, 300, [&](int x, int /*y*/) { return x < 50 * (i + 1) ? 255 : 0; }));
    views[i].mask = masks[i].pixels.data();
  }
  Extractor extractor(Budget(5000), TestDevice());
  const std::vector<Features> batch = extractor.Extract(views);
  for (int i = 0; i < 12; ++i) CHECK(SameBytes(batch[i], extractor.Extract(views[i])));
  CHECK(batch[11].Size() > 5 * batch[0].Size());
}

TEST_CASE("Pixels far past white cost no feature", "[gpu]") {
  const Image image = Texture(400, 300);
  ImageView bright = image.View();
  bright.white = 1;
  CheckAgainstCpu(bright, Budget(5000), 300);
}
