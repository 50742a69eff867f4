// Letters and windows are no evidence that two images show one scene. A word agrees with the same word on any
// other page, and a row of windows with any other row, so their features vote for each other. They give
// themselves away by having a repeat in their own image that is about as near as their match, or nearer.
#pragma once

#include "correspondence/steps/growth.hpp"

namespace cudasift::math::steps {

// The seeds, without gaps, for the search for their repeats.
struct SeedList {
  int* count;
  int* slots;
  int* features[2];
  Neighbours* neighbours[2];  // of those features, each in its own image. The second is the repeat
  std::uint16_t* traits;
};

// The count must be 0 before. The list's order is of no account. An item is a slot.
struct ListSeeds : StepOf<TeamKind::kThread, kOneThread> {
  const Correspondence* matches;
  SeedList out;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    if (!matches[item].Exists()) return;
    const int row = FetchAndIncrement(out.count);
    out.slots[row] = item;
    out.features[kInA][row] = matches[item].a;
    out.features[kInB][row] = matches[item].b;
  }
};

// A seed's match distance is compared with the distance to the nearer of its two features' repeats.
enum SeedTrait : std::uint16_t {
  kRepeated = 1,    // the repeat is under kAlike away
  kImitation = 2,   // the match is over kImitationRatio times as far as the repeat
  kNearest = 4,     // the match is nearer than the repeat
  kDistinct = 8,    // the match passes the ratio test against the repeat
  kSupported = 16,  // it has kMinSupport votes
  kByChance = 32,   // repeated, with a match under kClearView, and not supported: over 9 in 10 are wrong
  kOverAWord = 64,  // it has more votes than a word gets
  kOverAWall = 128,
  kUntilted = 256,  // both features are; repeats are sought among those, so a tilted one has no near repeat
};

// An item is a row of the list.
struct FindTraits : StepOf<TeamKind::kThread, 2048> {
  // Distances of unit descriptors. In most photos a feature's nearest other one is 0.3 or more away. With a
  // clear view of a true match, many neighbours match too; larger limits take the seeds of hard pairs for
  // chance.
  static constexpr float kAlike = 0.2F;
  static constexpr float kClearView = 0.25F;
  static constexpr float kImitationRatio = 1.5F;
  static constexpr float kDistinctRatio = 0.8F;

  // Votes, of about 256 voters. A word that two pages share gets up to 40, a wall that is like another up to
  // 90, and a page or a facade that both images show mostly 100 to 300.
  static constexpr float kMinSupport = 20;
  static constexpr float kWordVotes = 45;
  static constexpr float kWallVotes = 100;

  FeatureArrays a;
  FeatureArrays b;
  FeatureArrays untilted[2];  // the first rows of those
  SeedList seeds;
  const Correspondence* matches;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    if (item >= *seeds.count) return;
    const Correspondence& seed = matches[seeds.slots[item]];
    const float distance = DescriptorDistance(a, seed.a, b, seed.b);
    const float repeat = UnitDistance(
        Metric::kEuclidean, Min(seeds.neighbours[kInA][item].second, seeds.neighbours[kInB][item].second));
    const auto trait = [](bool holds, SeedTrait bit) { return holds ? bit : 0; };
    seeds.traits[item] =
        trait(repeat < kAlike, kRepeated) | trait(distance > kImitationRatio * repeat, kImitation) |
        trait(distance < repeat, kNearest) | trait(distance < kDistinctRatio * repeat, kDistinct) |
        trait(seed.score >= kMinSupport, kSupported) |
        trait(repeat < kAlike && distance < kClearView && seed.score < kMinSupport, kByChance) |
        trait(seed.score >= kWordVotes, kOverAWord) | trait(seed.score >= kWallVotes, kOverAWall) |
        trait(seed.a < CountOf(untilted[kInA]) && seed.b < CountOf(untilted[kInB]), kUntilted);
  }
};

// What the seeds say about a pair of images, a bit each.
enum SeedVerdict { kOnlyRepeats = 1, kOneScene = 2, kText = 4 };

// Empties the slots of the seeds that repeats explain. Which those are depends on the pair as a whole, since
// the true matches of a hard pair are often as ambiguous and as weak. There is one item.
struct DropRepeats : StepOf<TeamKind::kBlock, kOneThread> {
  // Repeats give many seeds. A pair with fewer is left as it is.
  static constexpr float kMinRepeats = 50;

  // Between pages of other text over half of the seeds are by chance, and in a true pair under a third. Past
  // this share, only seeds with more votes than a word gets stay.
  static constexpr float kChanceShare = 0.4F;

  // In large type a word gets more votes. But over this share of a text's seeds are repeated, and of a
  // facade's under 0.7. A word then moves with under a tenth of all seeds, and a thin overlap with a quarter.
  static constexpr float kTextShare = 0.75F;
  static constexpr float kMinCoherentShare = 0.18F;

