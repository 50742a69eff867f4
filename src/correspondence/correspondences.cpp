#include "correspondence/correspondences.hpp"

#include <algorithm>
#include <utility>

namespace cudasift::detail {
namespace {

using steps::kInA;
using steps::kInB;
using Evidence = steps::RequireEvidence::Kind;

// Without the pixels, votes and descriptors are all the evidence, so the limits are strict. Looser ones find
// more matches in hard pairs, and matches in more unrelated ones.
constexpr float kStrictVotes = 5;         // for a seed
constexpr float kStrictDistance = 0.45F;  // between the descriptors of a grown match
constexpr float kMinSpareVotes = 30;      // of all seeds, past those of chance

// Alignment drops most wrong matches, so before it the same limits can be lenient.
constexpr float kLenientVotes = 4;
constexpr float kLenientDistance = 0.65F;

// Lower correlations survive more change of light, and let more edges match by chance. A guess has no
// descriptor to speak for it, and so needs more.
constexpr float kMinCorrelation = 0.8F;
constexpr float kMinGuessCorrelation = 0.85F;

// So many sharp matches show one scene. Tilted views give chance more tries.
constexpr float kMinSharpness = 2;
constexpr float kMinTiltedSharpness = 6;

// Each round spreads the matches further, and takes as long as the first. With tilts there is time for more.
constexpr int kGrowthRounds = 1;
constexpr int kTiltedGrowthRounds = 2;
constexpr int kGuessRounds = 2;
constexpr int kTiltedGuessRounds = 4;

// Most proposals are wrong and their maps rough, so a seed needs many voters and a wide first tolerance.
steps::VoteRule SeedVote(float min_votes) {
  steps::VoteRule rule{};
  rule.voters = 256;
  rule.passes = 4;
  rule.first_tolerance = 0.4F;
  rule.map_tolerance = 0.7F;
  rule.min_votes = min_votes;
  rule.max_weight = 1.5F;
  rule.scores = true;
  return rule;
}

// Grown matches are mostly right, and have their seeds' maps.
steps::VoteRule GrownVote() {
  steps::VoteRule rule{};
  rule.voters = 16;
  rule.passes = 3;
  rule.first_tolerance = 0.2F;
  rule.map_tolerance = 0.7F;
  rule.min_votes = 3;
  return rule;
}

// Aligned matches have exact maps.
steps::VoteRule AlignedVote() {
  steps::VoteRule rule{};
  rule.voters = 24;
  rule.passes = 2;
  rule.first_tolerance = 0.14F;
  rule.map_tolerance = 0.4F;
  rule.min_votes = 3;
  return rule;
}

}  // namespace

int Correspondences::MaxCells(steps::ImageSide side) const {
  return steps::ScannedCells(steps::MaxCells((side == kInA ? a_ : b_).capacity));
}

void Correspondences::Allocate() {
  const std::size_t slots = a_.capacity + std::max(a_.capacity, b_.capacity);
  const auto carve_grid = [&](Carver& carver, steps::Grid& grid, steps::ImageSide side, std::size_t matches) {
    carver.Take(grid.starts, MaxCells(side));
    carver.Take(grid.matches, matches);
  };
  scratch_->Allocate([&](Carver& carver) {
    carver.Take(neighbours_, slots);
    carver.Take(cells_, 2);
    carver.Take(matches_, slots);
    for (const steps::ImageSide side : {kInA, kInB}) {
      steps::SortJob& sort = sorts_.at(side);
      carve_grid(carver, sort.grid, side, slots);
      carver.Take(sort.counters, MaxCells(side));
      carver.Take(sort.arrivals, slots);
      carver.Take(sort.members, slots);
    }
    carve_grid(carver, targets_, kInB, b_.capacity);
    carver.Take(seeds_.count, 1);
    carver.Take(seeds_.slots, a_.capacity);
    carver.Take(seeds_.traits, a_.capacity);
    for (int*& features : seeds_.features) carver.Take(features, a_.capacity);
  });
  for (const steps::ImageSide side : {kInA, kInB}) {
    steps::SortJob& sort = sorts_.at(side);
    sort.matches = matches_;
    sort.side = side;
    sort.grid.cells = cells_ + side;
  }
  targets_.cells = cells_ + kInB;
  runner_.Run(
      steps::FitCells{{}, {a_, b_}, cells_, {sorts_[kInA].counters, sorts_[kInB].counters}, seeds_.count}, 2);
}

void Correspondences::Sort(const steps::SortJobs& sorts) {
  const int items = sorts.count * slots_;
  runner_.Run(steps::CountPerCell{{}, sorts}, items);
  runner_.Run(steps::ScanCells{{}, sorts}, sorts.count);
  runner_.Run(steps::ListMembers{{}, sorts}, items);
  runner_.Run(steps::PlaceInCells{{}, sorts}, items);
}

const steps::Grid& Correspondences::SortInA() {
  Sort({{sorts_[kInA]}, 1});
  return sorts_[kInA].grid;
}

void Correspondences::Vote(const steps::VoteRule& rule) {
  const auto run = [&](auto vote) {
    vote = {{}, sorts_[kInA].grid, sorts_[kInB].grid.cells, rule, matches_};
    runner_.Run(vote, slots_);
  };
  2 * rule.voters <= steps::NarrowVote::kMaxVoters ? run(steps::NarrowVote{}) : run(steps::WideVote{});
}

void Correspondences::KeepUnique() {
  Sort({{sorts_[kInA], sorts_[kInB]}, 2});
  runner_.Run(steps::KeepUnique{{}, {sorts_[kInA].grid, sorts_[kInB].grid}, matches_}, slots_);
}

// Starts anew, with the nearest neighbours that their own neighbours vote for.
void Correspondences::Seed(const math::FeatureArrays& a, const math::FeatureArrays& b, float min_votes) {
  a_ = a;
  b_ = b;
  Allocate();
  slots_ = a.capacity + b.capacity;
  math::Neighbours* of_b = neighbours_ + a.capacity;
  if (a.capacity > 0 && b.capacity > 0) runner_.FindNeighbours({{{a, b, neighbours_}, {b, a, of_b}}});
  runner_.Run(steps::Propose{{}, a, b, neighbours_, of_b, matches_}, slots_);
  // The targets of growth are sorted in the same steps. Until then their list lies in a grid that is free.
  steps::SortJob of_targets = sorts_[kInB];
  runner_.Run(steps::ListTargets{{}, b, of_targets.grid.matches}, slots_);
  of_targets.matches = std::exchange(of_targets.grid, targets_).matches;
  Sort({{sorts_[kInA], of_targets}, 2});
  runner_.Run(steps::ShareVotes{{}, sorts_[kInA].grid, a.keypoints}, slots_);
  Vote(SeedVote(min_votes));
  KeepUnique();
}

// No two seeds share a feature, so the list is no longer than either set.
void Correspondences::DropRepeats(const std::array<math::FeatureArrays, 2>& untilted,
                                  const math::SummaryOut& verdict) {
  seeds_.neighbours[kInA] = neighbours_;
  seeds_.neighbours[kInB] = neighbours_ + a_.capacity;
  runner_.Run(steps::ListSeeds{{}, matches_, seeds_}, slots_);
  const auto in_own_image = [&](steps::ImageSide side) {
    return NeighbourSearch{side == kInA ? a_ : b_, untilted.at(side), seeds_.neighbours[side],
                           seeds_.features[side], seeds_.count};
  };
  if (untilted[kInA].capacity > 0 && untilted[kInB].capacity > 0)
    runner_.FindNeighbours({in_own_image(kInA), in_own_image(kInB)});
  runner_.Run(steps::FindTraits{{}, a_, b_, {untilted[kInA], untilted[kInB]}, seeds_, matches_}, a_.capacity);
  runner_.Run(steps::DropRepeats{{}, seeds_, matches_, verdict}, 1);
}

// Matches every feature again, where the matches predict it.
void Correspondences::Grow(int rounds, float max_distance) {
  for (int round = 0; round < rounds; ++round) {
    const steps::Grid& seeds = SortInA();
    slots_ = a_.capacity;
    runner_.Run(steps::Grow{{}, a_, b_, seeds, targets_, max_distance, matches_}, slots_);
    KeepUnique();
    SortInA();
    Vote(GrownVote());
  }
}

void Correspondences::MatchFeatures(const math::FeatureArrays& a, const math::FeatureArrays& b,
                                    int growth_rounds) {
  Seed(a, b, kStrictVotes);
  DropRepeats({a, b}, {});
  runner_.Run(steps::RequireEvidence{{}, matches_, slots_, Evidence::kVotes, kMinSpareVotes}, 1);
  Grow(growth_rounds, kStrictDistance);
}

void Correspondences::FindSeeds(const math::FeatureArrays& a, const math::FeatureArrays& b,
                                const std::array<math::FeatureArrays, 2>& untilted,
                                const math::SummaryOut& verdict) {
  Seed(a, b, kLenientVotes);
  DropRepeats(untilted, verdict);
}

// The slots from `unaligned` on are aligned already.
void Correspondences::AlignAndVote(const steps::PairPixels& pixels, float min_correlation, int unaligned) {
  runner_.Run(steps::Align{{}, pixels, a_.keypoints, min_correlation, matches_}, unaligned);
  KeepUnique();
  SortInA();
  Vote(AlignedVote());
}

void Correspondences::GrowAndAlign(const steps::PairPixels& pixels, int guesses, bool tilted) {
  Grow(tilted ? kTiltedGrowthRounds : kGrowthRounds, kLenientDistance);
  AlignAndVote(pixels, kMinCorrelation, slots_);
  min_sharpness_ = tilted ? kMinTiltedSharpness : kMinSharpness;
  runner_.Run(steps::RequireEvidence{{}, matches_, slots_, Evidence::kSharpness, min_sharpness_}, 1);
  for (int round = 0; round < (tilted ? kTiltedGuessRounds : kGuessRounds); ++round) {
    const steps::Grid& seeds = SortInA();
    slots_ = guesses + a_.capacity;
    runner_.Run(steps::Extrapolate{{}, a_, guesses, seeds, round, matches_}, a_.capacity);
    AlignAndVote(pixels, kMinGuessCorrelation, guesses);
  }
}

void Correspondences::AddAligned(const steps::PairPixels& pixels, const math::MatchArrays& matches) {
  const steps::Grid& known = SortInA();
  slots_ = 2 * a_.capacity;
  runner_.Run(steps::AddMatches{{}, a_, b_, matches, known, matches_}, a_.capacity);
  AlignAndVote(pixels, kMinCorrelation, a_.capacity);
  runner_.Run(steps::RequireEvidence{{}, matches_, slots_, Evidence::kSharpness, min_sharpness_}, 1);
}

void Correspondences::Write(const math::MatchArrays& out) {
  runner_.Run(steps::WriteMatches{{}, a_, matches_, slots_, sorts_[kInA].arrivals, out}, 1);
  runner_.Run(steps::WriteDistances{{}, a_, b_, out}, std::max(MaxRows(), 1));
}

float Correspondences::Write(const steps::PointArrays& out, float* evidence) {
  runner_.Run(steps::WriteCorrespondences{{}, SortInA(), out, evidence}, std::max(MaxRows(), 1));
  return min_sharpness_;
}

}  // namespace cudasift::detail
