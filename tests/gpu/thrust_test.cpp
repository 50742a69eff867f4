#include <algorithm>
#include <catch2/catch.hpp>

#include "support/features.hpp"

extern "C" void SortOnGpu(float* values, int count);

TEST_CASE("A library that uses Thrust works in the same process", "[gpu]") {
  const support::Image image = support::Texture(320, 240);
  const cudasift::Features before = support::Extract(image.View());
  std::vector<float> values(image.pixels.begin(), image.pixels.end());
  std::vector<float> expected = values;
  std::sort(expected.begin(), expected.end());
  SortOnGpu(values.data(), static_cast<int>(values.size()));
  CHECK((values == expected));
  CHECK(support::SameBytes(before, support::Extract(image.View())));
}
