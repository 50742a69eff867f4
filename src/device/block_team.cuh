// A thread block as a team: the collectives of geometry/team.hpp and of correspondence/steps/team.hpp. Every
// sum of floats has a fixed order, so the result never varies.
#pragma once

#include "device/prefix_sum.cuh"
#include "geometry/team.hpp"
#include "math/arrays.hpp"

namespace cudasift::device {

// A reduce-scatter: adds each of the values over the warp, into out[first] up to out[end]. At each step two
// lanes split the values that are left between them, so that it takes about one shuffle a value and not five.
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

// It has no state: a kernel gets shared memory for the collectives that it calls. Each of them has a barrier
// between its last reads of that memory and the next call's writes.
template <int kThreads>
class BlockTeam {
 public:
  static constexpr int kSize = kThreads;

  static __device__ int Rank() { return static_cast<int>(threadIdx.x); }
  static __device__ bool Leads() { return threadIdx.x == 0; }
  static __device__ void Sync() { __syncthreads(); }
  static __device__ int Exchange(int& place, int value) { return atomicExch(&place, value); }

  // These three take a value from each thread.
  static __device__ int Sum(int value) { return Scan({0, static_cast<int>(WarpSum(value))}).total; }
  static __device__ int ExclusiveSum(int value) { return Scan(WarpPrefixSum(value)).before; }

  static __device__ float Min(float value) {
    __shared__ float of_warp[kWarps];
    value = WarpMin(value);
    __syncthreads();
    if (Lane() == 0) of_warp[Rank() / kWarp] = value;
    __syncthreads();
    return WarpMin(of_warp[Lane() % kWarps]);
  }

  template <int kUnrolled = 4, class Work>
  static __device__ __forceinline__ void ForEach(int count, const Work& work) {
#pragma unroll kUnrolled
    for (int i = Rank(); i < count; i += kThreads) work(i);
    __syncthreads();
  }

  template <int kCount, int kUnrolled = 2, class Add>
  static __device__ __forceinline__ math::Totals<kCount> Sum(int count, const Add& add) {
    math::Totals<kCount> sums{};
#pragma unroll kUnrolled
    for (int i = Rank(); i < count; i += kThreads) add(i, sums.at);
    return Total(sums);
  }

  // Each warp queues what it keeps, and adds once it has enough for all its lanes.
  template <int kCount, class Keep, class Add>
  static __device__ __forceinline__ math::Totals<kCount> SumKept(int count, const Keep& keep,
                                                                 const Add& add) {
    int* const queue = Shared<Queues>().of_warp[Rank() / kWarp];
    math::Totals<kCount> sums{};
    int waiting = 0;
#pragma unroll 1
    for (int first = Rank() - Lane(); first < count || waiting > 0; first += kThreads) {
      const int i = first + Lane();
      const bool kept = i < count && keep(i, sums.at);
      const PrefixSum turn = WarpPrefixCount(kept);
      const int place = waiting + turn.before;
      if (kept && place < kWarp) queue[place] = i;
      waiting += turn.total;
      if (waiting < kWarp && first + kThreads < count) continue;
      __syncwarp();
      if (Lane() < waiting) add(queue[Lane()], sums.at);
      __syncwarp();
      if (kept && place >= kWarp) queue[place - kWarp] = i;
      waiting = math::Max(waiting - kWarp, 0);
    }
    return Total(sums);
  }

  template <class Make>
  static __device__ __forceinline__ auto Best(int count, const Make& make) {
    decltype(make(0)) best{};
#pragma unroll 1
    for (int i = Rank(); i < count; i += kThreads) {
      const auto fit = make(i);
      if (fit.score > best.score) best = fit;
    }
    return ArgMax(best);
  }

  // A thread solves a hypothesis, but the whole warp scores each model. Most samples give no model and a few
  // give several, so a thread that scored its own would mostly wait for its neighbours. Where solving takes
  // far longer than scoring, few hypotheses go to one warp on each scheduler, which then issues half as much.
  template <class Model, int kMaxModels, bool kSolvesSlowly, class Propose, class Term>
  static __device__ __forceinline__ math::Fit<Model> BestModel(int count, const Propose& propose, int terms,
                                                               const Term& term) {
    constexpr int kSchedulers = 4;
    const int warps = kSolvesSlowly && count <= kSchedulers * kWarp ? kSchedulers : kWarps;
    math::Fit<Model> best{};
#pragma unroll 1
    for (int first = Rank() / kWarp; first < count && Rank() < warps * kWarp; first += kThreads) {
      const int i = first + Lane() * warps;
      Model models[kMaxModels] = {};
      const int proposed = i < count ? propose(i, models) : 0;
#pragma unroll 1
      for (int k = 0; k < kMaxModels; ++k) {
        Model own = models[0];
#pragma unroll
        for (int j = 1; j < kMaxModels; ++j) own = j == k ? models[j] : own;
        for (unsigned owners = __ballot_sync(kAllLanes, k < proposed); owners != 0; owners &= owners - 1) {
          const Model model = Broadcast(own, __ffs(static_cast<int>(owners)) - 1);
          float score = 0;
#pragma unroll 4
          for (int j = Lane(); j < terms; j += kWarp) score += term(model, j);
          score = WarpTotal(score);
          if (score > best.score) best = {model, score, 0, 0};
        }
      }
    }
    return ArgMax(best);
  }

