#include "collection/pair_workers.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <mutex>

#include "cudasift/limits.hpp"
#include "cudasift/resources.hpp"

namespace cudasift::collection {
namespace {

// While one batch's rows are gathered on the host, a GPU works on others.
constexpr int kMatchersAGpu = 4;

constexpr double kHostCache = 512e6;
constexpr double kFixedGpuBytes = 2e9;  // CUDA's context, and the scratch of extractors and matchers
constexpr double kIndexedBytes = 75e3;  // a signature, with its share of the block for queries

// What is left of the job's share of a device for features and signatures.
double UsableBytes(const CollectionOptions& options, Device device) {
  const double given = 1e9 * options.gpu_memory;
  if (!device.IsGpu()) return given > 0 ? std::min(given, kHostCache) : kHostCache;
  const auto free = static_cast<double>(FreeGpuMemory(device));
  const double share = given > 0 ? std::min(given, free) : free / 2;
  return std::max(share / 4, share - kFixedGpuBytes);
}

PairWorkers::Sizes SizesFor(const CollectionOptions& options, const std::vector<Device>& devices) {
  double usable = std::numeric_limits<double>::max();
  PairWorkers::Sizes sizes;
  bool gpus = true;
  for (const Device& device : devices) {
    const auto sharers = std::count_if(devices.begin(), devices.end(),
                                       [&](const Device& other) { return other.Index() == device.Index(); });
    usable = std::min(usable, UsableBytes(options, device) / static_cast<double>(sharers));
    gpus = gpus && device.IsGpu();
    sizes.matching_lanes += device.IsGpu() ? kMatchersAGpu : 1;
    const int cores = device.Threads() > 0 ? std::min(device.Threads(), CoreCount()) : CoreCount();
    sizes.pairs_a_second += (device.IsGpu() ? 1 : cores) * PairsASecond(options, device.IsGpu());
  }
  sizes.homes = devices;
  sizes.screening_lanes = static_cast<int>(devices.size());
  sizes.cache_bytes = static_cast<std::size_t>(0.75 * usable);
  sizes.block =
      std::clamp<std::size_t>(static_cast<std::size_t>(0.25 * usable / kIndexedBytes), 4, kMaxIndexed);
  // Batches are short, so that progress is seen and a cancelled job ends soon.
  sizes.batch_pairs = gpus ? 128 : 16;
  sizes.batch_products = gpus ? 128.0 * 8192 * 8192 : 4096.0 * 4096;
  return sizes;
}

class LocalWorkers : public PairWorkers {
 public:
  LocalWorkers(CollectionOptions options, const std::vector<Device>& devices)
      : PairWorkers(SizesFor(options, devices)), options_(std::move(options)), matchers_(devices.size()) {
    for (std::size_t home = 0; home < devices.size(); ++home) {
      for (int i = 0; i < (devices[home].IsGpu() ? kMatchersAGpu : 1); ++i)
        matchers_[home].emplace_back(devices[home]);
    }
  }

  std::vector<PairRows> Match(const std::vector<ViewPair>& pairs, Attempt attempt,
                              std::size_t turn) override {
    std::deque<Guarded>& of_device = matchers_[turn % matchers_.size()];
    Guarded& guarded = of_device[turn / matchers_.size() % of_device.size()];
    const std::lock_guard lock(guarded.mutex);
    return MatchPairs(guarded.matcher, pairs, options_, attempt);
  }

  std::vector<SimilarList> Compare(const std::vector<Features>& stored, const std::vector<Features>& queries,
                                   int count, std::size_t turn,
                                   const SimilarityIndex::Progress& progress) override {
    Guarded& guarded = matchers_[turn % matchers_.size()].front();
    const std::lock_guard lock(guarded.mutex);  // one index on a device at a time
    SimilarityIndex index(GetSizes().homes[turn % matchers_.size()]);
    for (const Features& signature : stored) {
      index.Add(signature);
      progress(0);
    }
    return queries.empty() ? index.MostSimilar(count, 0, progress) : index.Query(queries, count, progress);
  }

 private:
  struct Guarded {
    explicit Guarded(Device device) : matcher(device) {}
    std::mutex mutex;
    Matcher matcher;
  };

  CollectionOptions options_;
  std::vector<std::deque<Guarded>> matchers_;  // for each device
};

}  // namespace

double PairsASecond(const CollectionOptions& options, bool gpu) {
  const double products = std::pow(options.photos.max_features / 8192.0, 2);
  return 1 / (gpu ? 50e-6 + 50e-6 * products : 0.01 + 0.3 * products);
}

std::unique_ptr<PairWorkers> LocalPairWorkers(const CollectionOptions& options,
                                              const std::vector<Device>& devices) {
  return std::make_unique<LocalWorkers>(options, devices);
}

}  // namespace cudasift::collection
