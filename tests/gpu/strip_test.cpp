// Wide images, which a data centre GPU searches in strips, in fixed point on its
// tensor cores.
#include <algorithm>
#include <catch2/catch.hpp>
#include <vector>

#include "support/features.hpp"

using namespace cudasift;
using namespace support;

namespace {

// The two base sigmas have blurs of different lengths.
Options Wide(int budget, float base_sigma) {
  Options options = Budget(budget);
  options.base_sigma = base_sigma;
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

TEST_CASE("A wide image has the CPU's features", "[gpu][quick]") {
  const float sigma = GENERATE(1.2F, 1.6F);
  const int width = GENERATE(2401, 2462);
  const Image image = Texture(width, GENERATE(94, 127));
  CheckAgainstCpu(image.View(), Wide(20000, sigma), 400);

  Extractor extractor(Wide(20000, sigma), TestDevice());
  const Features features = extractor.Extract(image.View());
  CHECK(SameBytes(features, extractor.Describe(image.View(), features.Keypoints(), features.Size())));
}

TEST_CASE("A wide image's responses do not depend on where its pixels lie, or on a batch", "[gpu]") {
  const float sigma = GENERATE(1.2F, 1.6F);
  Options options = Wide(100000, sigma);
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

TEST_CASE("A wide checkerboard gives exactly the first of all its features", "[gpu][quick]") {
  const float sigma = GENERATE(1.2F, 1.6F);
  const Image image = Checkerboard(2400, 220, 8);
  const Features all = Extract(image.View(), Wide(100000, sigma));
  CHECK(all.Size() ==
        Approx(Extractor(Wide(100000, sigma), Device::Cpu()).Extract(image.View()).Size()).epsilon(0.02));
  REQUIRE(all.Size() > 6000);
  const Features best = Extract(image.View(), Wide(GENERATE(1, 2048), sigma));
  CHECK(IsPrefix(best, all));
  CHECK(best.Size() > 0);
}

TEST_CASE("Pixels far past white cost a wide image no feature, and leave nothing behind", "[gpu][quick]") {
  const float sigma = GENERATE(1.2F, 1.6F);
  const Image image = Texture(2410, 70);
  Extractor extractor(Wide(5000, sigma), TestDevice());
  const Features before = extractor.Extract(image.View());
  ImageView bright = image.View();
  bright.white = GENERATE(130.0F, 1.0F);
  CheckAgainstCpu(bright, Wide(5000, sigma), 300);
  const std::vector<Features> batch = extractor.Extract({bright, image.View()});
  CHECK(SameBytes(batch[1], before));
  CHECK(SameBytes(batch[0], extractor.Extract(bright)));
  CHECK(SameBytes(extractor.Extract(image.View()), before));
}
