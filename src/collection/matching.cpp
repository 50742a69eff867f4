#include "collection/matching.hpp"

#include <deque>
#include <mutex>

#include "collection/pipeline.hpp"
#include "collection/two_view.hpp"

namespace cudasift::collection {
namespace {

// Verification leaves most of a GPU idle, so it works on several pairs at once.
constexpr int kWorkersAGpu = 4;
constexpr std::size_t kPairsAhead = 1024;  // lets the devices work on while the database commits

// Collects pairs until their images fill two blocks, and then matches them.
class Batches {
 public:
  Batches(Job& job, Database& database) : job_(job), database_(database) {
    const std::vector<Device>& devices = job.devices;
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

  void Finish() {
    Flush();
    database_.Commit();
  }

 private:
  struct Worker {
    Worker(Device where, std::size_t number) : matcher(where), device(number) {}
    std::mutex mutex;
    Matcher matcher;
    std::size_t device;
  };

  void Load() {
    for (auto image = loaded_.begin(); image != loaded_.end();) {
      image = needed_.count(image->first) > 0 ? std::next(image) : loaded_.erase(image);
    }
    for (const Id id : needed_) {
      if (loaded_.count(id) > 0) continue;
      const Features stored = database_.ReadFeatures(id);
      for (const Device& device : job_.devices)
        loaded_[id].push_back({id, stored.To(device), database_.ReadCamera(id)});
    }
  }

  void Flush() {
    Load();
    const auto match = [&](std::size_t i) {
      Worker& worker = workers_[i % workers_.size()];
      const auto [a, b] = pairs_[i];
      const std::lock_guard lock(worker.mutex);
      return MatchPairs(worker.matcher, {{&loaded_.at(a)[worker.device], &loaded_.at(b)[worker.device]}},
                        job_.options)[0];
    };
    Pipeline<PairRows> pipeline(pairs_.size(), static_cast<int>(workers_.size()), match, kPairsAhead);
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      const PairRows rows = pipeline.Next();
      database_.AddPair(rows);
      ++job_.summary.pairs_added;
      job_.summary.pairs_verified += rows.inliers.empty() ? 0 : 1;
      job_.Advance();
    }
    pairs_.clear();
    needed_.clear();
  }

  Job& job_;
  Database& database_;
  std::deque<Worker> workers_;
  std::vector<std::pair<Id, Id>> pairs_;
  std::set<Id> needed_;
  std::map<Id, std::vector<View>> loaded_;  // on each device
};

}  // namespace

void AddPairs(Job& job, const Pairs& pairs, Database& database) {
  std::size_t kept = 0;
  pairs.ForEach([&](Id first, Id second) { kept += database.HasPair(first, second) ? 1 : 0; });
  job.Begin("pairs", pairs.Count() - kept);
  Batches batches(job, database);
  pairs.ForEach([&](Id first, Id second) {
    if (kept == 0 || !database.HasPair(first, second)) batches.Add(first, second);
  });
  batches.Finish();
  job.summary.pairs_kept = kept;
}

}  // namespace cudasift::collection
