// Matching within a gate, against plain brute force.
#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>
#include <limits>

#include "support/features.hpp"
#include "support/matching.hpp"

using namespace cudasift;
using namespace support;

namespace {

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

// At whole pixels, so that the oracle's arithmetic is exact.
std::vector<Keypoint> Scattered(int count, int width, int height, Random& random) {
  std::vector<Keypoint> points(count);
  for (Keypoint& point : points)
    point = {static_cast<float>(random.Int(0, width)), static_cast<float>(random.Int(0, height))};
  return points;
}

MatchOptions RandomOptions(Random& random) {
  return {random.Pick({0.0F, 0.97F}), 1.5F, random.OneIn(2),
          random.Pick({Metric::kEuclidean, Metric::kAngle}), random.OneIn(2)};
}

}  // namespace

TEST_CASE("Guided matching is brute force among the pairs near the model", "[quick]") {
  Random random(3);
  const Set a = RandomSet(300, random, 40);
  const Set b = RandomSet(400, random, 40);
  const std::vector<Keypoint> points = Scattered(400, 60, 60, random);
  const Model model = GENERATE(Model::kHomography, Model::kFundamental);
  const bool planar = model == Model::kHomography;
  const Guide guide{model, planar ? Matrix3{2, 0, 10, 0, 2, 0, 0, 0, 2} : Matrix3{0, 0, 0, 0, 0, -3, 0, 3, 0},
                    2.5};
  const auto allowed = [&](int i, int j) {
    return std::hypot(planar ? points[i].x + 5 - points[j].x : 0, points[i].y - points[j].y) < 2.5;
  };
  const MatchOptions options{0.97F, 0.7F, GENERATE(true, false)};
  const Pairs pairs = PairsOf(
      Matcher(TestDevice()).MatchGuided(Upload(a, points.data()), Upload(b, points.data()), guide, options));
  CHECK(pairs.size() > 30);
  CHECK(pairs == BruteForce(a, b, options, allowed));
}

TEST_CASE("Epipolar lines of every slope find all their points, also far from the others") {
  Random random(8);
  const auto [p, q] =
      GENERATE(table<double, double>({{0, 1}, {1, 0}, {3, 4}, {-12, 5}, {1, 1000}, {-1, -1}}));
  const Set a = RandomSet(200, random, 60);
  const Set b = RandomSet(5000, random, 60);
  std::vector<Keypoint> from = Scattered(200, 900, 500, random);
  std::vector<Keypoint> to = Scattered(5000, 900, 500, random);
  for (int i = 1; i < 200; i += 20) to[i] = from[i] = {from[i].x - 2000, from[i].y + 1500};
  to[2].x = from[2].y = kNaN;
  to[3].y = from[3].x = std::numeric_limits<float>::infinity();
  const Guide guide{Model::kFundamental, {0, 0, p, 0, 0, q, -p, -q, 0}, 1.4567F};
  const auto allowed = [&, p = p, q = q](int i, int j) {
    return std::abs(p * (to[j].x - from[i].x) + q * (to[j].y - from[i].y)) <= 1.4567 * std::hypot(p, q);
  };
  const MatchOptions options{0, 1.5F};
  const Pairs pairs = PairsOf(
      Matcher(TestDevice()).MatchGuided(Upload(a, from.data()), Upload(b, to.data()), guide, options));
  CHECK(pairs.size() > 150);
  CHECK(pairs == BruteForce(a, b, options, allowed));
}

TEST_CASE("Matching in a window is brute force among the pairs that it admits", "[quick]") {
  Matcher matcher(TestDevice());
  std::size_t found = 0;
  for (int seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const int rows = random.Pick({0, 1, 33, 257, 300});
    const int columns = random.Pick({0, 1, 2, 129, 700, 2500});
    const int width = random.Pick({0, 40, 600});
    const int height = random.Pick({0, 40, 300});
    const int levels = random.Pick({2, 80});
    const Set a = RandomSet(rows, random, levels);
    const Set b = RandomSet(columns, random, levels);
    const std::vector<Keypoint> own = Scattered(rows, width, height, random);
    const std::vector<Keypoint> to = Scattered(columns, width, height, random);
    std::vector<Keypoint> from = own;
    std::vector<float> predicted;
    SearchWindow window{random.Pick({0.5F, 5.0F, 25.0F})};
    if (random.OneIn(2)) {
      from = Scattered(rows, width + 50, height, random);
      for (int i = 5; i < rows; i += 10) from[i].x = kNaN;
      for (const Keypoint& point : from) predicted.insert(predicted.end(), {point.x, point.y});
      window.predicted_xy = predicted.data();
    }
    if (random.OneIn(2)) {
      window.min_disparity = static_cast<float>(random.Int(-20, 20));
      window.max_disparity = window.min_disparity + static_cast<float>(random.Int(0, 100));
    }
    const auto allowed = [&](int i, int j) {
      const float disparity = from[i].x - to[j].x;
      const float beyond = disparity - std::clamp(disparity, window.min_disparity, window.max_disparity);
      return std::hypot(beyond, from[i].y - to[j].y) <= window.radius;
    };
    const MatchOptions options = RandomOptions(random);
    const Pairs pairs =
        PairsOf(matcher.MatchNear(Upload(a, own.data()), Upload(b, to.data()), window, options));
    REQUIRE(pairs == BruteForce(a, b, options, allowed));
    found += pairs.size();
  }
  CHECK(found > 300);
}

TEST_CASE("A window without a radius, or with its disparities reversed, is refused") {
  Matcher matcher(TestDevice());
  const auto refuses = [&](const char* words, const SearchWindow& window) {
    return Fails(ErrorCode::kInvalidArgument, words, [&] { matcher.MatchNear({}, {}, window); });
  };
  CHECK(refuses("radius", {}));
  CHECK(refuses("radius", {-1}));
  CHECK(refuses("radius", {kNaN}));
  CHECK(refuses("max_disparity", {2, nullptr, 10, 5}));
}
