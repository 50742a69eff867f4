// Signatures in host memory. A thread scores a whole pair.
#include <algorithm>
#include <array>
#include <numeric>

#include "cpu/nearest.hpp"
#include "host/backend.hpp"
#include "host/signature_store.hpp"
#include "math/signature.hpp"
#include "threads.hpp"

namespace cudasift::detail {
namespace {

class CpuSignatureStore final : public SignatureStore {
 public:
  explicit CpuSignatureStore(int threads) : workers_(threads) {}

  [[nodiscard]] int BlockSize() const override { return 32; }

  void Put(int slot, const std::uint8_t* descriptors, int count) override {
    slots_.resize(std::max<std::size_t>(slots_.size(), slot + 1));
    slots_[slot].assign(descriptors, descriptors + std::ptrdiff_t{count} * kDescriptorSize);
  }

  void CountVotes(SlotRange voters, SlotRange candidates, std::vector<std::uint32_t>& votes) override {
    const int pairs = voters.Size() * candidates.Size();
    votes.resize(pairs);
    ParallelFor(static_cast<int>(workers_.size()), pairs, [&](int pair, int worker) {
      votes[pair] = workers_[worker].Votes(SetOf(voters.begin + pair / candidates.Size()),
                                           SetOf(candidates.begin + pair % candidates.Size()));
    });
  }

 private:
  struct Worker {
    std::uint32_t Votes(const cpu::DescriptorSet& voter, const cpu::DescriptorSet& candidate) {
      search.Run(voter, candidate, Metric::kEuclidean, found);
      std::array<std::uint32_t, math::kSignatureFeatures> greatest{};
      for (const math::Neighbours& each : found)
        greatest.at(each.index) = std::max(greatest.at(each.index), math::VoteWeight(each));
      return std::accumulate(greatest.begin(), greatest.end(), 0U);
    }

    cpu::NearestSearch search{1};
    std::vector<math::Neighbours> found;
  };

  [[nodiscard]] cpu::DescriptorSet SetOf(int slot) const {
    return {static_cast<int>(slots_[slot].size()) / kDescriptorSize, slots_[slot].data()};
  }

  std::vector<std::vector<std::uint8_t>> slots_;
  std::vector<Worker> workers_;
};

}  // namespace

std::unique_ptr<SignatureStore> MakeCpuSignatureStore(Device device) {
  return std::make_unique<CpuSignatureStore>(ThreadCount(device));
}

}  // namespace cudasift::detail
