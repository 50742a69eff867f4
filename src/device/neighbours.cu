// The nearest two columns of each row, and the nearest row of each column, from |a|^2 + |b|^2 - 2 a.b in
// integers. The distances never leave the registers.
//
// A block owns 128 rows and one part of the columns, which passes through shared memory a tile at a time. A
// warp owns 32 of the rows. Distances are compared as keys: without the term that a whole row or column
// shares, and with the place in the tile in the low bits, so that one minimum also finds the first of equals.
#include <climits>

#include "device/match.hpp"
#include "device/warp.cuh"

namespace cudasift::device {
namespace {

constexpr int kSide = 128;  // the rows of a block, the columns of a tile, and the threads
constexpr int kChunks = kDescriptorSize / 16;
constexpr int kPlaceBits = 8;
constexpr int kPlaceMask = (1 << kPlaceBits) - 1;
constexpr int kNoKey = INT_MAX;

struct Job {
  Search search;
  math::Gate gate;
};

struct ColumnTile {
  uint4 chunks[kSide][kChunks];  // odd columns have their halves swapped, so that no reads share a bank
  int keys[kSide];
  float2 positions[kSide];
};

// A lane's four rows are g, g + 8, g + 16 and g + 24 of its warp's.
struct Rows {
  std::uint32_t fragments[2][4][4];
  int keys[4];
  math::Locus loci[4];
  int best[4];
  int second[4];
  int index[4];
};

__device__ __forceinline__ int RowInBlock(int i) {
  return static_cast<int>(threadIdx.x) / kWarp * kWarp + Lane() / 4 + 8 * i;
}

// A product does not depend on the order of its terms, so lane t simply takes the chunks t and t + 4.
template <bool kGuided>
__device__ __forceinline__ void LoadRows(const Job& job, int count, Rows& rows) {
  const math::FeatureArrays& a = job.search.a;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int row = static_cast<int>(blockIdx.x) * kSide + RowInBlock(i);
    const bool real = row < count;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      uint4 chunk{};
      if (real) chunk = reinterpret_cast<const uint4*>(a.descriptors)[row * kChunks + 4 * half + Lane() % 4];
      rows.fragments[i / 2][2 * half][i % 2] = chunk.x;
      rows.fragments[i / 2][2 * half][i % 2 + 2] = chunk.y;
      rows.fragments[i / 2][2 * half + 1][i % 2] = chunk.z;
      rows.fragments[i / 2][2 * half + 1][i % 2 + 2] = chunk.w;
    }
    rows.keys[i] = real ? static_cast<int>(a.norms[row] << kPlaceBits) + RowInBlock(i) : kNoKey;
    rows.loci[i] = {};
    if (kGuided && real) rows.loci[i] = math::MakeLocus(job.gate, a.keypoints[row].x, a.keypoints[row].y);
    rows.best[i] = rows.second[i] = kNoKey;
    rows.index[i] = 0;
  }
}

// A column's place counts from 1, so that an earlier tile's key, with its place cleared, wins a tie.
struct ColumnHead {
  int key = kNoKey;
  float2 position = {};
};

template <bool kGuided>
__device__ __forceinline__ ColumnHead StartLoading(const math::FeatureArrays& b, int first, int count,
                                                   ColumnTile& tile) {
  const int thread = static_cast<int>(threadIdx.x);
#pragma unroll
  for (int turn = 0; turn < kChunks; ++turn) {
    const int column = turn * (kSide / kChunks) + thread / kChunks;
    uint4* to = &tile.chunks[column][thread % kChunks ^ column % 2 * 4];
    if (first + column < count) {
      CopyAsync16(
          to, reinterpret_cast<const uint4*>(b.descriptors) + (first + column) * kChunks + thread % kChunks);
    } else {
      *to = {};
    }
  }
  ColumnHead head;
  if (first + thread < count) {
    head.key = static_cast<int>(b.norms[first + thread] << kPlaceBits) + thread + 1;
    if (kGuided) head.position = {b.keypoints[first + thread].x, b.keypoints[first + thread].y};
  }
  return head;
}

// The least of value i over the lanes of equal t goes to the lane with g = i.
__device__ __forceinline__ int FoldColumns(int (&values)[8]) {
#pragma unroll
  for (int half = 4; half > 0; half /= 2) {
    const bool upper = (Lane() & 4 * half) != 0;
#pragma unroll
    for (int i = 0; i < half; ++i) {
      const int given = __shfl_xor_sync(kAllLanes, upper ? values[i] : values[i + half], 4 * half);
      values[i] = min(upper ? values[i + half] : values[i], given);
    }
  }
  return values[0];
}

// The warp's rows against the eight columns from `first` on. A lane sees the columns 2 t and 2 t + 1 of them.
template <bool kGuided>
__device__ __forceinline__ void CompareEight(const math::Gate& gate, const ColumnTile& tile, int first,
                                             Rows& rows, int* column_keys) {
  const int g = Lane() / 4;
  const int t = Lane() % 4;
  int products[2][4] = {};
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const uint4 chunk = tile.chunks[first + g][(4 * half + t) ^ g % 2 * 4];
#pragma unroll
    for (int m = 0; m < 2; ++m) {
      MultiplyBytes(products[m], rows.fragments[m][2 * half], chunk.x, chunk.y);
      MultiplyBytes(products[m], rows.fragments[m][2 * half + 1], chunk.z, chunk.w);
    }
  }
  const int2 heads = *reinterpret_cast<const int2*>(&tile.keys[first + 2 * t]);
  column_keys[0] = column_keys[1] = kNoKey;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    int keys[2];
