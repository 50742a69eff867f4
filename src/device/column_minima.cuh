// The cross-check within the one pass of nearest_scan.cuh: each column's nearest row.
//
// A row's key for a column, plus the row's own term and number, orders the rows by cost and then by number.
// The minimum goes over a lane's four rows in registers, over a warp's through a transpose in shared memory,
// over a block's by atomics there, and over all blocks by atomics in global memory.
#pragma once

#include "device/byte_products.cuh"
#include "device/match.hpp"

namespace cudasift::device {

inline constexpr int kPlaceBits = 8;  // of a key: see nearest_scan.cuh
inline constexpr int kPlaceMask = (1 << kPlaceBits) - 1;

// A tile's per-column words lie in the order of the D fragment: lane t has its four of each 16 side by side.
__device__ __forceinline__ unsigned SlotOf(unsigned column) {
  return column / 16 * 16 + column % 8 / 2 * 4 + column % 16 / 8 * 2 + column % 2;
}

// For a scan that needs only the rows' neighbours.
struct NoColumnMinima {
  template <int kCount>
  __device__ __forceinline__ void Take(int /*row*/, unsigned /*row_key*/, const int (&/*keys*/)[kCount]) {}
  __device__ __forceinline__ void Fold(int /*tile*/, int /*first*/, int /*columns*/) {}
  __device__ __forceinline__ void Publish(int /*tile*/) {}
};

class ColumnMinima {
 public:
  struct Shared {
    uint4 transpose[kBlockRows / kWarp][2][kWarp + kQuad];  // padded against bank conflicts
    unsigned least[2][kTileColumns];                        // of this tile and the last
  };

  // Each of the `count` words becomes the least of itself and (cost << 32 | row).
  __device__ __forceinline__ ColumnMinima(Shared& shared, unsigned long long* words, int count)
      : shared_(shared), words_(words), count_(count) {
    static_assert(kBlockRows == 2 * kTileColumns);
    shared.least[threadIdx.x / kTileColumns][threadIdx.x % kTileColumns] = UINT32_MAX;
  }

  // The keys of the quad's row `row`, which goes from 0 to 3, for this lane's columns.
  template <int kCount>
  __device__ __forceinline__ void Take(int row, unsigned row_key, const int (&keys)[kCount]) {
#pragma unroll
    for (int j = 0; j < kCount; ++j)
      least_[j] = row == 0 ? keys[j] + row_key : __viaddmin_u32(keys[j], row_key, least_[j]);
  }

  // After the four rows have taken so many columns from `first` on.
  __device__ __forceinline__ void Fold(unsigned tile, int first, int columns) {
    auto& lines = shared_.transpose[threadIdx.x / kWarp];
#pragma unroll
    for (int done = 0; done < columns; done += kWarp) {
      const unsigned* own = least_ + done / kQuad;
      __syncwarp();
      lines[0][Lane()] = {own[0], own[1], own[2], own[3]};
      lines[1][Lane()] = {own[4], own[5], own[6], own[7]};
      __syncwarp();
      // Matrix g is what the quad g has for the 32 slots, and a lane gets its own slot of each.
      const uint4* line = &lines[Lane() / kQuad % 2][Lane() / 8 * kQuad + Lane() % kQuad];
      std::uint32_t a[4];
      std::uint32_t b[4];
      LoadMatrices(line, a);
      LoadMatrices(line + 4 * kQuad, b);
      atomicMin(
          &shared_.least[tile % 2][first + done + Lane()],
          __vimin3_u32(__vimin3_u32(a[0], a[1], a[2]), __vimin3_u32(b[0], b[1], b[2]), min(a[3], b[3])));
    }
  }

  // After a barrier behind the tile's last Fold. The threads that load no keys do it.
  __device__ __forceinline__ void Publish(unsigned tile) {
    if (threadIdx.x < kTileColumns) return;
    const unsigned column = threadIdx.x - kTileColumns;
    unsigned& least = shared_.least[tile % 2][SlotOf(column)];
    const unsigned key = least - (column + 1);
    least = UINT32_MAX;
    if (tile * kTileColumns + column >= count_) return;
    atomicMin(words_ + (tile * kTileColumns + column), static_cast<unsigned long long>(key >> kPlaceBits)
                                                               << 32 |
                                                           (blockIdx.x * kBlockRows + (key & kPlaceMask)));
  }

 private:
  Shared& shared_;
  unsigned long long* words_;
  int count_;
  unsigned least_[kWarpgroupColumns / kQuad];
};

}  // namespace cudasift::device
