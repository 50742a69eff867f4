// Exclusive prefix sums of ints, over a warp and over a block. All threads take part.
//
// These are CUB's WarpScan and BlockScan in small. Its headers take several times as long to compile as most
// of our kernels do.
#pragma once

#include "device/warp.cuh"

namespace cudasift::device {

struct PrefixSum {
  int before;  // of the threads before this one
  int total;
};

__device__ __forceinline__ PrefixSum WarpPrefixSum(int value) {
  int through = value;
#pragma unroll
  for (int step = 1; step < kWarp; step *= 2) {
    const int lower = __shfl_up_sync(kAllLanes, through, step);
    if (Lane() >= step) through += lower;
  }
  return {through - value, __shfl_sync(kAllLanes, through, kWarp - 1)};
}

// Of values that are 0 or 1, which takes one vote.
__device__ __forceinline__ PrefixSum WarpPrefixCount(bool value, unsigned lanes = kAllLanes) {
  const unsigned votes = __ballot_sync(lanes, value) & lanes;
  return {__popc(votes & ((1U << Lane()) - 1)), __popc(votes)};
}

// Carries each warp's prefix sum on over the block. It has a barrier between its write to shared memory and
// its reads, and the caller needs another before the next call.
template <int kThreads>
__device__ __forceinline__ PrefixSum BlockPrefixSum(PrefixSum in_warp) {
  constexpr int kWarps = kThreads / kWarp;
  __shared__ int totals[kWarps];
  const int warp = static_cast<int>(threadIdx.x) / kWarp;
  if (Lane() == 0) totals[warp] = in_warp.total;
  __syncthreads();
  const int total = Lane() < kWarps ? totals[Lane()] : 0;
  return {in_warp.before + static_cast<int>(WarpSum(Lane() < warp ? total : 0)),
          static_cast<int>(WarpSum(total))};
}

}  // namespace cudasift::device
