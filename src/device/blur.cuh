// The pieces of a separable Gaussian blur in FP32. Columns come first and add from the centre outwards, and
// rows add from left to right. Every kernel built from them keeps to that, so they give the same bits.
#pragma once

#include <type_traits>

#include "device/workspace.hpp"

namespace cudasift::device {

// Calls visit with each number under kCount, as a constant.
template <int kCount, class Visit>
__device__ __forceinline__ void Unrolled(const Visit& visit) {
  if constexpr (kCount > 0) {
    Unrolled<kCount - 1>(visit);
    visit(std::integral_constant<int, kCount - 1>());
  }
}

// The pixels that a tile keeps on each side for a blur of this radius: whole quads.
CUDASIFT_HD constexpr int Halo(int radius) { return math::RoundUp(radius, 4); }

// Filters of one column share the sums of the pairs.
template <int kRadius>
__device__ __forceinline__ float Blur(const float* centre, const float* taps) {
  if (kRadius == 0) return *centre;
  float sum = __fmul_rn(centre[0], taps[0]);
#pragma unroll
  for (int i = 1; i <= kRadius; ++i) sum = fmaf(__fadd_rn(centre[-i], centre[i]), taps[i], sum);
  return sum;
}

// kCount pixels of a row, which share nothing. Each pixel is used for all its sums at once, which spares the
// register file.
template <int kRadius, int kCount>
__device__ __forceinline__ void BlurRun(const float* first, const float* taps, float (&sums)[kCount]) {
#pragma unroll
  for (int x = -kRadius; x < kCount + kRadius; ++x) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const int distance = x < i ? i - x : x - i;
      if (x == i - kRadius) {
        sums[i] = kRadius == 0 ? first[x] : __fmul_rn(first[x], taps[kRadius]);
      } else if (distance <= kRadius) {
        sums[i] = fmaf(first[x], taps[distance], sums[i]);
      }
    }
  }
}

// From aligned shared memory to registers.
template <int kCount>
__device__ __forceinline__ void LoadQuads(const float* from, float* to) {
#pragma unroll
  for (int i = 0; i < kCount; i += 4) {
    const float4 quad = *reinterpret_cast<const float4*>(from + i);
    to[i] = quad.x;
    to[i + 1] = quad.y;
    to[i + 2] = quad.z;
    to[i + 3] = quad.w;
  }
}

// kCount pixels from (x, top) down, with the edge pixels repeated.
template <int kCount>
__device__ __forceinline__ void LoadColumn(const Plane& plane, int x, int top, float (&column)[kCount]) {
  const float* pixel = plane.pixels + math::Clamp(x, 0, plane.width - 1);
  if (top >= 0 && top + kCount <= plane.height) {
    const std::size_t stride = sizeof(float) * static_cast<unsigned>(plane.pitch);
    const char* row = reinterpret_cast<const char*>(pixel) + static_cast<unsigned>(top) * stride;
#pragma unroll
    for (int i = 0; i < kCount; ++i, row += stride) column[i] = *reinterpret_cast<const float*>(row);
  } else {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      column[i] = pixel[static_cast<std::size_t>(math::Clamp(top + i, 0, plane.height - 1)) * plane.pitch];
    }
  }
}

// Those of four pixels a row, from (x, y) on, that lie in the plane.
template <int kRows>
__device__ __forceinline__ void StoreQuads(const Plane& plane, int x, int y, const float (&quads)[kRows][4]) {
  float* first = plane.pixels + static_cast<std::size_t>(y) * plane.pitch + x;
  const bool aligned = (reinterpret_cast<std::uintptr_t>(first) / sizeof(float) | plane.pitch) % 4 == 0;
  if (aligned && x + 4 <= plane.width && y + kRows <= plane.height) {
#pragma unroll
    for (int row = 0; row < kRows; ++row, first += plane.pitch) {
      *reinterpret_cast<float4*>(first) = {quads[row][0], quads[row][1], quads[row][2], quads[row][3]};
    }
    return;
  }
#pragma unroll
  for (int i = 0; i < 4 * kRows; ++i) {
    if (x + i % 4 < plane.width && y + i / 4 < plane.height)
      first[i / 4 * plane.pitch + i % 4] = quads[i / 4][i % 4];
  }
}

}  // namespace cudasift::device
