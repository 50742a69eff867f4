// The structure search, on rendered pairs from two sensors.
#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>

#include "support/features.hpp"
#include "support/random.hpp"

using namespace cudasift;
using namespace support;

namespace {

constexpr int kWidth = 280;
constexpr int kHeight = 220;
constexpr int kBudget = 500;

Image Seen(std::uint32_t sensor, std::uint32_t seed = 1) { return Fields(kWidth, kHeight, sensor, seed); }

PointMatches MatchViews(const ImageView& a, const ImageView& b, Effort effort = Effort::kThorough) {
  return ImageMatcher(TestDevice()).Match(a, b, {effort, kBudget});
}

void CheckFound(const PointMatches& found, const Matrix3& truth, int at_least = 500, double pixels = 1.5) {
  CHECK(CountWithin(found, truth, pixels) > std::max(1.0 * at_least, 0.9 * found.Size()));
}

}  // namespace

TEST_CASE("two sensors' images match at any rotation, and at other scales", "[slow]") {
  // An angle in each quarter, since the search turns its views by quarters.
  const auto [angle, zoom] =
      GENERATE(table<double, double>({{0.05, 0.6}, {2.0, 1.0}, {3.3, 1.6}, {5.4, 0.85}}));
  const Matrix3 truth = ViewChange(kWidth, kHeight, angle, zoom, 0.1);
  const Image a = Seen(1);
  const Image b = Warp(Seen(2), truth);
  CheckFound(MatchViews(a.View(), b.View()), truth, 300);
  CHECK(CountWithin(MatchViews(a.View(), b.View(), Effort::kFast), truth, 1.5) < 15);
}

TEST_CASE("a negative matches, and gives a model", "[quick]") {
  const Image a = Texture(96, 80);
  const Image negative = QuarterTurn(Paint(96, 80, [&](int x, int y) { return 255 - a.At(x, y); }));
  const PointMatches found = ImageMatcher(TestDevice()).Match(a.View(), negative.View(), Model::kHomography);
  CHECK(CornerError(found.Matrix().value_or(Matrix3{}), {0, -1, 79, 1, 0, 0, 0, 0, 1}, 96, 80) < 0.3);
}

TEST_CASE("the extreme effort searches a scale of four", "[slow]") {
  const Matrix3 truth = ViewChange(400, 400, 0, 4.2);
  const Image a = Fields(400, 400, 1);
  CheckFound(MatchViews(a.View(), Warp(Fields(400, 400, 2), truth).View(), Effort::kExtreme), truth, 100,
             1.5 * 4.2);
}

TEST_CASE("the structure search keeps to masks, and out of holes", "[slow]") {
  const Image a = Seen(1);
  const Image mask = Paint(kWidth, kHeight, [](int x, int /*y*/) { return x < 180; });
  ImageView masked = a.View();
  masked.mask = mask.pixels.data();
  const Image other = Seen(2);
  const FloatImage holed = Paint<float>(
      kWidth, kHeight, [&](int x, int y) { return y < 60 ? NAN : static_cast<float>(other.At(x, y)); });
  const PointMatches found = MatchViews(masked, holed.View());
  CheckFound(found, ViewChange(kWidth, kHeight, 0, 1), 300);
  for (int i = 0; i < 2 * found.Size(); i += 2) {
    REQUIRE(found.PointsA()[i] < 179.5F);
    REQUIRE(found.PointsB()[i + 1] > 62);
  }
}

TEST_CASE("the structure of other scenes does not match, nor does a black frame's outline", "[slow]") {
  const auto framed = [](const Image& image) {
    return Paint(kWidth, kHeight, [&](int x, int y) {
      const double angle = std::atan2(y - kHeight / 2, x - kWidth / 2);
      const double radius = std::hypot(x - kWidth / 2, y - kHeight / 2);
      return radius < 100 + 6 * std::sin(17 * angle) ? image.At(x, y) : 0;
    });
  };
  CHECK(MatchViews(framed(Texture(kWidth, kHeight, 1)).View(), framed(Texture(kWidth, kHeight, 2)).View())
            .Size() == 0);
}

TEST_CASE("blobs do not match other blobs", "[slow]") {
  const auto scattered = [](std::uint32_t seed) {
    Random random(seed);
    std::vector<Blob> blobs(900);
    for (Blob& blob : blobs)
      blob = {random.Real(0, kWidth), random.Real(0, kHeight), 3, random.Real(-70, 70)};
    return Blobs(kWidth, kHeight, blobs);
  };
  CHECK(MatchViews(scattered(1).View(), scattered(2).View()).Size() == 0);
}

TEST_CASE("a large image is searched as a small one is", "[large]") {
  constexpr int kZoom = 9;
  const Image small = Seen(1);
  const Image large =
      Paint(kZoom * kWidth, kZoom * kHeight, [&](int x, int y) { return small.At(x / kZoom, y / kZoom); });
  const Options coarse = PresetOptions(Preset::kFast);
  const PointMatches found =
      ImageMatcher(TestDevice())
          .Match(large.View(), Seen(2).View(), {Effort::kThorough, kBudget, &coarse, nullptr, true});
  constexpr double kShift = 0.5 / kZoom - 0.5;
  CheckFound(found, {1.0 / kZoom, 0, kShift, 0, 1.0 / kZoom, kShift, 0, 0, 1});
}

TEST_CASE("the structure search keeps its bytes, whatever came before and with any number of threads",
          "[slow]") {
  const Image a = Fields(150, 120, 1);
  const Image b = Mirror(QuarterTurn(Mirror(Fields(150, 120, 2))));
  ImageMatcher matcher(TestDevice());
  const PointMatches first = matcher.Match(a.View(), b.View());
  REQUIRE(first.Size() > 200);
  matcher.Match(Noise(60, 200).View(), Texture(90, 50).View());
  CHECK(SamePoints(first, matcher.Match(a.View(), b.View())));
  if (!TestDevice().IsGpu()) CHECK(SamePoints(first, ImageMatcher(Device::Cpu(3)).Match(a.View(), b.View())));
}

TEST_CASE("a GPU and the CPU find nearly the same structure", "[gpu]") {
  const Matrix3 truth = ViewChange(kWidth, kHeight, 1, 1.2);
  const Image a = Seen(1);
  const Image b = Warp(Seen(2), truth);
  const int on_cpu = CountWithin(
      ImageMatcher(Device::Cpu()).Match(a.View(), b.View(), {Effort::kThorough, kBudget}), truth, 1);
  REQUIRE(on_cpu > 300);
  CHECK(CountWithin(MatchViews(a.View(), b.View()), truth, 1) == Approx(on_cpu).epsilon(0.03));
}
