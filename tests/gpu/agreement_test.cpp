// The GPU against the CPU.
#include <catch2/catch.hpp>
#include <cstring>

#include "support/features.hpp"

using namespace cudasift;
using namespace support;

TEST_CASE("Both back ends find the same features", "[gpu]") {
  Options options = Budget(2000, GENERATE(from_range(kPresets)));
  const int variant = GENERATE(0, 1, 2);
  options.spread = variant == 1;
  options.distinctive = variant == 2;
  CAPTURE(options.method, options.upscale, options.edge_ratio, variant);
  const Image image = Texture(641, 479);
  const Features gpu = Extract(image.View(), options);
  const Features cpu = Extractor(options, Device::Cpu()).Extract(image.View());
  CHECK(gpu.Size() == Approx(cpu.Size()).epsilon(0.01));
  CHECK(ShareFound(gpu, cpu, 0.05, 0.99) >= 0.98);
  CHECK(ShareFound(cpu, gpu, 0.05, 0.99) >= 0.98);
}

TEST_CASE("Both back ends give the same matches from the same descriptors, and the same model", "[gpu]") {
  const Image image = Texture(640, 480);
  const Features a = Extract(image.View());
  const Features b = Extract(Warp(image, ViewChange(640, 480, 0.4, 1.2, 0.1)).View());
  const Matches gpu = Matcher(TestDevice()).Match(a, b);
  const Matches cpu = Matcher(Device::Cpu()).Match(a, b);
  REQUIRE(gpu.Size() > 500);
  REQUIRE(gpu.Size() == cpu.Size());
  CHECK(std::memcmp(gpu.Pairs(), cpu.Pairs(), gpu.Size() * sizeof(Match)) == 0);
  CHECK(std::equal(gpu.Distances(), gpu.Distances() + gpu.Size(), cpu.Distances()));
  CHECK(CornerError(Matcher(TestDevice()).Verify(cpu, Model::kHomography).Matrix().value(),
                    Matcher(Device::Cpu()).Verify(gpu, Model::kHomography).Matrix().value(), 640,
                    480) < 0.01);
}
