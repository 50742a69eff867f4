// The matcher, against plain brute force.
#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>
#include <numeric>

#include "support/features.hpp"
#include "support/matching.hpp"

using namespace cudasift;
using namespace support;

namespace {

Descriptor Nudged(Descriptor descriptor, int places) {
  for (int i = 0; i < places; ++i) descriptor[i] ^= 1U;
  return descriptor;
}

constexpr MatchOptions kColmap{0.8F, 0.7F, true, Metric::kAngle, true};

// Reads the test device's own memory, as if it held descriptors.
std::vector<std::uint8_t> BytesAt(const void* memory, int size) {
  const Features copy(TestDevice(), size / kDescriptorSize, nullptr,
                      static_cast<const std::uint8_t*>(memory));
  return {copy.Descriptors(), copy.Descriptors() + size};
}

}  // namespace

TEST_CASE("Sets of every awkward size match as by brute force, with the true match last",
          "[quick][matching]") {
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
  const Features a = Upload(RandomSet(rows, random));
  const Features b = Upload(RandomSet(columns, random));
  const int call = GENERATE(0, 1, 2);
  if (call == 0) matches = matcher.Match(a, b, {0, 0, false});
  if (call == 1) matches = matcher.MatchNear(a, b, {1}, {0, 9, false});
  if (call == 2) matches = matcher.MatchKnn(a, b, 1);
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

TEST_CASE("A runner-up beside the best counts, whatever came before them") {
  Matcher matcher(TestDevice());
  Random random(11);
  const Set a = RandomSet(1, random);
  Set b = RandomSet(4096, random);  // so that a GPU's block takes the first two tiles of 128
  b[128] = Nudged(a[0], 64);
  for (const int earlier : {65, 99, 100, 101, 128}) {
    for (const int beside : {64, 99, 101}) {
      CAPTURE(earlier, beside);
      b[0] = Nudged(a[0], earlier);
      b[129] = Nudged(a[0], beside);
      CHECK(PairsOf(matcher.Match(Upload(a), Upload(b))) == BruteForce(a, b, {}));
    }
  }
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
                               random.OneIn(2), random.Pick({Metric::kEuclidean, Metric::kAngle}),
                               random.OneIn(3)};
    const Pairs expected = BruteForce(a, b, options);
    const std::pair pair(Upload(a), Upload(b));
    CHECK(PairsOf(matcher.Match(pair.first, pair.second, options)) == expected);
    CHECK(PairsOf(matcher.Match({pair, pair}, options)[1]) == expected);
  }
}

