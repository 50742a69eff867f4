// Top-K selection by a counting sort. Candidates -> survivors: the buckets that reach into the budget, each
// in its place.
//
// Every block takes the prefix sum of the histogram for itself, and then a thread owns a candidate. Two kinds
// of pattern need more:
// - Thousands of equal ranks, as on a calibration board, make a bucket too large to order. A sample sort then
//   makes finer buckets, between splitters that are candidates themselves.
// - Where candidates found no room, one block searches the image again and sorts as it goes. That is slow but
//   linear, and takes an extremum in every 16 pixels.
#include "device/prefix_sum.cuh"
#include "device/stages.hpp"
#include "device/tile_search.cuh"

namespace cudasift::device {
namespace {

constexpr int kThreads = 128;

struct Starts {
  alignas(16) int at[kBuckets + 4];  // how many candidates lie in better buckets
  math::Candidate splitters[kSplitters];
};

// Returns whether a bucket is too large to order. It calls `meanwhile` once its loads are under way.
template <int kSize, class Meanwhile>
__device__ __forceinline__ bool FindBucketStarts(const int (&histogram)[kSize], int budget, Starts& starts,
                                                 const Meanwhile& meanwhile) {
  constexpr int kTurns = kBuckets / 4 / kThreads;
  const int warp = static_cast<int>(threadIdx.x) / kWarp;
  const int first = warp * kTurns * kWarp + Lane();
  int4 counts[kTurns];
  int before[kTurns];
  int total = 0;
#pragma unroll
  for (int i = 0; i < kTurns; ++i) {
    const int4* quad = reinterpret_cast<const int4*>(histogram) + first + i * kWarp;
    if constexpr (kSize == kBuckets) {
      counts[i] = *quad;
    } else {  // this kernel has counted it, so past the L1 cache
      counts[i] = 4 * (first + i * kWarp) < kSize ? __ldcg(quad) : int4{};
    }
  }
  meanwhile();
#pragma unroll
  for (int i = 0; i < kTurns; ++i) {
    const PrefixSum turn = WarpPrefixSum(counts[i].x + counts[i].y + counts[i].z + counts[i].w);
    before[i] = total + turn.before;
    total += turn.total;
  }
  const PrefixSum warps = BlockPrefixSum<kThreads>({0, total});
  if (threadIdx.x == kThreads - 1) starts.at[kBuckets] = warps.total;
  bool crowded = false;
#pragma unroll
  for (int i = 0; i < kTurns; ++i) {
    int start = warps.before + before[i];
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

// Where one block writes all survivors, an atomic for each would cost more than a spatial order saves.
__device__ __forceinline__ void SurviveInSlotOrder(const Workspace& work, int image, const Survivor& survivor,
                                                   int slot) {
  work.Survivors(image)[slot] = survivor;
  if (work.order != nullptr) work.Order(image)[slot] = slot;
}

template <class Search>
__device__ __forceinline__ void SearchAgain(const typename Search::Job& job, int image, int last_bucket) {
  __shared__ int listed;
  const Workspace& work = job.work;
  math::Candidate* list = work.Candidates(image);
  bool full = false;  // the list begins with `budget` candidates in order
  int count = 0;
  for (int number = 0; number < job.Tiles(); ++number) {
    __syncthreads();
    if (threadIdx.x == 0) listed = count;
    DynamicShared<Search>()->Run(job, image, number, [&](int /*image*/, math::Candidate found) {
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
    SurviveInSlotOrder(work, image, {list[i], i, 1}, i);
  if (threadIdx.x == 0) work.CountersOf(image).survivors = count;
}

// An image's candidates, as some blocks share them.
struct Share {
  // Calls visit(index, first, end, slot) for the thread's candidates in buckets that reach into the budget:
  // their bucket's range in the order, and their own slot in it.
  template <class Visit>
  __device__ __forceinline__ void ForSurvivors(const Starts& starts, const Visit& visit) const {
    constexpr int kInFlight = 8;
    const int step = blocks * kThreads;
    for (int begin = block * kThreads + static_cast<int>(threadIdx.x); begin < count;
         begin += kInFlight * step) {
      unsigned places[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) places[i] = __ldcg(this->places + min(begin + i * step, count - 1));
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        const int first = starts.at[places[i] % kBuckets];
        if (begin + i * step < count && first < work.budget)
          visit(begin + i * step, first, starts.at[places[i] % kBuckets + 1],
                first + static_cast<int>(places[i] >> kBucketBits));
      }
    }
  }

  const Workspace& work;
  int image;
  int count;
  int block;
  int blocks;
  unsigned* places = work.Places(image);
  unsigned* next_places = work.FinePlaces(image);
};

__device__ __forceinline__ void Survive(const Workspace& work, int image, const Survivor& survivor,
                                        int slot) {
  work.Survivors(image)[slot] = survivor;
  if (work.order != nullptr) work.Order(image)[atomicAdd(&work.CountersOf(image).listed, 1)] = slot;
}

// Samples evenly from the slots, so every bucket that is too large gets some. Returns how many there are.
__device__ __forceinline__ int ChooseSplitters(const Share& share, Starts& starts) {
  const int survivors = starts.at[LastBucket(starts, share.work.budget) + 1];
  const int shift = kWarp - __clz(math::DivideUp(survivors, kSplitters) - 1);
  Share all = share;
  all.block = 0;
  all.blocks = 1;
  all.ForSurvivors(starts, [&](int index, int, int, int slot) {
    if (slot >> shift << shift == slot)
      starts.splitters[slot >> shift] = share.work.Candidates(share.image)[index];
  });
  __syncthreads();
  const int count = ((survivors - 1) >> shift) + 1;
  Sort(starts.splitters, count);
  return count;
}

// Counts the share's survivors into the fine histogram. Their new places wait beside the old, which other
// blocks still read.
__device__ __forceinline__ void CountBetweenSplitters(const Share& share, const Starts& starts,
                                                      int splitters) {
  for (int i = share.block * kThreads + static_cast<int>(threadIdx.x); i < share.count;
       i += share.blocks * kThreads)
    share.next_places[i] = kBuckets - 1;  // past the budget
  share.ForSurvivors(starts, [&](int index, int, int, int) {
    const math::Candidate own = share.work.Candidates(share.image)[index];
    int bucket = 0;
    for (int step = kSplitters; step > 0; step /= 2)
      bucket +=
          bucket + step <= splitters && !math::Precedes(own, starts.splitters[bucket + step - 1]) ? step : 0;
    share.next_places[index] =
        Place(bucket, atomicAdd(&share.work.CountersOf(share.image).fine_histogram[bucket], 1));
  });
}

// Makes finer buckets until none is too large. Only the last block to count its share returns true, and it is
// then left with all candidates. So no block waits for another.
__device__ __forceinline__ bool Refine(Share& share, Starts& starts) {
  Counters& counters = share.work.CountersOf(share.image);
  for (;;) {
    CountBetweenSplitters(share, starts, ChooseSplitters(share, starts));
    __threadfence();
    __syncthreads();
    const bool others_count = threadIdx.x == 0 && atomicAdd(&counters.blocks_done, 1) < share.blocks - 1;
    if (__syncthreads_or(others_count) != 0) return false;
    __threadfence();
    share.block = 0;
    share.blocks = 1;
    unsigned* const old = share.places;
    share.places = share.next_places;
    share.next_places = old;
    if (!FindBucketStarts(counters.fine_histogram, share.work.budget, starts, [] {})) return true;
    for (int i = static_cast<int>(threadIdx.x); i <= kSplitters; i += kThreads)
      counters.fine_histogram[i] = 0;
  }
}

template <class Search>
__global__ void __launch_bounds__(kThreads, 4)
    SelectBuckets(const __grid_constant__ typename Search::Job job) {
  static_assert(Search::kThreads == kThreads && sizeof(Starts) <= sizeof(Search));
  FollowPreviousKernel();
  const Workspace& work = job.work;
  const int image = static_cast<int>(blockIdx.y);
  Counters& counters = work.CountersOf(image);
  Starts& starts = *DynamicShared<Starts>();
  Share share{work, image, counters.candidates, static_cast<int>(blockIdx.x), static_cast<int>(gridDim.x)};
  const int begin = share.block * kThreads + static_cast<int>(threadIdx.x);
  const int step = share.blocks * kThreads;
  constexpr int kEarly = 2;  // candidates that are loaded during the prefix sum
  unsigned places[kEarly] = {};
  math::Candidate candidates[kEarly] = {};
  const auto load = [&](int first) {
#pragma unroll
    for (int i = 0; i < kEarly; ++i) {
      if (first + i * step >= min(share.count, work.capacity)) break;
      places[i] = work.Places(image)[first + i * step];
      candidates[i] = work.Candidates(image)[first + i * step];
    }
  };
  const bool crowded = FindBucketStarts(counters.histogram, work.budget, starts, [&] { load(begin); });
  if (share.count > work.capacity) {
    if (blockIdx.x == 0) SearchAgain<Search>(job, image, LastBucket(starts, work.budget));
    return;
  }
  if (crowded) {
    if (!Refine(share, starts)) return;
    share.ForSurvivors(starts, [&](int index, int first, int end, int slot) {
      SurviveInSlotOrder(work, image, {work.Candidates(image)[index], first, end - first}, slot);
    });
  } else {
    for (int at = begin; at < share.count; load(at += kEarly * step)) {
#pragma unroll
      for (int i = 0; i < kEarly; ++i) {
        const int first = starts.at[places[i] % kBuckets];
        if (at + i * step >= share.count || first >= work.budget) continue;
        Survive(work, image, {candidates[i], first, starts.at[places[i] % kBuckets + 1] - first},
                first + static_cast<int>(places[i] >> kBucketBits));
      }
    }
  }
  if (share.block == share.blocks - 1 && threadIdx.x == kThreads - 1)
    counters.survivors = starts.at[LastBucket(starts, work.budget) + 1];
}

}  // namespace

Kernel Select(const Workspace& work, const math::Recipe& recipe, const Hardware& hardware) {
  return math::WithScaleLevels(recipe.scale_levels, [&](auto scale_levels) {
    using Short = TileSearch<decltype(scale_levels), kShortTile>;
    const int most = math::DivideUp(4 * hardware.multiprocessors, work.images);
    const dim3 blocks(math::Min(math::DivideUp(work.capacity, 8 * kThreads), most), work.images);
    return Kernel("select", SelectBuckets<Short>, blocks, kThreads,
                  typename Short::Job(work, 1, recipe, {0, work.octaves}), sizeof(Short));
  });
}

}  // namespace cudasift::device
