// One kernel for each step of correspondence/steps. The team that the step asks for owns an item.
#include <tuple>

#include "correspondence/gpu/steps.hpp"
#include "device/block_team.cuh"

namespace cudasift::device {
namespace {

using steps::TeamKind;

constexpr int kThreads = 128;

// A warp, or a group of its lanes. Groups may diverge, so each names only its own.
template <int kLanes>
class LaneTeam {
 public:
  static constexpr int kSize = kLanes;

  [[nodiscard]] __device__ int Rank() const { return static_cast<int>(threadIdx.x % kSize); }
  __device__ void Sync() const { __syncwarp(Lanes()); }
  [[nodiscard]] __device__ float Sum(float value) const { return WarpTotal<kSize>(value, Lanes()); }
  [[nodiscard]] __device__ int Sum(int value) const {
    if (kSize == kWarp) return static_cast<int>(WarpSum(value));
    return Reduce<kSize>(
        value, [](int a, int b) { return a + b; }, Lanes());
  }
  [[nodiscard]] __device__ float Min(float value) const { return WarpMin<kSize>(value, Lanes()); }
  [[nodiscard]] __device__ int Max(int value) const {
    constexpr unsigned kSign = 1U << 31U;
    if (kSize == kWarp) return static_cast<int>(WarpMax(value ^ kSign) ^ kSign);
    return Reduce<kSize>(
        value, [](int a, int b) { return max(a, b); }, Lanes());
  }

  __device__ int Append(bool wants, int& count) const {
    const PrefixSum wanting = WarpPrefixCount(wants, Lanes());
    count += wanting.total;
    return count - wanting.total + wanting.before;
  }

  template <class T>
  [[nodiscard]] __device__ T& Shared(T& /*own*/) const {
    __shared__ T of_team[kThreads / kSize];
    return of_team[threadIdx.x / kSize];
  }

 private:
  [[nodiscard]] __device__ unsigned Lanes() const {
    return kAllLanes >> (kWarp - kSize) << (Lane() - Rank());
  }
};

using WholeBlock = BlockTeam<1024>;

template <class Step>
using TeamOf = std::tuple_element_t<static_cast<int>(Step::kTeam),
                                    std::tuple<steps::Solo, LaneTeam<8>, LaneTeam<kWarp>, WholeBlock>>;

template <class Step>
struct Job {
  static constexpr int kBlock = Step::kTeam == TeamKind::kBlock ? WholeBlock::kSize : kThreads;
  static constexpr int kItemsABlock = kBlock / TeamOf<Step>::kSize;
  static constexpr int kMinBlocks = Step::kMaxRegisters > 0
                                        ? 65536 / (kBlock * math::Max(Step::kMaxRegisters, 1))
                                        : 0;

  Step step;
  int items;
};

template <class Step>
__global__ void __launch_bounds__(Job<Step>::kBlock, Job<Step>::kMinBlocks)
    RunStep(const __grid_constant__ Job<Step> job) {
  FollowPreviousKernel();
  const int item = static_cast<int>(blockIdx.x * Job<Step>::kItemsABlock + threadIdx.x / TeamOf<Step>::kSize);
  if (item < job.items) job.step(item, TeamOf<Step>());
}

template <class Step>
Kernel KernelOf(const Step& step, int items) {
  return {"image matching", RunStep<Step>, dim3(math::DivideUp(items, Job<Step>::kItemsABlock)),
          Job<Step>::kBlock, Job<Step>{step, items}};
}

// Item i is row i / 2 of search i % 2.
struct MergeParts : steps::StepOf<TeamKind::kThread, 0> {
  Search searches[2];
  math::Neighbours* out[2];

  __device__ void operator()(int item, const steps::Solo& /*team*/) const {
    const Search& search = searches[item % 2];
    if (item / 2 < *search.rows.count) out[item % 2][item / 2] = search.found.Of(item / 2);
  }
};

}  // namespace

Kernel MergeNeighbours(const Search (&searches)[2], math::Neighbours* first, math::Neighbours* second) {
  return KernelOf(MergeParts{{}, {searches[0], searches[1]}, {first, second}},
                  2 * math::Max(searches[0].found.capacity, searches[1].found.capacity));
}

Kernel StepKernel(const steps::Step& step, int items) {
  return std::visit([&](const auto& chosen) { return KernelOf(chosen, items); }, step);
}

}  // namespace cudasift::device
