#include "collection/pairs/similar.hpp"

#include <algorithm>
#include <map>

#include "cudasift/limits.hpp"

namespace cudasift::collection {
namespace {

// A round between groups tries so many pairs for each, though at most kBridgesAnImage for each of its images,
// and at most kBridgesAPartner with any one other group.
constexpr std::size_t kBridgesAGroup = 60;
constexpr std::size_t kBridgesAnImage = 5;
constexpr std::size_t kBridgesAPartner = 20;
constexpr int kBridgeRounds = 4;

// The pairs that this rule has tried, and no others that the database holds: a second run repeats its steps.
class Tried {
 public:
  Tried(std::size_t images, const MatchAndVerify& match) : match_(match), groups_(images) {}

  [[nodiscard]] bool Has(Pair pair) const { return std::binary_search(pairs_.begin(), pairs_.end(), pair); }
  Groups& GetGroups() { return groups_; }

  // None of them has been tried. Returns whether any is verified.
  bool Try(Pairs pairs) {
    MakeUnique(pairs);
    const std::vector<int> inliers = match_(pairs);
    bool any = false;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      if (inliers[i] == 0) continue;
      groups_.Join(pairs[i]);
      any = true;
    }
    pairs_.insert(pairs_.end(), pairs.begin(), pairs.end());
    MakeUnique(pairs_);
    return any;
  }

 private:
  const MatchAndVerify& match_;
  Pairs pairs_;  // sorted
  Groups groups_;
};

// The best of the candidates that still lie between groups. Each is charged to the smaller of its two.
Pairs ChooseBridges(const std::vector<Candidate>& candidates, Tried& tried) {
  Groups& groups = tried.GetGroups();
  std::map<std::int32_t, std::size_t> sizes;
  for (const Group& group : groups.List()) sizes[group.front()] = group.size();
  std::map<std::int32_t, std::size_t> of_group;
  std::map<Pair, std::size_t> of_partners;
  Pairs bridges;
  for (const auto& [pair, score] : candidates) {
    const Pair roots = MakePair(groups.Root(pair.first), groups.Root(pair.second));
    if (roots.first == roots.second || tried.Has(pair)) continue;
    const std::int32_t smaller = sizes[roots.first] < sizes[roots.second] ? roots.first : roots.second;
    if (of_group[smaller] >= std::min(kBridgesAGroup, kBridgesAnImage * sizes[smaller])) continue;
    if (of_partners[roots]++ >= kBridgesAPartner) continue;
    ++of_group[smaller];
    bridges.push_back(pair);
  }
  return bridges;
}

}  // namespace

void MatchSimilar(Job& job, PairWorkers& workers, const std::vector<Features>& signatures, Pairs others,
                  const MatchAndVerify& match) {
  const int neighbours = job.options.neighbours;
  Stopwatch watch;
  const std::vector<SimilarList> lists = Screen(job, workers, signatures, neighbours);
  job.summary.screening_seconds += watch.Seconds();
  for (std::size_t image = 0; image < lists.size(); ++image) {
    for (const Similar& other : lists[image])
      others.push_back(MakePair(static_cast<std::int32_t>(image), other.index));
  }
  Tried tried(signatures.size(), match);
  tried.Try(std::move(others));

  const std::vector<Group> groups = tried.GetGroups().List();
  if (groups.size() < 2) return;
  watch.Lap();
  const int count =
      std::min<int>(neighbours + 2 * kBridgesAnImage, kMaxSimilar);  // past those that were tried
  const std::vector<Candidate> candidates = ScreenBetween(job, workers, signatures, groups, count);
  job.summary.screening_seconds += watch.Seconds();
  for (int round = 0; round < kBridgeRounds; ++round) {
    if (!tried.Try(ChooseBridges(candidates, tried))) break;
  }
}

}  // namespace cudasift::collection
