// Which features are returned, and in what order.
#include <algorithm>
#include <catch2/catch.hpp>
#include <set>

#include "support/features.hpp"

using namespace cudasift;
using namespace support;

TEST_CASE("A budget gives exactly the first of all features", "[quick]") {
  const Preset preset = GENERATE(Preset::kFast, Preset::kStandard, Preset::kClassic);
  const int pattern = GENERATE(0, 1, 2);
  CAPTURE(preset, pattern);
  const Image image = pattern == 0   ? Noise(320, 240)
                      : pattern == 1 ? DotGrid(320, 240, 12, 3)
                                     : Checkerboard(320, 240, 7);
  const Features all = Extract(image.View(), Budget(100000, preset));
  REQUIRE(all.Size() > 3);
  for (const int budget : {1, 3, 2048}) {
    const Features best = Extract(image.View(), Budget(budget, preset));
    CHECK(best.Size() == std::min(budget, all.Size()));
    CHECK(IsPrefix(best, all));
  }
  CHECK(std::is_sorted(all.Keypoints(), all.Keypoints() + all.Size(),
                       [](const Keypoint& a, const Keypoint& b) { return a.rank > b.rank; }));
}

TEST_CASE("Thousands of equal ranks lose none of the best", "[quick]") {
  const Image image = Checkerboard(280, 280, 4);
  Options options = Budget(100000, Preset::kClassic);
  options.input_blur = 0;
  options.max_octaves = options.max_orientations = 1;
  const Features all = Extract(image.View(), options);
  REQUIRE(all.Size() > 2500);
  options.max_features = 5;
  const Features best = Extract(image.View(), options);
  CHECK(best.Size() == 5);
  CHECK(IsPrefix(best, all));
}

TEST_CASE("More extrema, or more equal ranks, than any buffer holds lose none of the best") {
  const int square = GENERATE(3, 4, 8);
  const bool spread = GENERATE(false, true);
  CAPTURE(square, spread);
  const Image image = Checkerboard(560, 400, square);
  Options options = Budget(1000000, square == 8 ? Preset::kFast : Preset::kClassic);
  options.input_blur = 0;
  options.threshold = 0.3F;
  options.max_orientations = 1;
  const Features all = Extract(image.View(), options);
  REQUIRE(all.Size() > 2500);
  options.spread = spread;
  for (const int budget : {1, 100, 2048}) {
    options.max_features = budget;
    const Features best = Extract(image.View(), options);
    CHECK(best.Size() == budget);
    CHECK(SameBytes(best, Extract(image.View(), options)));
    CHECK((spread ? ShareFound(best, all, 0, 0.9999) == 1 : IsPrefix(best, all)));
  }
}

TEST_CASE("Without weights the order is that of the response") {
  const std::vector<Keypoint> points =
      KeypointsOf(Extract(Texture(320, 240).View(), Budget(5000, Preset::kStandard)));
  REQUIRE(points.size() > 100);
  CHECK(std::is_sorted(points.begin(), points.end(), [](const Keypoint& a, const Keypoint& b) {
    return std::abs(a.response) > std::abs(b.response);
  }));
  CHECK(std::abs(points.back().response) >= 3.4F);
  std::set<std::pair<float, float>> places;
  for (const Keypoint& point : points) places.emplace(point.x, point.y);
  CHECK(places.size() < 0.95 * points.size());  // some have several angles
}

TEST_CASE("A mask applies before the budget", "[quick]") {
  const Image image = Texture(320, 240);
  const Image mask = Paint(333, 240, [](int x, int /*y*/) { return x < 160 ? 0 : 1; });
  ImageView view = image.View();
  view.mask = mask.pixels.data();
  view.mask_stride = mask.width;
  const std::vector<Keypoint> masked = KeypointsOf(Extract(view, Budget(100)));
  REQUIRE(masked.size() == 100);
  std::size_t next = 0;
  for (const Keypoint& point : KeypointsOf(Extract(image.View()))) {
    if (point.x < 159.5F || next == masked.size()) continue;
    CHECK(point.x == masked[next++].x);
  }
  CHECK(next == masked.size());
}

TEST_CASE("Spread reaches the faint half of an image", "[quick]") {
  const Image texture = Texture(400, 200);
  const Image image =
      Paint(400, 200, [&](int x, int y) { return x < 200 ? texture.At(x, y) : 112 + texture.At(x, y) / 8; });
  Options options = Budget(128);
  const auto faint = [&] {
    const std::vector<Keypoint> points = KeypointsOf(Extract(image.View(), options));
    REQUIRE(points.size() == 128);
    return std::count_if(points.begin(), points.end(), [](const Keypoint& point) { return point.x > 210; });
  };
  CHECK(faint() == 0);
  options.spread = true;
  CHECK(faint() > 45);
}

TEST_CASE("Distinctive features give more correct matches on a facade", "[quick]") {
  const Image first = Facade(1280, 720);
  const Matrix3 truth = ViewChange(1280, 720, 0.1, 1.1, 0.03);
  const Image second = Warp(first, truth);
  Options options = Budget(1536);
  const auto correct = [&] {
    const Features a = Extract(first.View(), options);
    const Features b = Extract(second.View(), options);
    REQUIRE(a.Size() == 1536);
    REQUIRE(AreSound(a, 1280, 720));
    return CountCorrect(a, b, Matcher(TestDevice()).Match(a, b), truth);
  };
  const int plain = correct();
  options.distinctive = true;
  CHECK(correct() > 1.2 * plain + 20);
}

TEST_CASE("A point near the edge ranks lower, in proportion") {
  const FloatImage image = Blobs(200, 100, {{12, 50, 2, 100}, {100, 50, 2, 100}});
  Options options = Budget(2);
  const std::vector<Keypoint> points = KeypointsOf(Extract(image.View(), options));
  REQUIRE(points.size() == 2);
  CHECK(points[1].rank / points[0].rank == Approx(12 / (10 * points[1].scale)).epsilon(0.01));
  options.border_reach = 0;
  CHECK(Extract(image.View(), options).Keypoints()[1].rank == Approx(points[0].rank).epsilon(0.01));
}

TEST_CASE("Limits on scale apply before the budget") {
  Options options = Budget(30);
  options.min_scale = 3;
  options.max_scale = 6;
  const std::vector<Keypoint> points = KeypointsOf(Extract(Texture(400, 300).View(), options));
  REQUIRE(points.size() == 30);
  for (const Keypoint& point : points) CHECK((point.scale >= 3 && point.scale <= 6));
}

TEST_CASE("Upright features have the angle 0") {
  Options options = Budget(100, GENERATE(Preset::kFast, Preset::kStandard));
  options.upright = true;
  const std::vector<Keypoint> points = KeypointsOf(Extract(Texture(320, 240).View(), options));
  REQUIRE(points.size() == 100);
  for (const Keypoint& point : points) CHECK(point.angle == 0);
}

TEST_CASE("Detection alone gives the same keypoints") {
  const Image image = Texture(200, 150);
  Options options = Budget(100, GENERATE(from_range(kPresets)));
  options.distinctive = GENERATE(false, true);
  const Features described = Extract(image.View(), options);
  options.descriptors = Descriptors::kNone;
  const Features detected = Extract(image.View(), options);
  CHECK(detected.Descriptors() == nullptr);
  CHECK(detected.Size() > 20);
  CHECK(SameBytes(detected, described));
}
