// The inner loop of brute-force matching: a matrix product whose epilogue keeps each row's top-1 or top-2, so
// that the costs never leave the registers.
//
// A thread owns a row, and a quad works on its four rows together. The columns pass through shared memory in
// double-buffered tiles. Costs are compared as keys: |b|^2 - 2 a.b, which lacks the term that the whole row
// shares, above the column's place in its tile. So one integer minimum also finds the first of equals.
// Places count from 1; an earlier tile's key has 0, and wins a tie.
#pragma once

#include <type_traits>

#include "device/column_minima.cuh"

namespace cudasift::device {

inline constexpr int kNoKey = static_cast<int>(math::kNoDistance << kPlaceBits);

struct ColumnTiles {
  alignas(1024) SwizzledColumn descriptors[2][kTileColumns];
  int4 keys[2][kTileColumns / 16][kQuad];  // each column's for a product of 0, by SlotOf
};

template <Keep kKeep, bool kWantsWgmma, int kThreads, class Columns = NoColumnMinima>
class NearestScan {
 public:
  // Starts on the first of the columns' tiles `begin` to `end`. Without norms the metric is the angle.
  __device__ __forceinline__ NearestScan(ColumnTiles& tiles, const std::uint8_t* columns,
                                         const std::uint32_t* norms, int count, int begin, int end,
                                         const Columns& minima = {})
      : minima_(minima),
        tiles_(tiles),
        columns_(columns),
        norms_(norms),
        count_(count),
        begin_(begin),
        end_(end) {
    if (begin < end) StartLoading(begin);
  }

  // The thread's row, or -1 for none.
  __device__ __forceinline__ void LoadRow(const std::uint8_t* rows, const std::uint32_t* norms, int row) {
    row_term_ = math::kNoDistance;
    if (row >= 0) row_term_ = static_cast<int>(norms != nullptr ? norms[row] : math::kLargestDot);
    LoadRowFragments(rows, row, fragments_);
#pragma unroll
    for (int i = 0; i < kQuad; ++i)
      row_keys_[i] = __shfl_sync(kAllLanes, (row_term_ << kPlaceBits) + threadIdx.x % kBlockRows, i, kQuad);
    Restart();
  }

  // For Keep::kBestTwo: see Search.
  __device__ __forceinline__ void SetRatioBound(unsigned bound) { ratio_bound_ = bound; }

  // For Keep::kNext.
  __device__ __forceinline__ void SetFloor(const math::Neighbours& floor) {
    floor_key_ = (static_cast<int>(floor.best) - row_term_) * (1 << kPlaceBits);
    floor_index_ = floor.index;
  }

  // The whole block calls it. `after(tile)` follows each tile.
  template <class After>
  __device__ __forceinline__ void Run(const After& after) {
    for (int tile = begin_; tile < end_; ++tile) {
      AwaitCopies();
      if (threadIdx.x < kTileColumns) OwnKey(tile) = (OwnKey(tile) << kPlaceBits) + threadIdx.x + 1;
      if constexpr (kWgmma) PublishToWarpgroups();
      __syncthreads();
      if (tile + 1 < end_) StartLoading(tile + 1);
      if (tile > begin_) minima_.Publish(tile - 1);
      Compare(tile);
      after(tile);
    }
    if constexpr (!std::is_same_v<Columns, NoColumnMinima>) {
      __syncthreads();
      if (begin_ < end_) minima_.Publish(end_ - 1);
    }
  }

  // What the thread's row has found since the last call. The whole warp calls it.
  __device__ __forceinline__ math::Neighbours Finish() {
#pragma unroll
    for (int step = 2; step > 0; step /= 2) {  // a reduce-scatter over the quad
      const bool upper = (Lane() & step) != 0;
#pragma unroll
      for (int i = 0; i < step; ++i) {
        const auto swap = [&](int(&values)[kQuad]) {
          const int low = values[i];
          const int high = values[i + step];
          values[i] = upper ? high : low;
          return __shfl_xor_sync(kAllLanes, upper ? low : high, step);
        };
        const int best = swap(best_);
        const int index = swap(index_);
        if constexpr (kKeep == Keep::kBestTwo) {
          const int second = swap(second_);
          second_[i] = __vimin3_s32(second_[i], second, max(best_[i], best));
        }
        if (best < best_[i] || (best == best_[i] && index < index_[i])) index_[i] = index;
        best_[i] = min(best_[i], best);
      }
    }
    const math::Neighbours found{index_[0], Cost(best_[0]), Cost(second_[0])};
    Restart();
    return found;
  }

