// The similarity index, against its definition.
#include <algorithm>
#include <catch2/catch.hpp>
#include <cmath>
#include <map>
#include <numeric>
#include <stdexcept>

#include "support/features.hpp"
#include "support/matching.hpp"

using namespace cudasift;
using namespace support;

namespace {

using Ranking = std::vector<std::pair<float, int>>;  // negated scores, and indices

float Votes(const Set& voters, const Set& candidates) {
  if (candidates.size() < 2) return 0;
  std::map<int, float> greatest;
  for (const Descriptor& voter : voters) {
    Pairs near;
    for (const Descriptor& candidate : candidates) near.emplace_back(Squared(voter, candidate), near.size());
    std::partial_sort(near.begin(), near.begin() + 2, near.end());
    if (near[0].first * 25 >= near[1].first * 16) continue;
    const float ratio = std::sqrt(static_cast<float>(near[0].first) / static_cast<float>(near[1].first));
    greatest[near[0].second] = std::max(greatest[near[0].second], (820 - std::floor(1024 * ratio)) / 1024);
  }
  return std::accumulate(greatest.begin(), greatest.end(), 0.0F,
                         [](float sum, const auto& vote) { return sum + vote.second; });
}

Ranking Expected(const Set& query, const std::vector<Set>& stored, std::size_t count, int itself = -1) {
  Ranking ranking;
  for (int i = 0; i < static_cast<int>(stored.size()); ++i) {
    const float score = i == itself ? 0 : Votes(query, stored[i]) + Votes(stored[i], query);
    if (score > 0) ranking.emplace_back(-score, i);
  }
  std::sort(ranking.begin(), ranking.end());
  ranking.resize(std::min(ranking.size(), count));
  return ranking;
}

Ranking RankingOf(const SimilarList& list) {
  Ranking ranking;
  for (const Similar& similar : list) ranking.emplace_back(-similar.score, similar.index);
  return ranking;
}

SimilarityIndex IndexOf(const std::vector<Set>& sets) {
  SimilarityIndex index(TestDevice());
  for (const Set& set : sets) index.Add(Upload(set));
  return index;
}

}  // namespace

TEST_CASE("Signatures of every awkward size score as defined", "[quick][matching]") {
  Random random(1);
  const Set scene = RandomSet(400, random, 80);
  std::vector<Set> sets;
  for (const int count : {512, 0, 1, 2, 127, 129, 385, 511})
    sets.push_back(NoisyCopies(scene, count, random));
  sets.push_back(sets[4]);  // a tie
  const std::vector<SimilarList> lists = IndexOf(sets).MostSimilar(5);
  REQUIRE(lists.size() == sets.size());
  CHECK(lists[0].size() == 5);
  for (int i = 0; i < static_cast<int>(sets.size()); ++i)
    CHECK(RankingOf(lists[i]) == Expected(sets[i], sets, 5, i));
}

TEST_CASE("Stored images, new ones and queries find the same, across the blocks") {
  constexpr int kImages = 300;
  constexpr int kFirstNew = 250;
  Random random(2);
  const Set scene = RandomSet(100, random, 80);
  std::vector<Set> sets(kImages);
  for (Set& set : sets) set = NoisyCopies(scene, random.Int(0, 8), random);
  SimilarityIndex index = IndexOf(sets);
  REQUIRE(index.Size() == kImages);
  std::vector<Features> images(kImages);
  for (int i = 0; i < kImages; ++i) images[i] = Upload(sets[i]);

  std::vector<double> shares;
  const auto lists = index.MostSimilar(4, 0, [&](double share) { shares.push_back(share); });
  CHECK(std::is_sorted(shares.begin(), shares.end()));
  CHECK(shares.back() == 1);
  const auto of_new = index.MostSimilar(4, kFirstNew);
  const auto queried = index.Query(images, 4);
  REQUIRE(of_new.size() == kImages - kFirstNew);
  for (int i = 0; i < kImages; i += 7) {
    CAPTURE(i);
    CHECK(RankingOf(lists[i]) == Expected(sets[i], sets, 4, i));
    CHECK(RankingOf(queried[i]) == Expected(sets[i], sets, 4));
  }
  for (int i = kFirstNew; i < kImages; ++i) CHECK(RankingOf(of_new[i - kFirstNew]) == RankingOf(lists[i]));
}

TEST_CASE("A signature is the earliest and largest features, and stands for them") {
  Random random(3);
  const Set set = RandomSet(2000, random, 80);
  std::vector<Keypoint> points(set.size());
  for (int i = 0; i < 2000; ++i) points[i] = {static_cast<float>(i), 0, i >= 1900 ? 9.0F : 1.0F};
  points[0].scale = std::nanf("");
  const Features features = Upload(set, points.data());
  const Features signature = Signature(features);
  REQUIRE(signature.Size() == kSignatureSize);
  for (int i = 0; i < kSignatureSize; ++i) {
    const int row = i < 412 ? i + 1 : 1900 + i - 412;
    REQUIRE(signature.Keypoints()[i].x == points[row].x);
    REQUIRE(std::equal(set[row].begin(), set[row].end(), signature.Descriptors() + i * kDescriptorSize));
  }
  CHECK(SameBytes(Signature(signature), signature));
  CHECK(Signature({}).Size() == 0);

  SimilarityIndex index(TestDevice());
  index.Add(features);
  index.Add(signature);
  constexpr float kWholeScore = 2 * kSignatureSize * 820.0F / 1024;
  CHECK(RankingOf(index.Query(features, 9)) == Ranking{{-kWholeScore, 0}, {-kWholeScore, 1}});
}

TEST_CASE("An index refuses what it cannot do, and works after a cancelled call") {
  Random random(4);
  SimilarityIndex index(TestDevice());
  CHECK(index.MostSimilar(3).empty());
  CHECK(index.Query(Features(), 3).empty());
  CHECK(Fails(ErrorCode::kInvalidArgument, "descriptors",
              [&] { index.Add(Features(TestDevice(), 3, nullptr, nullptr)); }));
  const Features some = Upload(RandomSet(9, random));
  CHECK(index.Add(some) == 0);
  CHECK(index.Add(some) == 1);
  CHECK(Fails(ErrorCode::kInvalidArgument, "count", [&] { index.MostSimilar(0); }));
  CHECK(Fails(ErrorCode::kLimitExceeded, "count", [&] { index.Query(some, kMaxSimilar + 1); }));
  CHECK(Fails(ErrorCode::kInvalidArgument, "first", [&] { index.MostSimilar(1, 3); }));
  CHECK_THROWS_AS(index.MostSimilar(1, 0, [](double) { throw std::range_error("stop"); }), std::range_error);
  CHECK(index.MostSimilar(1)[0].at(0).index == 1);
}
