// Verification, against known homographies and cameras.
#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>

#include "support/features.hpp"
#include "support/random.hpp"

using namespace cudasift;
using namespace support;

namespace {

struct Pairs {
  void Add(Point from, Point to) {
    a.insert(a.end(), {static_cast<float>(from.x), static_cast<float>(from.y)});
    b.insert(b.end(), {static_cast<float>(to.x), static_cast<float>(to.y)});
  }
  [[nodiscard]] Geometry Verify(Model model, const RansacOptions& options = {}) const {
    return Matcher(TestDevice()).Verify(a.data(), b.data(), static_cast<int>(a.size() / 2), model, options);
  }
  std::vector<float> a;
  std::vector<float> b;
};

Point Anywhere(Random& random) { return {random.Real(0, 1000), random.Real(0, 800)}; }
Point Near(Point point, Random& random) {
  return {point.x + random.Real(-0.5, 0.5), point.y + random.Real(-0.5, 0.5)};
}

// Where a camera that has moved and turned sees the point at this depth.
Point SecondCamera(Point pixel, double depth) {
  const double x = (pixel.x - 500) / 900 * depth - 1;
  const double y = (pixel.y - 400) / 900 * depth + 0.2;
  const double z = depth + 0.3;
  const double turned_z = z * std::cos(0.15) - x * std::sin(0.15);
  return {500 + 900 * (x * std::cos(0.15) + z * std::sin(0.15)) / turned_z, 400 + 900 * y / turned_z};
}

double FromEpipolarLine(const Matrix3& f, Point a, Point b) {
  const double p = f[0] * a.x + f[1] * a.y + f[2];
  const double q = f[3] * a.x + f[4] * a.y + f[5];
  return std::abs(p * b.x + q * b.y + f[6] * a.x + f[7] * a.y + f[8]) / std::hypot(p, q);
}

}  // namespace

TEST_CASE("A homography is found among outliers, and refined", "[quick]") {
  const auto [count, period] = GENERATE(table<int, int>({{60, 2}, {1000, 4}, {20000, 2}}));
  const Matrix3 truth = ViewChange(1000, 800, 0.5, 0.8, 0.2);
  Random random(1);
  Pairs pairs;
  for (int i = 0; i < count; ++i) {
    const Point from = Anywhere(random);
    const Point to = Project(truth, from.x, from.y);
    pairs.Add(from, i % period == 0 ? Near(to, random)
                                    : Point{to.x + random.Real(10, 300), to.y + random.Real(-300, 300)});
  }
  pairs.a[2] = std::nanf("");
  const Geometry geometry = pairs.Verify(Model::kHomography);
  REQUIRE(geometry.Matrix());
  CHECK(CornerError(*geometry.Matrix(), truth, 1000, 800) < 3 / std::sqrt(1.0 * count / period));
  CHECK((*geometry.Matrix())[8] == 1);
  CHECK(geometry.InlierCount() == count / period);
  REQUIRE(geometry.Size() == count);
  for (int i = 0; i < count; i += 7) CHECK(geometry.Inliers()[i] == (i % period == 0 ? 1 : 0));
  CHECK(pairs.Verify(Model::kHomography).Matrix() == geometry.Matrix());
}

TEST_CASE("A fundamental matrix is found among outliers, and has rank 2", "[quick]") {
  Random random(2);
  Pairs pairs;
  for (int i = 0; i < 1000; ++i) {
    const Point from = Anywhere(random);
    pairs.Add(from, i % 2 == 0 ? Near(SecondCamera(from, random.Real(4, 12)), random) : Anywhere(random));
  }
  const Geometry geometry = pairs.Verify(Model::kFundamental);
  REQUIRE(geometry.Matrix());
  CHECK(geometry.InlierCount() == Approx(502).margin(6));
  const Matrix3 f = *geometry.Matrix();
  double error = 0;
  for (int i = 0; i < 100; ++i) {
    const Point from = Anywhere(random);
    error += FromEpipolarLine(f, from, SecondCamera(from, random.Real(4, 12))) / 100;
  }
  CHECK(error < 0.06);
  CHECK(std::abs(f[0] * (f[4] * f[8] - f[5] * f[7]) - f[1] * (f[3] * f[8] - f[5] * f[6]) +
                 f[2] * (f[3] * f[7] - f[4] * f[6])) < 1e-14);
}

TEST_CASE("Too few, collinear, repeated or random points give no model") {
  const Model model = GENERATE(Model::kHomography, Model::kFundamental);
  const int kind = GENERATE(range(0, 6));
  CAPTURE(model, kind);
  Random random(3);
  Pairs pairs;
  for (int i = 0; i < (kind == 0 ? 0 : kind == 1 ? 3 : 600); ++i) {
    const Point point = Anywhere(random);
    if (kind == 1) pairs.Add(point, point);
    if (kind == 2) pairs.Add({1.0 * i, 2.0 * i}, {i + 5.0, 2.0 * i - 3});
    if (kind == 3) pairs.Add({100.0 * (i % 3), 70.0 * (i % 2)}, {100.0 * (i % 3) + 4, 70.0 * (i % 2)});
    if (kind == 4) pairs.Add(point, {300, 200});
    if (kind == 5) pairs.Add(point, Anywhere(random));
  }
  const Geometry geometry = pairs.Verify(model);
  CHECK_FALSE(geometry.Matrix());
  CHECK(geometry.InlierCount() == 0);
  CHECK(std::count(geometry.Inliers(), geometry.Inliers() + geometry.Size(), 0) == geometry.Size());
}

TEST_CASE("Two views give their homography with one wait, and strangers give none", "[quick]") {
  const Image first = Texture(400, 300);
  const Matrix3 truth = ViewChange(400, 300, 0.6, 1.3, 0.1);
  const Image second = Warp(first, truth);
  const Image stranger = Texture(400, 300, 9);
  Extractor extractor(Budget(1000, GENERATE(from_range(kPresets))), TestDevice());
  Matcher matcher(TestDevice());
  const std::vector<Features> views = extractor.ExtractAsync({first.View(), second.View(), stranger.View()});
  const Matches matches = matcher.Match(views[0], views[1]);
  const Geometry geometry = matcher.Verify(matches, Model::kHomography);
  REQUIRE(geometry.Matrix());
  CHECK(CornerError(*geometry.Matrix(), truth, 400, 300) < 1);
  CHECK(geometry.InlierCount() > 0.9 * matches.Size());
  const Matches guided = matcher.MatchGuided(views[0], views[1], {Model::kHomography, *geometry.Matrix()});
  CHECK(CountCorrect(views[0], views[1], guided, truth) >= CountCorrect(views[0], views[1], matches, truth));
  CHECK_FALSE(matcher.Verify(matcher.Match(views[0], views[2]), Model::kHomography).Matrix());
}
