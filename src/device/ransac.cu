// RANSAC in two kernels. In the first a block is a group of hypotheses, and a thread solves and scores one.
// The second is one block, which concludes. Every sum has a fixed order, so the result never varies.
#include "device/ransac.hpp"

#include "device/kernel.hpp"
#include "device/ptx.cuh"
#include "math/geometry/fundamental.hpp"
#include "math/geometry/homography.hpp"
#include "math/geometry/verdict.hpp"

namespace cudasift::device {
namespace {

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarp;
constexpr int kMostSums = 64;

// Adds each of the values over the warp, into out[first] up to out[end]. At each step two lanes split the
// values that are left between them, so that it takes about one shuffle a value and not five.
template <int kStep, int kCount>
__device__ __forceinline__ void FoldWarp(const float (&values)[kCount], int first, int end, float* out) {
  if constexpr (kStep == 0) {
#pragma unroll
    for (int k = 0; k < kCount; ++k) {
      if (first + k < end) out[first + k] = values[k];
    }
  } else {
    constexpr int kHalf = (kCount + 1) / 2;
    const bool upper = (threadIdx.x & kStep) != 0;
    float kept[kHalf];
#pragma unroll
    for (int k = 0; k < kHalf; ++k) {
      const float high = kHalf + k < kCount ? values[(kHalf + k) % kCount] : 0;
      kept[k] = (upper ? high : values[k]) + __shfl_xor_sync(kAllLanes, upper ? values[k] : high, kStep);
    }
    FoldWarp<kStep / 2>(kept, upper ? first + kHalf : first, upper ? end : math::Min(end, first + kHalf),
                        out);
  }
}

// A block, as math/geometry/sample.hpp's Team. It lies in shared memory.
class Block {
 public:
  template <class Work>
  __device__ __forceinline__ void ForEach(int count, const Work& work) {
#pragma unroll 4
    for (int i = Rank(); i < count; i += kThreads) work(i);
    __syncthreads();
  }

  template <int kSize, class Add>
  __device__ __forceinline__ math::Totals<kSize> Sum(int count, const Add& add) {
    static_assert(kSize <= kMostSums);
    math::Totals<kSize> sums{};
#pragma unroll 4
    for (int i = Rank(); i < count; i += kThreads) add(i, sums.at);
    FoldWarp<kWarp / 2>(sums.at, 0, kSize, warp_sums_[Rank() / kWarp]);
    __syncthreads();
    if (Rank() < kSize) {
      float total = 0;
      for (const auto& warp : warp_sums_) total += warp[Rank()];
      totals_[Rank()] = total;
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kSize; ++k) sums.at[k] = totals_[k];
    return sums;
  }

  template <class Term>
  static __device__ __forceinline__ float SumAlone(int count, const Term& term) {
    float sum = 0;
#pragma unroll 8
    for (int i = 0; i < count; ++i) sum += term(i);
    return sum;
  }

  // A thread's number takes the place of its score's last bits, so that exactly one wins.
  template <class Make>
  __device__ __forceinline__ math::Fit Best(int count, const Make& make) {
    math::Fit best{};
    for (int i = Rank(); i < count; i += kThreads) {
      const math::Fit fit = make(i);
      if (fit.score > best.score) best = fit;
    }
    const unsigned key = (math::Bits(best.score) | (kThreads - 1U)) - threadIdx.x;
    const unsigned warp_key = WarpMax(key);
    if (key == warp_key) warp_keys_[Rank() / kWarp] = key;
    __syncthreads();
    unsigned block_key = 0;
    for (const unsigned other : warp_keys_) block_key = math::Max(block_key, other);
    if (key == block_key) best_ = best;
    __syncthreads();
    return best_;
  }

  static __device__ bool Leads() { return threadIdx.x == 0; }
  static __device__ int Exchange(int& place, int value) { return atomicExch(&place, value); }

 private:
  static __device__ int Rank() { return static_cast<int>(threadIdx.x); }

  alignas(16) float totals_[kMostSums];
  float warp_sums_[kWarps][kMostSums];
  unsigned warp_keys_[kWarps];
  math::Fit best_;
};

struct Job {
  math::PointPairs points;
  RansacOptions options;
  math::Fit* fits;  // one a group
  float* copy;      // of the points, as a PairList
  math::GeometryArrays out;
};

// The blocks also share out the copying of the points, which the one block of Conclude would be slow at.
template <class Kind>
__global__ void __launch_bounds__(kThreads) Search(const Job job) {
  __shared__ Block team;
  __shared__ math::Sample storage;
  const int count = math::PairCount(job.points);
  const int group = static_cast<int>(blockIdx.x);
  const math::PairList all{job.copy, job.points.capacity, count};
  const int stride = static_cast<int>(gridDim.x) * kThreads;
  for (int i = group * kThreads + static_cast<int>(threadIdx.x); i < count; i += stride) {
    all.Fetch(i, job.points, i);
  }

  const math::PairList sample = storage.Draw(team, job.points, count, job.options.seed);
  storage.ShareVotes(team, sample, job.options.threshold);
  const math::Fit fit = math::SearchGroup<Kind>(team, sample, job.options, group);
  if (Block::Leads()) job.fits[group] = fit;
}

template <class Kind>
__global__ void __launch_bounds__(kThreads) Conclude(const Job job) {
  __shared__ Block team;
  __shared__ math::Sample storage;
  const math::PairList all{job.copy, job.points.capacity, math::PairCount(job.points)};
  math::Conclude<Kind>(team, storage, job.points, all, job.fits, job.options, job.out);
}

template <class Kind>
void LaunchBoth(const Job& job, cudaStream_t stream) {
  const auto groups = static_cast<unsigned>(math::GroupCount(job.options));
  Kernel("ransac search", Search<Kind>, groups, kThreads, job).Launch(stream);
  Kernel("ransac conclude", Conclude<Kind>, 1, kThreads, job).Launch(stream);
}

}  // namespace

std::size_t RansacScratchBytes(int capacity) {
  return sizeof(math::Fit) * math::kMostGroups + sizeof(float) * math::PairList::kArrays * capacity;
}

void LaunchRansac(const math::PointPairs& points, Model model, const RansacOptions& options, void* scratch,
                  const math::GeometryArrays& out, cudaStream_t stream) {
  auto* fits = static_cast<math::Fit*>(scratch);
  const Job job{points, options, fits, reinterpret_cast<float*>(fits + math::kMostGroups), out};
  if (model == Model::kHomography) {
    LaunchBoth<math::Homography>(job, stream);
  } else {
    LaunchBoth<math::Fundamental>(job, stream);
  }
}

}  // namespace cudasift::device
