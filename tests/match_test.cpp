// The matcher, against plain brute force.
#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>

#include "support/features.hpp"
#include "support/random.hpp"

using namespace cudasift;
using namespace support;

namespace {

using Descriptor = std::array<std::uint8_t, kDescriptorSize>;
using Set = std::vector<Descriptor>;
using Pairs = std::vector<std::pair<int, int>>;
using Allowed = std::function<bool(int, int)>;

Set RandomSet(int count, Random& random, int levels = 256) {
  Set set(count);
  for (Descriptor& descriptor : set) {
    for (std::uint8_t& value : descriptor) value = random.Byte() % levels;
  }
  return set;
}

Descriptor Nudged(Descriptor descriptor, int places) {
  for (int i = 0; i < places; ++i) descriptor[i] ^= 1U;
  return descriptor;
}

Features Upload(const Set& set, const Keypoint* points = nullptr) {
  return {TestDevice(), static_cast<int>(set.size()), points, set.empty() ? nullptr : set[0].data()};
}

int Squared(const Descriptor& a, const Descriptor& b) {
  int sum = 0;
  for (int i = 0; i < kDescriptorSize; ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

Pairs BruteForce(const Set& a, const Set& b, const MatchOptions& options, const Allowed& allowed = nullptr) {
  Pairs pairs;
  for (int i = 0; i < static_cast<int>(a.size()); ++i) {
    Pairs near;
    for (int j = 0; j < static_cast<int>(b.size()); ++j) {
      if (!allowed || allowed(i, j)) near.emplace_back(Squared(a[i], b[j]), j);
    }
    if (near.empty()) continue;
    std::sort(near.begin(), near.end());
    const auto [best, j] = near[0];
    bool kept = options.ratio == 0 || near.size() == 1 || best < std::pow(options.ratio, 2) * near[1].first;
    if (options.max_distance > 0) kept = kept && best <= std::pow(512.0 * options.max_distance, 2);
    for (int k = 0; kept && options.mutual && k < static_cast<int>(a.size()); ++k) {
      kept = (allowed && !allowed(k, j)) || std::pair(Squared(a[k], b[j]), k) >= std::pair(best, i);
    }
    if (kept) pairs.emplace_back(i, j);
  }
  return pairs;
}

Pairs PairsOf(const Matches& matches) {
  Pairs pairs(matches.Size());
  for (int i = 0; i < matches.Size(); ++i) pairs[i] = {matches.Pairs()[i].a, matches.Pairs()[i].b};
  return pairs;
}

// Reads the test device's own memory, as if it held descriptors.
std::vector<std::uint8_t> BytesAt(const void* memory, int size) {
  const Features copy(TestDevice(), size / kDescriptorSize, nullptr,
                      static_cast<const std::uint8_t*>(memory));
  return {copy.Descriptors(), copy.Descriptors() + size};
}

}  // namespace

TEST_CASE("Sets of every awkward size match as by brute force, with the true match last", "[quick]") {
  Matcher matcher(TestDevice());
  Random random(1);
  for (const int rows : {0, 1, 2, 31, 32, 33, 127, 129}) {
    for (const int columns : {0, 1, 2, 31, 32, 33, 127, 129}) {
      CAPTURE(rows, columns);
      const Set a = RandomSet(rows, random);
      Set b = RandomSet(columns, random);
      if (rows > 0 && columns > 0) b.back() = Nudged(a.back(), 9);
      for (const MatchOptions& options :
           {MatchOptions{}, MatchOptions{0, 0, false}, MatchOptions{0, 0, true}}) {
        const Matches matches = matcher.Match(Upload(a), Upload(b), options);
        REQUIRE(PairsOf(matches) == BruteForce(a, b, options));
        if (rows > 0 && columns > 0) CHECK(matches.Distances()[matches.Size() - 1] == 3.0F / 512);
      }
    }
  }
}

TEST_CASE("Nothing is written behind the last match") {
  constexpr int kGuarded = 256;
  Matcher matcher(TestDevice());
  Random random(7);
  const auto arrays = [](const Matches& matches) {
    using Arrays = std::array<const void*, 2>;
    return TestDevice().IsGpu() ? Arrays{matches.DevicePairs(), matches.DeviceDistances()}
                                : Arrays{matches.Pairs(), matches.Distances()};
  };
  // A matcher uses a result's memory again, so the matches of a set with itself are left there as guards.
  const Features many = Upload(RandomSet(kGuarded, random));
  const int rows = GENERATE(1, 2, 31, 32, 33, 127, 129);
  const int columns = GENERATE(1, 2, 31, 32, 33, 127, 129);
  const int array = GENERATE(0, 1);
  const int row_bytes = array == 0 ? sizeof(Match) : sizeof(float);
  Matches matches = matcher.Match(many, many);
  REQUIRE(matches.Size() == kGuarded);
  const void* memory = arrays(matches)[array];
  const std::vector<std::uint8_t> before = BytesAt(memory, kGuarded * row_bytes);

  matches = {};
  matches = matcher.Match(Upload(RandomSet(rows, random)), Upload(RandomSet(columns, random)), {0, 0, false});
  REQUIRE(matches.Size() == rows);
  REQUIRE(arrays(matches)[array] == memory);
  const std::vector<std::uint8_t> after = BytesAt(memory, kGuarded * row_bytes);
  CHECK(std::equal(before.begin() + rows * row_bytes, before.end(), after.begin() + rows * row_bytes));
}

TEST_CASE("The runner-up is never lost, and a tie fails the ratio test") {
  Matcher matcher(TestDevice());
  Random random(2);
  const Set a = RandomSet(1, random);
  const auto [best, second] =
      GENERATE(table<int, int>({{0, 1}, {1, 0}, {5, 13}, {127, 128}, {700, 3}, {40, 2999}, {2999, 2998}}));
  Set b = RandomSet(3000, random);
  b[best] = Nudged(a[0], 64);
  for (const auto& [distance, count] : Pairs{{64, 0}, {99, 0}, {101, 1}}) {
    b[second] = Nudged(a[0], distance);
    CHECK(matcher.Match(Upload(a), Upload(b)).Size() == count);
  }
  b[second] = b[best];
  CHECK(PairsOf(matcher.Match(Upload(a), Upload(b), {0})) == Pairs{{0, std::min(best, second)}});
  CHECK(PairsOf(matcher.Match(Upload(b), Upload(a), {0})) == Pairs{{std::min(best, second), 0}});
}

TEST_CASE("Random sets full of ties match as by brute force") {
  Matcher matcher(TestDevice());
  for (int seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const int levels = random.Pick({2, 3, 256});
    const Set a = RandomSet(random.Int(1, 500), random, levels);
    const Set b = RandomSet(random.Int(1, 2500), random, levels);
    const MatchOptions options{random.Pick({0.0F, 0.97F, 1.0F}), random.Pick({0.0F, 0.0135F, 1.9F}),
                               random.OneIn(2)};
    CHECK(PairsOf(matcher.Match(Upload(a), Upload(b), options)) == BruteForce(a, b, options));
  }
}

TEST_CASE("The largest distance does not overflow") {
  Set a(1);
  Set b(2);
  a[0].fill(255);
  b[1][0] = 1;
  Matcher matcher(TestDevice());
  const Matches matches = matcher.Match(Upload(a), Upload(b), {1});
  REQUIRE(PairsOf(matches) == Pairs{{0, 1}});
  CHECK(matches.Distances()[0] == Approx(std::sqrt(Squared(a[0], b[1])) / 512));
  CHECK(PairsOf(matcher.Match(Upload(b), Upload(a))) == Pairs{{1, 0}});
}

TEST_CASE("Guided matching is brute force among the pairs near the model", "[quick]") {
  Random random(3);
  const Set a = RandomSet(300, random, 40);
  const Set b = RandomSet(400, random, 40);
  std::vector<Keypoint> points(400);
  for (Keypoint& point : points)
    point = {static_cast<float>(random.Int(0, 60)), static_cast<float>(random.Int(0, 60))};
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

TEST_CASE("Many pairs in one call match as they do alone") {
  Random random(4);
  std::vector<std::pair<Features, Features>> pairs;
  for (const int count : {200, 0, 700, 50})
    pairs.emplace_back(Upload(RandomSet(count, random)), Upload(RandomSet(300, random)));
  Matcher matcher(TestDevice());
  const std::vector<Matches> all = matcher.Match(pairs, {0});
  REQUIRE(all.size() == pairs.size());
  for (std::size_t i = 0; i < all.size(); ++i)
    CHECK(PairsOf(all[i]) == PairsOf(matcher.Match(pairs[i].first, pairs[i].second, {0})));
}

TEST_CASE("What cannot be matched is refused") {
  Random random(5);
  const Features some = Upload(RandomSet(3, random));
  Matcher matcher(TestDevice());
  CHECK(matcher.Match(some, Features()).Size() == 0);
  CHECK(Fails(ErrorCode::kInvalidArgument, "descriptors",
              [&] { matcher.Match(some, Features(TestDevice(), 3, nullptr, nullptr)); }));
  CHECK(Fails(ErrorCode::kInvalidArgument, "ratio", [&] { matcher.Match(some, some, {1.5F}); }));
}

TEST_CASE("70000 x 70000 descriptors match rightly", "[large]") {
  constexpr int kCount = 70000;
  Random random(6);
  const Set a = RandomSet(kCount, random);
  const Set b(a.rbegin(), a.rend());
  Pairs expected(kCount);
  for (int i = 0; i < kCount; ++i) expected[i] = {i, kCount - 1 - i};
  CHECK((PairsOf(Matcher(TestDevice()).Match(Upload(a), Upload(b))) == expected));
}
