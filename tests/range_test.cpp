// The black level, and the automatic range.
#include <catch2/catch.hpp>
#include <cmath>
#include <limits>

#include "support/features.hpp"

using namespace cudasift;
using namespace support;

namespace {

template <class Sample>
ImageView ViewOf(const Raster<Sample>& raster, float black = 0, float white = 0) {
  ImageView view = raster.View();
  if (sizeof(Sample) == 2) view.type = SampleType::kUint16;
  view.black = black;
  view.white = white;
  return view;
}

// From `low` at the left edge to low + 399 at the right.
template <class Sample>
Raster<Sample> Ramp(int low) {
  return Paint<Sample>(400, 300, [&](int x, int /*y*/) { return low + x; });
}

template <class Sample>
std::pair<float, float> AutoRange(const Raster<Sample>& raster, const Image* mask = nullptr) {
  ImageView view = ViewOf(raster);
  if (mask != nullptr) view.mask = mask->pixels.data();
  view = WithAutoRange(view, TestDevice());
  return {view.black, view.white};
}

}  // namespace

TEST_CASE("A picture on a black level gives the bytes of the picture alone", "[quick]") {
  const Options options = Budget(200, GENERATE(Preset::kFast, Preset::kQuality));
  const int resized = GENERATE(0, 90);
  const Image texture = Texture(131, 97);
  const auto lifted = [&](auto sample, int black) {
    const auto raster =
        Paint<decltype(sample)>(131, 97, [&](int x, int y) { return black + texture.At(x, y) / 2; });
    ImageView view = ViewOf(raster, static_cast<float>(black), static_cast<float>(black) + 127.5F);
    view.resized_width = view.resized_height = resized;
    return Extract(view, options);
  };
  const Features expected = lifted(std::uint8_t{}, 0);
  REQUIRE(expected.Size() > 20);
  CHECK(SameBytes(lifted(std::uint8_t{}, 100), expected));
  CHECK(SameBytes(lifted(std::uint16_t{}, 29000), expected));
  CHECK(SameBytes(lifted(float{}, -5000), expected));
}

TEST_CASE("Black must lie below white") {
  const Image image = Texture(40, 30);
  CHECK(Fails(ErrorCode::kInvalidArgument, "white minus its black", [&] { Extract(ViewOf(image, 255)); }));
  CHECK(Fails(ErrorCode::kInvalidArgument, "black", [&] { Extract(ViewOf(image, std::nanf(""))); }));
}

TEST_CASE("The automatic range is the data's, whatever a few pixels hold", "[quick]") {
  auto thermal = Ramp<std::uint16_t>(29000);
  CHECK(AutoRange(thermal) == std::pair(29000.0F, 29399.0F));
  for (int y = 0; y < thermal.height; ++y) {
    thermal.At(100, y) = 65535;
    thermal.At(200, y) = 0;
  }
  CHECK(AutoRange(thermal) == std::pair(29000.0F, 29399.0F));

  auto depths = Ramp<float>(-1000);
  for (int x = 0; x < depths.width; ++x) {
    for (int y = 0; y < 250; ++y)
      depths.At(x, y) = y % 2 == 0 ? std::numeric_limits<float>::quiet_NaN() : 9.97e36F;
  }
  CHECK(AutoRange(depths) == std::pair(-1000.0F, -601.0F));
}

TEST_CASE("The automatic range sees a small part that the mask leaves") {
  const auto raster = Paint<std::uint16_t>(2000, 1500, [](int x, int /*y*/) { return 30000 + x; });
  const Image mask =
      Paint(2000, 1500, [](int x, int y) { return x >= 500 && x < 540 && y > 700 && y < 704; });
  CHECK(AutoRange(raster, &mask) == std::pair(30500.0F, 30539.0F));
}

TEST_CASE("The automatic range keeps a conventional one that the data fills") {
  const auto scaled = [](auto sample, double gain) {
    return AutoRange(Paint<decltype(sample)>(200, 50, [&](int x, int /*y*/) { return (20 + x) * gain; }));
  };
  CHECK(scaled(std::uint16_t{}, 257) == std::pair(0.0F, 65535.0F));
  CHECK(scaled(std::uint16_t{}, 16) == std::pair(0.0F, 4095.0F));
  CHECK(scaled(float{}, 1 / 255.0) == std::pair(0.0F, 1.0F));
  CHECK(scaled(float{}, 1.5) == std::pair(30.0F, 328.5F));
}

TEST_CASE("The automatic range is always one that extraction takes") {
  CHECK(AutoRange(Raster<std::uint16_t>(30, 20, 700)) == std::pair(0.0F, 0.0F));
  CHECK(AutoRange(FloatImage(1, 1, std::nanf(""))) == std::pair(0.0F, 0.0F));
  CHECK(AutoRange(Ramp<float>(-399)).second == Approx(0.5).margin(0.49));
  const auto stars =
      Paint<std::uint16_t>(200, 200, [](int x, int y) { return x % 20 + y % 20 == 0 ? 5100 : 5000; });
  CHECK(AutoRange(stars) == std::pair(5000.0F, 5100.0F));
}