#pragma unroll
    for (int j = 0; j < 2; ++j) {
      const unsigned term = products[i / 2][i % 2 * 2 + j] * (0U - (2U << kPlaceBits));  // the sums fit
      bool open = true;
      if constexpr (kGuided) {
        const float2 at = tile.positions[first + 2 * t + j];
        open = math::Admits(gate.model, gate.threshold, rows.loci[i], at.x, at.y);
      }
      keys[j] = open ? static_cast<int>(term + (j == 0 ? heads.x : heads.y)) : kNoKey;
      column_keys[j] = min(column_keys[j], open ? static_cast<int>(term + rows.keys[i]) : kNoKey);
    }
    const int low = min(keys[0], keys[1]);
    rows.second[i] = min(min(rows.second[i], max(keys[0], keys[1])), max(rows.best[i], low));
    rows.best[i] = min(rows.best[i], low);
  }
}

__device__ __forceinline__ std::uint32_t Distance(int key, int shared_key) {
  return key == kNoKey ? math::kNoDistance : (key >> kPlaceBits) + (shared_key >> kPlaceBits);
}

__device__ __forceinline__ void WriteRows(const Search& search, const Rows& rows) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    Neighbours own{Distance(rows.best[i], rows.keys[i]), Distance(rows.second[i], rows.keys[i]),
                   rows.index[i]};
#pragma unroll
    for (int step = 1; step < 4; step *= 2) {
      own.Merge({__shfl_xor_sync(kAllLanes, own.best, step), __shfl_xor_sync(kAllLanes, own.second, step),
                 __shfl_xor_sync(kAllLanes, own.index, step)});
    }
    if (Lane() % 4 != i || rows.keys[i] == kNoKey) continue;
    search.neighbours[static_cast<std::size_t>(blockIdx.y) * search.a.capacity + blockIdx.x * kSide +
                      RowInBlock(i)] = own;
  }
}

template <bool kMutual, bool kGuided>
__global__ void __launch_bounds__(kSide, kGuided ? 3 : 4) CompareTiles(const __grid_constant__ Job job) {
  __shared__ ColumnTile tiles[2];
  __shared__ int nearest_rows[2][kSide / kWarp][kSide];
  FollowPreviousKernel();
  const Search& search = job.search;
  const int thread = static_cast<int>(threadIdx.x);
  const int row_count = search.a.summary.resident->rows;
  const int column_count = search.b.summary.resident->rows;
  const int first_row = static_cast<int>(blockIdx.x) * kSide;
  if (first_row >= row_count) return;
  const int tile_count = math::DivideUp(column_count, kSide);
  const int begin = tile_count * static_cast<int>(blockIdx.y) / search.parts;
  const int end = tile_count * static_cast<int>(blockIdx.y + 1) / search.parts;

  ColumnHead head;
  if (begin < end) head = StartLoading<kGuided>(search.b, begin * kSide, column_count, tiles[begin % 2]);
  Rows rows;
  LoadRows<kGuided>(job, row_count, rows);

  int last_key = kNoKey;  // of the thread's column in the tile before
  for (int number = begin;; ++number) {
    ColumnTile& tile = tiles[number % 2];
    tile.keys[thread] = head.key;
    if (kGuided) tile.positions[thread] = head.position;
    AwaitCopies();
    __syncthreads();
    if (kMutual && last_key != kNoKey) {
      int key = kNoKey;
      for (const auto& keys : nearest_rows[(number - 1) % 2]) key = min(key, keys[thread]);
      if (key != kNoKey) {
        atomicMin(&search.stamped.words[(number - 1) * kSide + thread],
                  search.stamped.Word(Distance(key, last_key), first_row + (key & kPlaceMask)));
      }
    }
    if (number == end) break;
    last_key = head.key;
    if (number + 1 < end) {
      head = StartLoading<kGuided>(search.b, (number + 1) * kSide, column_count, tiles[(number + 1) % 2]);
    }

#pragma unroll 2
    for (int first = 0; first < kSide; first += 32) {
      int column_keys[8];
#pragma unroll
      for (int i = 0; i < 4; ++i)
        CompareEight<kGuided>(job.gate, tile, first + 8 * i, rows, column_keys + 2 * i);
      if constexpr (kMutual) {
        const int g = Lane() / 4;
        nearest_rows[number % 2][thread / kWarp][first + g / 2 * 8 + Lane() % 4 * 2 + g % 2] =
            FoldColumns(column_keys);
      }
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int place = rows.best[i] & kPlaceMask;
      if (place == 0 || rows.best[i] == kNoKey) continue;
      rows.index[i] = number * kSide + place - 1;
      rows.best[i] -= place;
    }
  }
  WriteRows(search, rows);
}

}  // namespace

Search::Search(const math::FeatureArrays& rows, const math::FeatureArrays& columns, const Hardware& hardware)
    : a(rows), b(columns) {
  const int fill = 4 * hardware.multiprocessors / math::DivideUp(math::Max(a.capacity, 1), kSide);
  parts = math::Clamp(math::Min(fill, math::DivideUp(b.capacity, kSide)), 1, kMostParts);
}

Kernel FindNeighbours(const Search& search, bool mutual, const math::Gate& gate) {
  const auto plain = mutual ? CompareTiles<true, false> : CompareTiles<false, false>;
  const auto guided = mutual ? CompareTiles<true, true> : CompareTiles<false, true>;
  const dim3 blocks(math::DivideUp(math::Max(search.a.capacity, 1), kSide), search.parts);
  return {"neighbours", gate.enabled ? guided : plain, blocks, kSide, Job{search, gate}};
}

}  // namespace cudasift::device
