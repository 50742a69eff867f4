// The pieces of a separable Gaussian blur in FP32. Columns come first and add from the centre outwards, and
// rows add from left to right. Every kernel built from them keeps to that, so they give the same bits.
#pragma once

#include <type_traits>

#include "device/ptx.cuh"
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
template <int kRadius, int kStep = 1>
__device__ __forceinline__ float Blur(const float* centre, const float* taps) {
  if (kRadius == 0) return *centre;
  float sum = __fmul_rn(centre[0], taps[0]);
#pragma unroll
  for (int i = kStep; i <= kRadius; i += kStep)
    sum = fmaf(__fadd_rn(centre[-i], centre[i]), taps[i / kStep], sum);
  return sum;
}

// kCount pixels of a row, which share nothing. Each pixel is used for all its sums at once, which spares the
// register file.
template <int kRadius, int kStep = 1, int kCount>
__device__ __forceinline__ void BlurRun(const float* first, const float* taps, float (&sums)[kCount]) {
#pragma unroll
  for (int x = -kRadius; x < kCount + kRadius; ++x) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const int distance = x < i ? i - x : x - i;
      if (x == i - kRadius) {
        sums[i] = kRadius == 0 ? first[x] : __fmul_rn(first[x], taps[kRadius / kStep]);
      } else if (distance <= kRadius && distance % kStep == 0) {
        sums[i] = fmaf(first[x], taps[distance / kStep], sums[i]);
      }
    }
  }
}

// kCount pixels from (x, top) down, kStep rows apart, with the edge pixels repeated.
template <int kStep = 1, int kCount>
__device__ __forceinline__ void LoadColumn(const Plane& plane, int x, int top, float (&column)[kCount]) {
  const float* pixel = plane.pixels + math::Clamp(x, 0, plane.width - 1);
  CUDASIFT_ASSUME_GLOBAL(pixel);
  if (top >= 0 && top + kStep * (kCount - 1) < plane.height) {
    // With a pitch that it knows to be uniform, the compiler spends two instructions on each address, not
    // one.
    const int pitch = kStep * plane.pitch + static_cast<int>(Unhoisted(threadIdx.x) >> 16U);
    pixel += static_cast<std::ptrdiff_t>(top) * plane.pitch;
#pragma unroll
    for (int i = 0; i < kCount; ++i, pixel += pitch) column[i] = *pixel;
    asm volatile("" ::: "memory");  // merged with the loads below, it would spend four
  } else {
    const int stride = plane.pitch * static_cast<int>(sizeof(float));
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      const std::ptrdiff_t row = math::Clamp(top + kStep * i, 0, plane.height - 1);
      column[i] = *reinterpret_cast<const float*>(reinterpret_cast<const char*>(pixel) + row * stride);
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
