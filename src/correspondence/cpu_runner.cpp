// Runs the steps of image matching on the CPU.
#include <algorithm>
#include <new>
#include <string>
#include <vector>

#include "correspondence/runner.hpp"
#include "correspondence/structure/cpu_correlate.hpp"
#include "cpu/nearest.hpp"
#include "cpu/simd.hpp"
#include "cudasift/error.hpp"
#include "cudasift/limits.hpp"
#include "threads.hpp"

namespace cudasift::detail {
namespace {

class HostScratch final : public Scratch {
 public:
  std::byte* Reserve(std::size_t bytes) override {
    if (bytes > bytes_) {
      bytes_ = 0;
      memory_.reset();
      memory_.reset(new (std::nothrow) std::byte[bytes]);
      if (!memory_)
        throw Error(ErrorCode::kOutOfMemory, "image matching needs " + std::to_string(bytes) + " bytes");
      bytes_ = bytes;
    }
    return memory_.get();
  }

 private:
  std::unique_ptr<std::byte[]> memory_;
  std::size_t bytes_ = 0;
};

template <class Step>
CUDASIFT_VECTORISED void RunItems(const Step& step, int begin, int end) {
  for (int item = begin; item < end; ++item) step(item, steps::Solo());
}

class CpuRunner final : public StepRunner {
 public:
  explicit CpuRunner(int threads) : threads_(threads), search_(threads) {}

  std::unique_ptr<Scratch> NewScratch() override { return std::make_unique<HostScratch>(); }

  void Run(const steps::Step& step, int items) override {
    std::visit([&](const auto& chosen) { RunStep(chosen, items); }, step);
  }

  [[nodiscard]] int RunLength() const override { return kMaxSide; }

  void FindNeighbours(const std::array<NeighbourSearch, 2>& searches) override {
    for (const NeighbourSearch& search : searches) {
      search_.Run(Queries(search), {steps::CountOf(search.targets), search.targets.descriptors},
                  Metric::kEuclidean, found_);
      std::copy(found_.begin(), found_.end(), search.found);
    }
  }

  void Correlate(const steps::Correlation& correlation) override { cpu::Correlate(correlation, threads_); }

 private:
  cpu::DescriptorSet Queries(const NeighbourSearch& search) {
    if (search.picks == nullptr) return {steps::CountOf(search.queries), search.queries.descriptors};
    picked_.clear();
    for (int i = 0; i < *search.pick_count; ++i) {
      const std::uint8_t* descriptor =
          search.queries.descriptors + std::ptrdiff_t{search.picks[i]} * kDescriptorSize;
      picked_.insert(picked_.end(), descriptor, descriptor + kDescriptorSize);
    }
    return {*search.pick_count, picked_.data()};
  }

  template <class Step>
  void RunStep(const Step& step, int items) const {
    if constexpr (Step::kGrain == steps::kOneThread) {
      RunItems(step, 0, items);
    } else {
      ParallelRanges(threads_, items, Step::kGrain, [&](int begin, int end, int /*worker*/) {
        if constexpr (Step::kVectorised) {
          cpu::Vectorised<RunItems<Step>>(step, begin, end);
        } else {
          RunItems(step, begin, end);
        }
      });
    }
  }

  int threads_;
  cpu::NearestSearch search_;
  std::vector<math::Neighbours> found_;
  std::vector<std::uint8_t> picked_;
};

}  // namespace

std::unique_ptr<StepRunner> MakeRunner(Device device) {
  if (device.IsGpu()) return gpu::MakeRunner(device);
  return std::make_unique<CpuRunner>(ThreadCount(device));
}

}  // namespace cudasift::detail
