// The k nearest neighbours, against a sort.
#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>

#include "support/features.hpp"
#include "support/matching.hpp"

using namespace cudasift;
using namespace support;

TEST_CASE("The k nearest are those of a stable sort, at every awkward size", "[quick][matching]") {
  Matcher matcher(TestDevice());
  Random random(1);
  for (const int columns : {0, 1, 2, 5, 127, 128, 129, 2100}) {
    for (const int k : {1, 2, 4, kMaxNeighbours}) {
      const int rows = random.Pick({0, 1, 33, 257});
      const int levels = random.Pick({1, 2, 256});
      CAPTURE(rows, columns, k, levels);
      const Set a = RandomSet(rows, random, levels);
      const Set b = RandomSet(columns, random, levels);
      Pairs pairs;
      std::vector<float> distances;
      for (int i = 0; i < rows; ++i) {
        Pairs near;
        for (int j = 0; j < columns; ++j) near.emplace_back(Squared(a[i], b[j]), j);
        std::sort(near.begin(), near.end());
        near.resize(std::min(k, columns));
        for (const auto& [squared, j] : near) {
          pairs.emplace_back(i, j);
          distances.push_back(std::sqrt(static_cast<float>(squared)) / 512);
        }
      }
      const Matches matches = matcher.MatchKnn(Upload(a), Upload(b), k);
      REQUIRE(PairsOf(matches) == pairs);
      CHECK(std::equal(distances.begin(), distances.end(), matches.Distances()));
    }
  }
}

TEST_CASE("The k nearest reach to the largest distance", "[matching]") {
  Set set(3);
  set[0].fill(255);
  set[2].fill(255);
  const Matches matches = Matcher(TestDevice()).MatchKnn(Upload(set), Upload(set), 3);
  CHECK(PairsOf(matches) == Pairs{{0, 0}, {0, 2}, {0, 1}, {1, 1}, {1, 0}, {1, 2}, {2, 0}, {2, 2}, {2, 1}});
}

TEST_CASE("A k out of range is refused") {
  Matcher matcher(TestDevice());
  CHECK(Fails(ErrorCode::kInvalidArgument, "k", [&] { matcher.MatchKnn({}, {}, 0); }));
  CHECK(Fails(ErrorCode::kLimitExceeded, "k", [&] { matcher.MatchKnn({}, {}, kMaxNeighbours + 1); }));
}