 private:
  static constexpr bool kWgmma = kWantsWgmma && kHasWgmma;

  __device__ __forceinline__ void Restart() {
#pragma unroll
    for (int i = 0; i < kQuad; ++i) {
      best_[i] = second_[i] = kNoKey;
      index_[i] = 0;
      limits_[i] = INT32_MAX;
    }
  }

  __device__ __forceinline__ std::uint32_t Cost(int key) const {
    return min((key >> kPlaceBits) + row_term_, int{math::kNoDistance});
  }

  // Of column threadIdx.x. It arrives as the norm.
  __device__ __forceinline__ unsigned& OwnKey(unsigned tile) const {
    return reinterpret_cast<unsigned*>(tiles_.keys[tile % 2])[SlotOf(threadIdx.x)];
  }

  // Columns past the end are zeros, with a norm that loses to all.
  __device__ __forceinline__ void StartLoading(unsigned tile) {
    const unsigned thread = threadIdx.x;
    const unsigned first = tile * kTileColumns;
    const unsigned left = count_ - first;
    const uint4* from = reinterpret_cast<const uint4*>(columns_) + (first * kChunks + thread);
    uint4* to = &tiles_.descriptors[tile % 2][0][0] + (thread ^ thread / kChunks % 8);
    if (left >= kTileColumns) {
#pragma unroll
      for (int chunk = 0; chunk < kTileColumns * kChunks; chunk += kThreads)
        CopyAsync16(to + chunk, from + chunk);
    } else {
#pragma unroll 1
      for (int chunk = 0; chunk < kTileColumns * kChunks; chunk += kThreads)
        to[chunk] = chunk + thread < left * kChunks ? from[chunk] : uint4{};
    }
    if (thread >= kTileColumns) return;
    if (thread < left && norms_ != nullptr) {
      CopyAsync4(&OwnKey(tile), norms_ + (first + thread));
    } else {
      OwnKey(tile) = thread < left ? 0 : math::kNoDistance;
    }
  }

  __device__ __forceinline__ void Compare(unsigned tile) {
    const SwizzledColumn* columns = tiles_.descriptors[tile % 2];
    if constexpr (kWgmma) {
#pragma unroll
      for (int first = 0; first < kTileColumns; first += kWarpgroupColumns) {
        int heads[kWarpgroupColumns / kQuad];
#pragma unroll
        for (int m = 0; m < 2; ++m) {
          int products[kWarpgroupColumns / 8][4];
          StartInWarpgroup(fragments_[m], columns + first, products);
          if (m == 0) LoadHeads(tile, first, heads);
          AwaitInWarpgroup(products);
          Epilogue(tile, m, products, heads);
        }
        minima_.Fold(tile, first, kWarpgroupColumns);
      }
    } else {
#pragma unroll 1
      for (int first = 0; first < kTileColumns; first += kWarpColumns) {
        int products[2][kWarpColumns / 8][4];
        int heads[kWarpColumns / kQuad];
        MultiplyInWarp(fragments_, columns + first, products);
        LoadHeads(tile, first, heads);
        Epilogue(tile, 0, products[0], heads);
        Epilogue(tile, 1, products[1], heads);
        minima_.Fold(tile, first, kWarpColumns);
      }
    }
#pragma unroll
    for (int i = 0; i < kQuad; ++i) {
      const int place = best_[i] & kPlaceMask;
      if (place != 0) index_[i] = tile * kTileColumns + place - 1;
      best_[i] -= place;
      if constexpr (kKeep == Keep::kBestTwo) limits_[i] = RatioLimit(i);
    }
  }