TEST_CASE("The largest distance does not overflow", "[matching]") {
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

TEST_CASE("The ratio test both ways drops a match whose target has a rival") {
  Random random(8);
  const Set b = RandomSet(300, random);
  const auto [best, second] = GENERATE(table<int, int>({{0, 1}, {1, 0}, {127, 128}, {256, 3}, {40, 699}}));
  Set a = RandomSet(700, random);
  a[best] = Nudged(b[7], 64);
  Matcher matcher(TestDevice());
  for (const auto& [distance, count] : Pairs{{99, 0}, {101, 1}}) {
    a[second] = Nudged(b[7], distance);
    CHECK(PairsOf(matcher.Match(Upload(a), Upload(b))) == Pairs{{best, 7}});
    CHECK(matcher.Match(Upload(a), Upload(b), {0.8F, 0, false, Metric::kEuclidean, true}).Size() == count);
  }
}

TEST_CASE("COLMAP's rule goes by the angle, both ways", "[quick][matching]") {
  Random random(9);
  const Set scene = RandomSet(300, random, 70);
  const Set a = NoisyCopies(scene, 400, random);
  const Set b = NoisyCopies(scene, 500, random);
  const Matches matches = Matcher(TestDevice()).Match(Upload(a), Upload(b), kColmap);
  const Pairs pairs = PairsOf(matches);
  REQUIRE(pairs.size() > 20);
  CHECK(pairs == BruteForce(a, b, kColmap));
  CHECK(pairs != BruteForce(a, b, {0.8F, 0.7F, true, Metric::kAngle, false}));
  CHECK(pairs != BruteForce(a, b, {0.8F, 0.7F, true, Metric::kEuclidean, true}));
  const Descriptor& first = a[pairs[0].first];
  const int dot = std::inner_product(first.begin(), first.end(), b[pairs[0].second].begin(), 0);
  CHECK(matches.Distances()[0] == Approx(std::acos(std::min(dot / 0x1p18, 1.0))));
  CHECK(Matcher(TestDevice()).Match(Upload(Set(1)), Upload(a), {0, 0, false, Metric::kAngle}).Size() == 0);
}

TEST_CASE("Many pairs in one call match as by brute force", "[quick][matching]") {
  Random random(4);
  const Set scene = RandomSet(200, random, 70);
  std::vector<Set> sets;
  std::vector<Features> features;
  for (const int count : {0, 1, 2, 31, 129, 257, 600}) {
    sets.push_back(NoisyCopies(scene, count, random));
    features.push_back(count == 31 ? Upload(sets.back()).To(Device::Cpu()) : Upload(sets.back()));
  }
  const std::size_t kinds = sets.size() * sets.size();
  std::vector<std::pair<Features, Features>> pairs(300);
  for (std::size_t i = 0; i < pairs.size(); ++i)
    pairs[i] = {features[i % sets.size()], features[i % kinds / sets.size()]};
  const MatchOptions options =
      GENERATE(MatchOptions{}, kColmap, MatchOptions{0}, MatchOptions{0.9F, 0, false});
  const std::vector<Matches> all = Matcher(TestDevice()).Match(pairs, options);
  REQUIRE(all.size() == pairs.size());
  for (std::size_t i = 0; i < all.size(); ++i) {
    CAPTURE(i);
    REQUIRE(PairsOf(all[i]) == (i < kinds ? BruteForce(sets[i % sets.size()], sets[i / sets.size()], options)
                                          : PairsOf(all[i - kinds])));
  }
}

// One matcher makes all calls, since they share its scratch memory.
TEST_CASE("Sets of many tiles match as on the CPU, in every way", "[gpu]") {
  Matcher gpu(TestDevice());
  Matcher cpu(Device::Cpu());
  Random random(12);
  const Set scene = GENERATE(true, false) ? RandomSet(9000, random, 70) : RandomSet(50, random, 70);
  std::vector<Keypoint> points(9000);
  for (Keypoint& point : points) point = {random.Real(0, 900), random.Real(0, 500)};
  const Features a = Upload(NoisyCopies(scene, 9000, random), points.data());
  const Features b = Upload(NoisyCopies(scene, 7001, random), points.data() + 1000);
  const auto agree = [&](const std::function<Matches(Matcher&)>& call) {
    const Matches theirs = call(cpu);
    const Matches ours = call(gpu);
    return ours.Size() > 0 && PairsOf(ours) == PairsOf(theirs) &&
           std::equal(ours.Distances(), ours.Distances() + ours.Size(), theirs.Distances());
  };
  for (const MatchOptions& options :
       {MatchOptions{}, kColmap, MatchOptions{0}, MatchOptions{0.95F, 0, true, Metric::kEuclidean, true}}) {
    CHECK(agree([&](Matcher& matcher) { return matcher.Match(a, b, options); }));
    CHECK(agree([&](Matcher& matcher) { return matcher.MatchNear(a, b, {30}, options); }));
    CHECK(agree([&](Matcher& matcher) { return matcher.Match({{b, a}, {a, b}}, options)[1]; }));
    CHECK(agree([&](Matcher& matcher) {
      return matcher.MatchGuided(a, b, {Model::kFundamental, {0, 1, -200, -1, 0, 300, 200, -300, 0}},
                                 options);
    }));
  }
  CHECK(agree([&](Matcher& matcher) { return matcher.MatchKnn(a, b, 5); }));
}

// What a call leaves in the scratch memory must never count for a later one.
TEST_CASE("A matcher is still right after 2^19 pairs", "[gpu][large]") {
  Random random(10);
  const Set a = RandomSet(300, random, 70);
  const std::vector<Set> others = {NoisyCopies(a, 300, random), NoisyCopies(a, 40, random), a};
  const Features first = Upload(a);
  std::vector<std::pair<Features, Features>> pairs;
  std::vector<int> counts;
  for (const Set& b : others) {
    pairs.emplace_back(first, Upload(b));
    counts.push_back(static_cast<int>(BruteForce(a, b, {}).size()));
  }
  while (pairs.size() < 1024) pairs.push_back(pairs[pairs.size() % others.size()]);
  Matcher matcher(TestDevice());
  int wrong = 0;
  for (int call = 0; call <= 512; ++call) {
    const std::vector<Matches> all = matcher.Match(pairs);
    for (std::size_t i = 0; i < all.size(); ++i) wrong += all[i].Size() != counts[i % others.size()] ? 1 : 0;
  }
  CHECK(wrong == 0);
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
