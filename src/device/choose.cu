// Neighbours -> matches, in the order of the rows. A thread owns a row. A block publishes how many matches it
// has, and waits for the counts of the blocks before it, which have all started.
#include "device/match.hpp"
#include "device/warp.cuh"

namespace cudasift::device {
namespace {

constexpr int kThreads = 128;
constexpr int kWarps = kThreads / kWarp;

struct Job {
  Search search;
  math::MatchRule rule;
  math::MatchArrays out;
};

int Blocks(int rows) { return math::DivideUp(math::Max(rows, 1), kThreads); }

// Waits for a word from each earlier block. Returns the part of their sum that this thread has collected.
__device__ __forceinline__ unsigned AwaitEarlier(const Stamped& stamped, const unsigned long long* words) {
  unsigned sum = 0;
  for (unsigned block = threadIdx.x; block < blockIdx.x; block += kThreads) {
    unsigned long long word = 0;
    do {
      word = *static_cast<const volatile unsigned long long*>(words + block);
    } while (word >> Stamped::kValueBits != stamped.stamp);
    sum += static_cast<unsigned>(word);
  }
  return sum;
}

__global__ void __launch_bounds__(kThreads) ChooseRows(const __grid_constant__ Job job) {
  __shared__ int in_warp[kWarps];
  __shared__ int in_earlier_blocks[kWarps];
  const Search& search = job.search;
  const int rows = search.a.summary.resident->rows;  // older than the search
  FollowPreviousKernel();
  const int row = static_cast<int>(blockIdx.x * kThreads + threadIdx.x);
  const int warp = static_cast<int>(threadIdx.x) / kWarp;
  const bool real = row < rows;
  const Neighbours found = real ? search.Of(row) : Neighbours{};
  bool kept = real && math::Passes(job.rule, found.best, found.second);
  if (kept && job.rule.mutual)
    kept = search.stamped.words[found.index] == search.stamped.Word(found.best, row);

  const unsigned ballot = __ballot_sync(kAllLanes, kept);
  if (Lane() == 0) in_warp[warp] = __popc(ballot);
  const int count = __syncthreads_count(kept);
  unsigned long long* counts = search.stamped.words + search.b.capacity;
  if (threadIdx.x == 0) atomicExch(&counts[blockIdx.x], search.stamped.Word(0, count));
  const unsigned earlier = WarpSum(AwaitEarlier(search.stamped, counts));
  if (Lane() == 0) in_earlier_blocks[warp] = static_cast<int>(earlier);
  __syncthreads();

  int place = __popc(ballot & ((1U << Lane()) - 1));
  for (int i = 0; i < kWarps; ++i) place += in_earlier_blocks[i] + (i < warp ? in_warp[i] : 0);
  if (kept) {
    job.out.pairs[place] = {row, found.index};
    job.out.distances[place] = math::UnitDistance(found.best);
  }
  const bool last = blockIdx.x == gridDim.x - 1;
  if (last && threadIdx.x == 0) job.out.summary.resident->rows = place + count;

  // The host takes the count as the sign that all is written, which reaches it before an event would.
  __syncthreads();
  unsigned long long* written = counts + gridDim.x;
  if (last) {
    AwaitEarlier(search.stamped, written);
    __syncthreads();
  }
  if (threadIdx.x != 0) return;
  __threadfence();
  if (last) {
    *static_cast<volatile int*>(&job.out.summary.host->rows) = place + count;
  } else {
    atomicExch(&written[blockIdx.x], search.stamped.Word(0, 0));
  }
}

// A warp owns a feature.
__global__ void __launch_bounds__(kThreads) SumSquares(const math::FeatureArrays features) {
  const std::size_t row = blockIdx.x * kWarps + threadIdx.x / kWarp;
  if (row >= features.capacity) return;
  const unsigned bytes = reinterpret_cast<const unsigned*>(features.descriptors)[row * kWarp + Lane()];
  const unsigned norm = WarpSum(__dp4a(bytes, bytes, 0U));
  if (Lane() == 0) features.norms[row] = norm;
}

}  // namespace

std::size_t Search::WordCount() const { return b.capacity + 2 * Blocks(a.capacity); }

Kernel ChooseMatches(const Search& search, const math::MatchRule& rule, const math::MatchArrays& out) {
  return {"choose matches", ChooseRows, dim3(Blocks(search.a.capacity)), kThreads, Job{search, rule, out}};
}

Kernel MeasureNorms(const math::FeatureArrays& features) {
  return {"norms", SumSquares, dim3(features.capacity / kWarps + 1), kThreads, features};
}

}  // namespace cudasift::device