  // Any later key over this fails the ratio test against the row's best so far. The margin is for the low
  // bits.
  __device__ __forceinline__ int RatioLimit(int i) const {
    int best = min(best_[i], __shfl_xor_sync(kAllLanes, best_[i], 1));
    best = min(best, __shfl_xor_sync(kAllLanes, best, 2));
    return static_cast<int>(__umulhi(best + row_keys_[i], ratio_bound_) + (2 << kPlaceBits) - row_keys_[i]);
  }

  // The keys for a product of 0, of this lane's columns from `first` on.
  template <int kCount>
  __device__ __forceinline__ void LoadHeads(unsigned tile, int first, int (&heads)[kCount]) const {
#pragma unroll
    for (int j = 0; j < kCount; j += 4) {
      const int4 loaded = tiles_.keys[tile % 2][first / 16 + j / 4][threadIdx.x % kQuad];
      heads[j] = loaded.x;
      heads[j + 1] = loaded.y;
      heads[j + 2] = loaded.z;
      heads[j + 3] = loaded.w;
    }
  }

  template <int kCount>
  __device__ __forceinline__ void Epilogue(int tile, int m, const int (&products)[kCount / 2][4],
                                           const int (&heads)[kCount]) {
    const unsigned weight = 0U - ((norms_ != nullptr ? 2U : 1U) << kPlaceBits);  // the sums fit
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      int keys[kCount];
#pragma unroll
      for (int j = 0; j < kCount; ++j)
        keys[j] = static_cast<int>(products[j / 2][2 * half + j % 2] * weight + heads[j]);
      Update(tile, 2 * m + half, keys);
      minima_.Take(2 * m + half, row_keys_[2 * m + half], keys);
    }
  }

  // The least key that is `floor` or more, given one that is. As unsigned differences from the floor, the
  // lesser keys wrap around and lose, so this takes one DPX instruction a key.
  template <int kCount>
  __device__ __forceinline__ static int LeastFrom(unsigned floor, unsigned known, const int (&keys)[kCount]) {
    unsigned least = known - floor;
#pragma unroll
    for (const int key : keys) least = __viaddmin_u32(key, 0U - floor, least);
    return static_cast<int>(least + floor);
  }

  template <int kCount>
  __device__ __forceinline__ void Update(int tile, int i, const int (&keys)[kCount]) {
    if constexpr (kKeep == Keep::kNext) {
      const int place = math::Clamp(floor_index_ - tile * kTileColumns + 2, 0, kTileColumns + 1);
      best_[i] = LeastFrom(__shfl_sync(kAllLanes, floor_key_ + place, i, kQuad), best_[i], keys);
      return;
    }
    const int before = best_[i];
    int least = kKeep == Keep::kBest ? before : keys[0];
#pragma unroll
    for (int j = 0; j < kCount; j += 2) least = __vimin3_s32(least, keys[j], keys[j + 1]);
    best_[i] = min(before, least);
    if constexpr (kKeep == Keep::kBestTwo) {
      second_[i] = min(second_[i], max(before, least));
      // That misses a runner-up among these keys, which matters only if their least passes the ratio test.
      if (__any_sync(kAllLanes, least <= limits_[i])) {
        // A tile's keys all differ. Only the runner-up's cost counts, so a known one can take the last place.
        second_[i] = LeastFrom(best_[i] + 1U, second_[i] | kPlaceMask, keys);
      }
    }
  }

  Columns minima_;
  ColumnTiles& tiles_;
  const std::uint8_t* columns_;
  const std::uint32_t* norms_;
  int count_;
  int begin_;
  int end_;

  RowFragments fragments_;
  int row_term_ = 0;
  unsigned row_keys_[kQuad];  // the quad's row terms, above their numbers in the block
  unsigned ratio_bound_ = UINT32_MAX;
  int floor_key_ = 0;
  int floor_index_ = 0;
  int best_[kQuad];  // for each of the quad's rows, among this lane's columns
  int second_[kQuad];
  int index_[kQuad];
  int limits_[kQuad];  // by RatioLimit, after the tile before
};

}  // namespace cudasift::device
