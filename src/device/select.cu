// Top-K selection by a counting sort. Candidates -> survivors: the buckets that reach into the budget, each
// in its place.
//
// Every block takes the prefix sum of the histogram for itself, and then a thread owns a candidate. Where
// candidates found no room, or a bucket is too large to order, one block searches the image again and sorts
// as it goes. That is slow but linear, and only patterns such as a fine checkerboard need it.
#include "device/stages.hpp"
#include "device/tile.cuh"
#include "device/warp.cuh"

namespace cudasift::device {
namespace {

constexpr int kThreads = 128;
constexpr int kWarps = kThreads / kWarp;

struct Starts {
  alignas(16) int at[kBuckets + 4];  // how many candidates lie in better buckets
  int warp_totals[kWarps];
};

// Returns whether a bucket is too large to order.
__device__ __forceinline__ bool ExclusivePrefixSum(const Counters& counters, int budget, Starts& starts) {
  constexpr int kTurns = kBuckets / 4 / kThreads;
  const int warp = static_cast<int>(threadIdx.x) / kWarp;
  const int first = warp * kTurns * kWarp + Lane();
  int4 counts[kTurns];
  int before[kTurns];
  int total = 0;
#pragma unroll
  for (int i = 0; i < kTurns; ++i)
    counts[i] = reinterpret_cast<const int4*>(counters.histogram)[first + i * kWarp];
#pragma unroll
  for (int i = 0; i < kTurns; ++i) {
    const int own = counts[i].x + counts[i].y + counts[i].z + counts[i].w;
    const int through = WarpInclusiveScan(own);
    before[i] = total + through - own;
    total += __shfl_sync(kAllLanes, through, kWarp - 1);
  }
  if (Lane() == 0) starts.warp_totals[warp] = total;
  __syncthreads();

  int offset = 0;
  for (int i = 0; i < warp; ++i) offset += starts.warp_totals[i];
  if (threadIdx.x == kThreads - 1) starts.at[kBuckets] = offset + total;
  bool crowded = false;
#pragma unroll
  for (int i = 0; i < kTurns; ++i) {
    int start = offset + before[i];
    const auto pass = [&](int count) {
      crowded |= start < budget && count > LargestBucket(budget);
      start += count;
      return start - count;
    };
    reinterpret_cast<int4*>(starts.at)[first + i * kWarp] = {pass(counts[i].x), pass(counts[i].y),
                                                             pass(counts[i].z), pass(counts[i].w)};
  }
  return __syncthreads_or(crowded) != 0;
}

// The last bucket that reaches into the budget.
__device__ __forceinline__ int LastBucket(const Starts& starts, int budget) {
  int bucket = 0;
  for (int step = kBuckets / 2; step > 0; step /= 2) bucket += starts.at[bucket + step] < budget ? step : 0;
  return bucket;
}

// A bitonic network whose comparisons all point one way, so that it takes any count.
__device__ void Sort(math::Candidate* list, int count) {
  for (int size = 2; size < 2 * count; size *= 2) {
    for (int gap = size / 2; gap > 0; gap /= 2) {
      for (int pair = static_cast<int>(threadIdx.x);; pair += kThreads) {
        const int low = 2 * pair - (pair & (gap - 1));
        if (low >= count) break;
        const int high = low ^ (gap == size / 2 ? size - 1 : gap);
        if (high >= count) continue;
        const math::Candidate a = list[low];
        const math::Candidate b = list[high];
        if (!math::Precedes(b, a)) continue;
        list[low] = b;
        list[high] = a;
      }
      __syncthreads();
    }
  }
}

template <class Tile>
__device__ __forceinline__ void SearchAgain(const typename Tile::Job& job, int image, int last_bucket) {
  __shared__ int listed;
  const Workspace& work = job.work;
  math::Candidate* list = work.Candidates(image);
  bool full = false;  // the list begins with `budget` candidates in order
  int count = 0;
  for (int number = 0; number < job.Tiles(); ++number) {
    __syncthreads();
    if (threadIdx.x == 0) listed = count;
    DynamicShared<Tile>()->Search(job, image, number, [&](math::Candidate found) {
      if (job.options.spread) found.rank = work.SpreadRank(image, found);
      if (work.Bucket(found.rank) > last_bucket || (full && !math::Precedes(found, list[work.budget - 1])))
        return;
      list[atomicAdd(&listed, 1)] = found;
    });
    __syncthreads();
    count = listed;
    if (count > 2 * work.budget + kSpareCandidates / 2 || number == job.Tiles() - 1) {
      Sort(list, count);
      count = min(count, work.budget);
      full = true;
    }
  }
  for (int i = static_cast<int>(threadIdx.x); i < count; i += kThreads)
    work.Survivors(image)[i] = {list[i], i, 1};
  if (threadIdx.x == 0) work.CountersOf(image).survivors = count;
}

template <class Tile>
__global__ void __launch_bounds__(kThreads) SelectBuckets(const __grid_constant__ typename Tile::Job job) {
  static_assert(Tile::kThreads == kThreads && sizeof(Starts) <= sizeof(Tile));
  FollowPreviousKernel();
  const Workspace& work = job.work;
  const int image = static_cast<int>(blockIdx.y);
  Counters& counters = work.CountersOf(image);
  Starts& starts = *DynamicShared<Starts>();
  const int count = counters.candidates;
  if (ExclusivePrefixSum(counters, work.budget, starts) || count > work.capacity) {
    if (blockIdx.x == 0) SearchAgain<Tile>(job, image, LastBucket(starts, work.budget));
    return;
  }

  const int step = static_cast<int>(gridDim.x) * kThreads;
  for (int i = static_cast<int>(blockIdx.x * kThreads + threadIdx.x); i < count; i += step) {
    const unsigned place = work.Places(image)[i];
    const math::Candidate candidate = work.Candidates(image)[i];
    const int first = starts.at[place % kBuckets];
    if (first >= work.budget) continue;
    work.Survivors(image)[first + (place >> kBucketBits)] = {candidate, first,
                                                             starts.at[place % kBuckets + 1] - first};
  }
  if (blockIdx.x == gridDim.x - 1 && threadIdx.x == kThreads - 1) {
    counters.survivors = starts.at[LastBucket(starts, work.budget) + 1];
  }
}

}  // namespace

Kernel Select(const Workspace& work, const math::Recipe& recipe, const Hardware& hardware) {
  return math::WithScaleLevels(recipe.scale_levels, [&](auto scale_levels) {
    using Short = Tile<decltype(scale_levels), kShortTile>;
    const int most = math::DivideUp(4 * hardware.multiprocessors, work.images);
    const dim3 blocks(math::Min(math::DivideUp(work.capacity, 8 * kThreads), most), work.images);
    return Kernel("select", SelectBuckets<Short>, blocks, kThreads,
                  typename Short::Job(work, recipe, 0, work.octaves), sizeof(Short));
  });
}

}  // namespace cudasift::device