  template <class Keep, class Put>
  static __device__ __forceinline__ int Compact(int count, int limit, const Keep& keep, const Put& put) {
    int kept = 0;
    for (int first = 0; first < count && kept < limit; first += kThreads) {
      const int i = first + Rank();
      const bool chosen = i < count && keep(i);
      const PrefixSum turn = BlockPrefixSum<kThreads>(WarpPrefixCount(chosen));
      if (chosen && kept + turn.before < limit) put(kept + turn.before, i);
      kept += turn.total;
      __syncthreads();
    }
    return math::Min(kept, limit);
  }

  // The host takes its count of rows as the sign that all is written, so that comes last.
  static __device__ __forceinline__ void Publish(const math::Summary& summary, const math::SummaryOut& out) {
    *out.resident = summary;
    out.host->inliers = summary.inliers;
#pragma unroll
    for (int i = 0; i < 9; ++i) {
      out.host->model[i] = summary.model[i];
      out.host->rotation[i] = summary.rotation[i];
      out.host->alternative_rotation[i] = summary.alternative_rotation[i];
      if (i >= 3) continue;
      out.host->translation[i] = summary.translation[i];
      out.host->alternative_translation[i] = summary.alternative_translation[i];
    }
    __threadfence_system();
    *static_cast<volatile int*>(&out.host->rows) = summary.rows;
  }

  // True in the last of so many blocks to get here, which then sees what all of them wrote. The counter is 0
  // before and after.
  static __device__ __forceinline__ bool ArrivesLast(unsigned* counter, int blocks) {
    __syncthreads();
    bool last = false;
    if (Leads()) {
      __threadfence();
      last = atomicInc(counter, blocks - 1U) == blocks - 1U;
      __threadfence();
    }
    return __syncthreads_or(last ? 1 : 0) != 0;
  }

 private:
  static constexpr int kWarps = kThreads / kWarp;
  static constexpr int kMaxSums = 56;  // the normal equations in 9 unknowns, and a score

  struct Sums {
    alignas(16) float totals[kMaxSums];
    float of_warp[kWarps][kMaxSums];
  };

  struct Queues {
    int of_warp[kWarps][kWarp];
  };

  template <class Fit>
  struct Contest {
    alignas(16) Fit winner;
    unsigned key_of_warp[kWarps];
  };

  // One for each type, however many templates ask for it.
  template <class T>
  static __device__ __forceinline__ T& Shared() {
    __shared__ T memory;
    return memory;
  }

  // Of all threads' sums.
  template <int kCount>
  static __device__ __forceinline__ math::Totals<kCount> Total(math::Totals<kCount> sums) {
    static_assert(kCount <= kMaxSums);
    auto& [totals, warp_sums] = Shared<Sums>();
    FoldWarp<kWarp / 2>(sums.at, 0, kCount, warp_sums[Rank() / kWarp]);
    __syncthreads();
    if (Rank() < kCount) {
      float total = 0;
      for (const auto& warp : warp_sums) total += warp[Rank()];
      totals[Rank()] = total;
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kCount; ++k) sums.at[k] = totals[k];
    return sums;
  }

  static __device__ __forceinline__ PrefixSum Scan(PrefixSum in_warp) {
    __syncthreads();
    return BlockPrefixSum<kThreads>(in_warp);
  }

  // Of a struct of floats.
  template <class T>
  static __device__ __forceinline__ T Broadcast(T value, int lane) {
    float words[sizeof(T) / sizeof(float)];
    memcpy(words, &value, sizeof value);
#pragma unroll
    for (float& word : words) word = __shfl_sync(kAllLanes, word, lane);
    memcpy(&value, words, sizeof value);
    return value;
  }

  // A thread's number takes the place of its score's last bits, so that exactly one wins.
  template <class Fit>
  static __device__ __forceinline__ Fit ArgMax(const Fit& own) {
    auto& [winner, key_of_warp] = Shared<Contest<Fit>>();
    const unsigned key = (math::Bits(own.score) | (kThreads - 1U)) - threadIdx.x;
    if (key == WarpMax(key)) key_of_warp[Rank() / kWarp] = key;
    __syncthreads();
    unsigned block_key = 0;
    for (const unsigned other : key_of_warp) block_key = math::Max(block_key, other);
    if (key == block_key) winner = own;
    __syncthreads();
    return winner;
  }
};

}  // namespace cudasift::device
