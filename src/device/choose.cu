// Neighbours -> matches, in the order of the rows. A thread owns a row, and the grid's y is the pair.
#include <algorithm>

#include "device/match.hpp"
#include "device/prefix_sum.cuh"

namespace cudasift::device {
namespace {

constexpr int kWarps = kBlockRows / kWarp;

// Large arguments slow a launch, so a single pair has its own kernel.
template <int kPairs>
struct Job {
  Choice choices[kPairs];
  math::MatchRule rule;
};

__device__ __forceinline__ int Row() { return static_cast<int>(blockIdx.x * kBlockRows + threadIdx.x); }

// The list's order follows the threads' arrival, but no result does: each row remembers its slot.
__global__ void __launch_bounds__(kBlockRows) ListRows(const __grid_constant__ Job<kLaunchPairs> job) {
  const Choice& choice = job.choices[blockIdx.y];
  const int rows = *choice.rows;  // these are older than the search
  const int columns = *choice.columns;
  FollowPreviousKernel();
  if (Row() >= rows) return;
  const math::Neighbours found = choice.forward.Of(Row());
  choice.forward.entries[Row()] = found;
  const bool passes = math::Passes(job.rule, found);
  int slot = found.index;
  if (2 * columns <= rows) {  // the list would repeat them, so each column is a candidate once
    if (Row() < columns) choice.picks[Row()] = Row();
    if (Row() == 0) choice.counters->candidates = columns;
  } else if (passes) {
    slot = atomicAdd(&choice.counters->candidates, 1);
    choice.picks[slot] = found.index;
  }
  choice.slots[Row()] = passes ? slot : -1;
}

__device__ __forceinline__ bool IsMatch(const Choice& choice, const math::MatchRule& rule,
                                        math::Neighbours& found) {
  if (choice.slots != nullptr) {
    const int slot = choice.slots[Row()];
    found = choice.forward.entries[Row()];
    return slot >= 0 && math::Confirms(rule, choice.backward.Of(slot), Row());
  }
  found = choice.forward.Of(Row());
  if (!math::Passes(rule, found)) return false;
  if (choice.nearest_rows != nullptr) return (choice.nearest_rows[found.index] & UINT32_MAX) == Row();
  return !rule.mutual || math::Confirms(rule, choice.backward.Of(found.index), Row());
}

// Waits for the count of each earlier block; they have all started. Returns this thread's share of the sum.
__device__ __forceinline__ unsigned LookBack(const volatile int* block_matches) {
  unsigned sum = 0;
  for (unsigned block = threadIdx.x; block < blockIdx.x; block += kBlockRows) {
    int published = 0;
    while (published == 0) published = block_matches[block];
    sum += published - 1;
  }
  return sum;
}

// The last block to finish writes the count, and returns true. The host polls the count as the sign that all
// is written, which reaches it before an event would.
__device__ __forceinline__ bool Finish(PairCounters& counters, const math::SummaryOut& summary, int blocks,
                                       int matches) {
  const unsigned long long own = 1ULL << 32 | static_cast<unsigned>(matches);
  unsigned long long all = 0;
  asm volatile("atom.acq_rel.gpu.add.u64 %0, [%1], %2;"
               : "=l"(all)
               : "l"(&counters.finished), "l"(own)
               : "memory");
  all += own;
  if (all >> 32 != blocks) return false;
  const int total = static_cast<int>(all & UINT32_MAX);
  summary.resident->rows = total;
  ReleaseToHost(&summary.host->rows, total);
  return true;
}

// Stream compaction in one pass: a match's place is an exclusive prefix sum over lanes, warps and blocks.
template <int kPairs>
__global__ void __launch_bounds__(kBlockRows) ChooseRows(const __grid_constant__ Job<kPairs> job) {
  __shared__ int in_earlier_blocks[kWarps];
  const Choice& choice = job.choices[kPairs == 1 ? 0 : blockIdx.y];
  const int rows = *choice.rows;  // older than the search
  FollowPreviousKernel();
  const int blocks = RowBlocks(choice.forward.capacity);
  if (blockIdx.x >= blocks) return;
  math::Neighbours found;
  const bool kept = Row() < rows && IsMatch(choice, job.rule, found);

  const PrefixSum in_block = BlockPrefixSum<kBlockRows>(WarpPrefixCount(kept));
  const int count = in_block.total;
  if (threadIdx.x == 0) atomicExch(choice.counters->BlockMatches() + blockIdx.x, count + 1);
  const unsigned earlier = WarpSum(LookBack(choice.counters->BlockMatches()));
  if (Lane() == 0) in_earlier_blocks[threadIdx.x / kWarp] = static_cast<int>(earlier);
  __syncthreads();

  int place = in_block.before;
  for (const int share : in_earlier_blocks) place += share;
  if (kept) {
    choice.out.pairs[place] = {Row(), found.index};
    choice.out.distances[place] = math::UnitDistance(job.rule.metric, found.best);
  }
  __syncthreads();
  const bool last =
      __syncthreads_or(threadIdx.x == 0 && Finish(*choice.counters, choice.out.summary, blocks, count));
  if (!last) return;
  for (int i = static_cast<int>(threadIdx.x); i < choice.blank_count; i += kBlockRows)
    choice.blank[i] = UINT64_MAX;
}

struct AppendJob {
  Search search;
  math::Neighbours* floors;
  int rank;
  int k;
  math::MatchArrays out;
};

__global__ void __launch_bounds__(kBlockRows) AppendRows(const __grid_constant__ AppendJob job) {
  FollowPreviousKernel();
  const int rows = *job.search.rows.count;
  const bool real = Row() < rows;
  if (real) {
    const math::Neighbours found = job.floors[Row()] = job.search.found.Of(Row());
    job.out.pairs[Row() * job.k + job.rank] = {Row(), found.index};
    job.out.distances[Row() * job.k + job.rank] = math::UnitDistance(Metric::kEuclidean, found.best);
  }
  if (job.rank < job.k - 1) return;
  const int count = __syncthreads_count(real) * job.k;
  if (threadIdx.x == 0) Finish(*job.search.counters, job.out.summary, static_cast<int>(gridDim.x), count);
}

// A warp owns a feature.
__global__ void __launch_bounds__(kBlockRows) SumSquares(const math::FeatureArrays features) {
  const std::size_t row = blockIdx.x * kWarps + threadIdx.x / kWarp;
  if (row >= features.capacity) return;
  const unsigned bytes = reinterpret_cast<const unsigned*>(features.descriptors)[row * kWarp + Lane()];
  const unsigned norm = WarpSum(__dp4a(bytes, bytes, 0U));
  if (Lane() == 0) features.norms[row] = norm;
}

template <int kPairs>
Kernel OverPairs(const char* name, void (*function)(Job<kPairs>), const Choice* choices, int count,
                 const math::MatchRule& rule) {
  Job<kPairs> job{{}, rule};
  std::copy_n(choices, count, job.choices);
  int rows = 0;
  for (int i = 0; i < count; ++i) rows = std::max(rows, choices[i].forward.capacity);
  return {name, function, dim3(RowBlocks(rows), count), kBlockRows, job};
}

}  // namespace

Kernel ListCandidates(const Choice* choices, int count, const math::MatchRule& rule) {
  return OverPairs("list candidates", ListRows, choices, count, rule);
}

Kernel ChooseMatches(const Choice* choices, int count, const math::MatchRule& rule) {
  if (count == 1) return OverPairs("choose matches", ChooseRows<1>, choices, count, rule);
  return OverPairs("choose matches", ChooseRows<kLaunchPairs>, choices, count, rule);
}

Kernel AppendNeighbours(const Search& search, math::Neighbours* floors, int rank, int k,
                        const math::MatchArrays& out) {
  return {"append neighbours", AppendRows, dim3(RowBlocks(search.found.capacity)), kBlockRows,
          AppendJob{search, floors, rank, k, out}};
}

Kernel MeasureNorms(const math::FeatureArrays& features) {
  return {"norms", SumSquares, dim3(features.capacity / kWarps + 1), kBlockRows, features};
}

}  // namespace cudasift::device