  // Outside the overlap of two pages, words still find their like. Nine in ten of those get under half of
  // the mean votes of the page's seeds. More than this share loses the steep parts of a page.
  static constexpr float kMinPageShare = 0.65F;

  // Between like walls, over this share of the seeds are imitations. So they are where one wall is seen from
  // far apart, but then more seeds are distinct and supported. If kMinAnchors are, the distinct ones stay.
  static constexpr float kImitationShare = 0.3F;
  static constexpr float kMinAnchors = 12;

  SeedList seeds;
  Correspondence* matches;
  SummaryOut verdict;  // SeedVerdicts, as its rows; its `resident` is null if none is wanted

  template <class Team>
  CUDASIFT_HD void operator()(int /*item*/, const Team& team) const {
    const int count = *seeds.count;
    const auto with = [&](unsigned traits) {
      return static_cast<float>(
          CountIf(count, team, [&](int i) { return (seeds.traits[i] & traits) == traits; }));
    };
    const auto all = static_cast<float>(count);
    const float chance = with(kByChance);
    const float imitations = with(kImitation);
    const bool like_walls = imitations >= Max(kMinRepeats, kImitationShare * all) &&
                            imitations > with(kNearest) && 2 * with(kRepeated) > all;
    const bool anchored = like_walls && with(kDistinct | kSupported) >= kMinAnchors;
    const bool has_surface = with(kOverAWall) >= kMinAnchors;
    const float untilted = with(kUntilted);
    const bool is_text = with(kUntilted | kRepeated) > Max(kMinRepeats, kTextShare * untilted);
    const bool only_words =
        is_text && !has_surface && untilted == all && MostThatMoveTogether(team) < kMinCoherentShare * all;
    const float min_votes = is_text ? kMinPageShare * MeanVotesOfPage(team) : 0;
    const auto drops = [&](int i) {
      const unsigned traits = seeds.traits[i];
      const bool by_chance =
          chance > kChanceShare * all ? (traits & kOverAWord) == 0 : (traits & kByChance) != 0;
      const bool imitates = (traits & (kOverAWall | (anchored ? kDistinct : 0))) == 0;
      const bool is_word = only_words || matches[seeds.slots[i]].score < min_votes;
      const bool dropped = is_word || (chance >= kMinRepeats && by_chance) || (like_walls && imitates);
      if (dropped) matches[seeds.slots[i]].a = -1;
      return dropped;
    };
    const int dropped = is_text || chance >= kMinRepeats || like_walls ? CountIf(count, team, drops) : 0;
    if (verdict.resident == nullptr) return;
    Summary summary{};
    summary.rows = has_surface ? kOneScene : dropped >= Max(count, 1) ? kOnlyRepeats : 0;
    if (is_text) summary.rows |= kText;
    if (team.Rank() == 0) Publish(summary, verdict);
  }

 private:
  // Of the seeds with more votes than a word gets, or 0 if they are too few to be a page.
  template <class Team>
  [[nodiscard]] CUDASIFT_HD float MeanVotesOfPage(const Team& team) const {
    int members = 0;
    int votes = 0;  // whole ones, since the list's order varies
    for (int i = team.Rank(); i < *seeds.count; i += Team::kSize) {
      if ((seeds.traits[i] & kOverAWord) == 0) continue;
      ++members;
      votes += static_cast<int>(matches[seeds.slots[i]].score);
    }
    const auto all_members = static_cast<float>(team.Sum(members));
    const auto all_votes = static_cast<float>(team.Sum(votes));
    return all_members >= kMinAnchors ? all_votes / all_members : 0;
  }

  // The most seeds, anywhere in the image, that follow one seed's map. A sample of the slots is tried.
  template <class Team>
  [[nodiscard]] CUDASIFT_HD float MostThatMoveTogether(const Team& team) const {
    constexpr int kTried = 128;
    constexpr float kTolerance = 0.1F;  // of the distance, for perspective and a page's curl
    constexpr float kNoise = 2;         // in pixels
    const int count = *seeds.count;
    float most = 0;
    for (int i = team.Rank(); i < count; i += Team::kSize) {
      if (seeds.slots[i] % DivideUp(count, kTried) != 0) continue;
      const Correspondence leader = matches[seeds.slots[i]];
      most = Max(most, static_cast<float>(CountIf(count, Solo(), [&](int j) {
                   const Vec2(&at)[2] = matches[seeds.slots[j]].at;
                   const Vec2 to = at[kInB] - leader.at[kInB];
                   return Length(to - leader.map * (at[kInA] - leader.at[kInA])) <
                          kTolerance * Length(to) + kNoise;
                 })));
    }
    return -team.Min(-most);
  }
};

}  // namespace cudasift::math::steps
