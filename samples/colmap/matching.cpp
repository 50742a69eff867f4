#include "colmap/matching.hpp"

#include <deque>
#include <mutex>

#include "common/pipeline.hpp"
#include "common/progress.hpp"

namespace samples::colmap {
namespace {

using cudasift::Device;
using cudasift::Features;

// COLMAP's defaults. Its largest distance is an angle of 0.7.
constexpr cudasift::MatchOptions kMatching{0.8F, 0.6858F, true};
constexpr cudasift::RansacOptions kVerification{4, 10000, 15};
constexpr double kPlanarShare = 0.8;

// Verification leaves most of a GPU idle, so it works on several pairs at once.
constexpr int kWorkersAGpu = 4;
constexpr std::size_t kPairsAhead = 1024;  // lets the devices work on while the database commits

PairRows MatchPair(cudasift::Matcher& matcher, Id first, const Features& a, Id second, const Features& b) {
  PairRows rows{first, second, {}, {}, false, {}, {}};
  const cudasift::Matches matches = matcher.Match(a, b, kMatching);
  if (matches.Size() < kVerification.min_inliers) return rows;
  const cudasift::Geometry general = matcher.Verify(matches, cudasift::Model::kFundamental, kVerification);
  const cudasift::Geometry planar = matcher.Verify(matches, cudasift::Model::kHomography, kVerification);
  rows.matches.assign(matches.Pairs(), matches.Pairs() + matches.Size());
  rows.fundamental = general.Matrix();
  rows.homography = planar.Matrix();
  rows.planar = planar.InlierCount() > kPlanarShare * general.InlierCount();
  const std::uint8_t* fits = (planar.InlierCount() > general.InlierCount() ? planar : general).Inliers();
  for (const cudasift::Match& match : rows.matches) {
    if (*fits++ != 0) rows.inliers.push_back(match);
  }
  return rows;
}

// Collects pairs until their images fill two blocks, and then matches them.
class Batches {
 public:
  Batches(const std::vector<Device>& devices, Database& database, std::size_t total)
      : devices_(devices), database_(database), progress_("pairs", total) {
    for (std::size_t device = 0; device < devices.size(); ++device) {
      for (int i = 0; i < (devices[device].IsGpu() ? kWorkersAGpu : 1); ++i)
        workers_.emplace_back(devices[device], device);
    }
  }

  void Add(Id first, Id second) {
    if (needed_.size() + 2 - needed_.count(first) - needed_.count(second) > 2 * kBlock) Flush();
    needed_.insert({first, second});
    pairs_.emplace_back(first, second);
  }

  PairCounts Finish() {
    Flush();
    database_.Commit();
    return counts_;
  }

 private:
  struct Worker {
    Worker(Device where, std::size_t number) : matcher(where), device(number) {}
    std::mutex mutex;
    cudasift::Matcher matcher;
    std::size_t device;
  };

  void Load() {
    for (auto image = loaded_.begin(); image != loaded_.end();) {
      image = needed_.count(image->first) > 0 ? std::next(image) : loaded_.erase(image);
    }
    for (const Id id : needed_) {
      if (loaded_.count(id) > 0) continue;
      const Features stored = database_.ReadFeatures(id);
      for (const Device& device : devices_) loaded_[id].push_back(stored.To(device));
    }
  }

  void Flush() {
    Load();
    const auto match = [&](std::size_t i) {
      Worker& worker = workers_[i % workers_.size()];
      const auto [a, b] = pairs_[i];
      const std::lock_guard lock(worker.mutex);
      return MatchPair(worker.matcher, a, loaded_.at(a)[worker.device], b, loaded_.at(b)[worker.device]);
    };
    Pipeline<PairRows> pipeline(pairs_.size(), static_cast<int>(workers_.size()), match, kPairsAhead);
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      const PairRows rows = pipeline.Next();
      database_.AddPair(rows);
      ++counts_.added;
      counts_.verified += rows.inliers.empty() ? 0 : 1;
      progress_.Advance();
    }
    pairs_.clear();
    needed_.clear();
  }

  const std::vector<Device>& devices_;
  Database& database_;
  Progress progress_;
  std::deque<Worker> workers_;
  std::vector<std::pair<Id, Id>> pairs_;
  std::set<Id> needed_;
  std::map<Id, std::vector<Features>> loaded_;  // on each device
  PairCounts counts_;
};

}  // namespace

PairCounts AddPairs(const Pairs& pairs, const std::vector<Device>& devices, Database& database) {
  std::size_t kept = 0;
  pairs.ForEach([&](Id first, Id second) { kept += database.HasPair(first, second) ? 1 : 0; });
  Batches batches(devices, database, pairs.Count() - kept);
  pairs.ForEach([&](Id first, Id second) {
    if (kept == 0 || !database.HasPair(first, second)) batches.Add(first, second);
  });
  PairCounts counts = batches.Finish();
  counts.kept = kept;
  return counts;
}

}  // namespace samples::colmap
