// Dot products of byte descriptors on the int8 tensor cores: a warp's 32 rows (the MMA's operand A, in
// registers) times some columns (operand B, in shared memory). Hopper does it with wgmma, where the four
// warps of a warpgroup share B; other GPUs with mma.sync. The fragments are the same.
// With g = lane / 4 and t = lane % 4:
//
//   A, for each m of 2 and each k of 4                   D, for each m of 2 and each n
//
//                 bytes 32 k + 4 t ...                                 columns 8 n + 2 t ...
//                 + 0 to 3    + 16 to 19                                + 0        + 1
//               +-----------+-----------+                           +----------+----------+
//   row g       |   a[0]    |   a[2]    |               row g       |   d[0]   |   d[1]   |
//   row g + 8   |   a[1]    |   a[3]    |               row g + 8   |   d[2]   |   d[3]   |
//               +-----------+-----------+                           +----------+----------+
//
// So the four lanes of a quad share four rows, and each sees a quarter of the columns. We give the quad's
// row i = 2 m + (0 or 1) the descriptor of the quad's thread i.
//
//   B, a descriptor a line, with the 128-byte swizzle: 16-byte chunk c of column j is at c ^ (j % 8)
//
//   column 0   | 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7 |       wgmma reads this layout itself. For mma.sync,
//   column 1   | 1 | 0 | 3 | 2 | 5 | 4 | 7 | 6 |       ldmatrix reads one chunk of eight columns
//   column 2   | 2 | 3 | 0 | 1 | 6 | 7 | 4 | 5 |       without a bank conflict.
#pragma once

#include "cudasift/features.hpp"
#include "device/warp.cuh"

namespace cudasift::device {

inline constexpr int kChunks = kDescriptorSize / 16;
inline constexpr int kQuad = 4;
inline constexpr int kWarpColumns = 32;       // at a time by mma.sync, for both m
inline constexpr int kWarpgroupColumns = 64;  // at a time by wgmma, for one m

using RowFragments = std::uint32_t[2][4][4];  // by m and k
using SwizzledColumn = uint4[kChunks];        // the first of eight is aligned to 1024 bytes

// Lane t's value i becomes lane i's value t.
__device__ __forceinline__ void TransposeInQuad(std::uint32_t (&values)[kQuad]) {
#pragma unroll
  for (int step = 1; step < kQuad; step *= 2) {
    const bool upper = (Lane() & step) != 0;
#pragma unroll
    for (int i = 0; i < kQuad; ++i) {
      if ((i & step) != 0) continue;
      const std::uint32_t low = values[i];
      const std::uint32_t high = values[i + step];
      const std::uint32_t given = __shfl_xor_sync(kAllLanes, upper ? low : high, step);
      values[i] = upper ? given : low;
      values[i + step] = upper ? high : given;
    }
  }
}

// Each thread names its own row of `descriptors`, or -1 for zeros.
__device__ __forceinline__ void LoadRowFragments(const std::uint8_t* descriptors, int own_row,
                                                 RowFragments& a) {
  uint4 chunks[kQuad][2] = {};
#pragma unroll
  for (int i = 0; i < kQuad; ++i) {
    const int row = __shfl_sync(kAllLanes, own_row, i, kQuad);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (row < 0) continue;
      chunks[i][half] =
          reinterpret_cast<const uint4*>(descriptors)[row * kChunks + 4 * half + Lane() % kQuad];
    }
  }
#pragma unroll
  for (int i = 0; i < kQuad; ++i) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const uint4& chunk = chunks[i][half];
      std::uint32_t words[kQuad] = {chunk.x, chunk.y, chunk.z, chunk.w};
      TransposeInQuad(words);
#pragma unroll
      for (int c = 0; c < kQuad; ++c) a[i / 2][2 * half + c / 2][i % 2 + c % 2 * 2] = words[c];
    }
  }
}

__device__ __forceinline__ void MultiplyInWarp(const RowFragments& a, const SwizzledColumn* columns,
                                               int (&d)[2][kWarpColumns / 8][4]) {
#pragma unroll
  for (int n = 0; n < kWarpColumns / 8; ++n) {
#pragma unroll
    for (int i = 0; i < 8; ++i) d[i / 4][n][i % 4] = 0;
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      std::uint32_t b[4];
      LoadMatrices(&columns[8 * n + Lane() % 8][(4 * half + Lane() / 8) ^ Lane() % 8], b);
#pragma unroll
      for (int m = 0; m < 2; ++m) {
        MultiplyBytes(d[m][n], a[m][2 * half], b[0], b[1]);
        MultiplyBytes(d[m][n], a[m][2 * half + 1], b[2], b[3]);
      }
    }
  }
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
inline constexpr bool kHasWgmma = true;

// Starts d = a b for one m. The four warps of the warpgroup call it together.
__device__ __forceinline__ void StartInWarpgroup(const std::uint32_t (&a)[4][4],
                                                 const SwizzledColumn* columns, int (&d)[8][4]) {
  // The matrix descriptor, in units of 16 bytes: the address, 64 from eight columns to the next, the swizzle.
  const std::uint64_t b = __cvta_generic_to_shared(columns) % (1U << 18) / 16 | 64ULL << 32 | 1ULL << 62;
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#define CUDASIFT_FOUR(n) "+r"(d[n][0]), "+r"(d[n][1]), "+r"(d[n][2]), "+r"(d[n][3])
#pragma unroll
  for (int k = 0; k < 4; ++k) {
    asm volatile(
        "{ .reg .pred add; setp.ne.b32 add, %37, 0;"
        "wgmma.mma_async.sync.aligned.m64n64k32.s32.u8.u8 {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, "
        "%12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, "
        "%31}, "
        "{%32, %33, %34, %35}, %36, add; }"
        : CUDASIFT_FOUR(0), CUDASIFT_FOUR(1), CUDASIFT_FOUR(2), CUDASIFT_FOUR(3), CUDASIFT_FOUR(4),
          CUDASIFT_FOUR(5), CUDASIFT_FOUR(6), CUDASIFT_FOUR(7)
        : "r"(a[k][0]), "r"(a[k][1]), "r"(a[k][2]), "r"(a[k][3]), "l"(b + 2 * k), "r"(k));
  }
#undef CUDASIFT_FOUR
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

__device__ __forceinline__ void AwaitInWarpgroup(int (&d)[8][4]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
  for (int i = 0; i < 32; ++i)
    asm volatile("" : "+r"(d[i / 4][i % 4])::"memory");  // keeps reads below the wait
}

// wgmma reads shared memory through the async proxy. Each writer calls this before the barrier.
__device__ __forceinline__ void PublishToWarpgroups() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}
#else
inline constexpr bool kHasWgmma = false;
__device__ void StartInWarpgroup(const std::uint32_t (&a)[4][4], const SwizzledColumn* columns,
                                 int (&d)[8][4]);
__device__ void AwaitInWarpgroup(int (&d)[8][4]);
__device__ void PublishToWarpgroups();
#endif

}  // namespace cudasift::device
