// The pieces of a separable blur. Every kernel adds in this order, so all give the same bits.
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

// Filters of one column share the sums of the pairs.
template <int kRadius>
__device__ __forceinline__ float Blur(const float* centre, const float* taps) {
  if (kRadius == 0) return *centre;
  float sum = __fmul_rn(centre[0], taps[0]);
#pragma unroll
  for (int i = 1; i <= kRadius; ++i) sum = fmaf(__fadd_rn(centre[-i], centre[i]), taps[i], sum);
  return sum;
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
    pixel += static_cast<std::size_t>(top) * plane.pitch;
#pragma unroll
    for (int i = 0; i < kCount; ++i) column[i] = *Advance(pixel, plane.pitch, i * sizeof(float));
  } else {
#pragma unroll
    for (int i = 0; i < kCount; ++i) {
      column[i] = pixel[static_cast<std::size_t>(math::Clamp(top + i, 0, plane.height - 1)) * plane.pitch];
    }
  }
}

// Those of four pixels from (x, y) on that lie in the plane.
__device__ __forceinline__ void StoreQuad(const Plane& plane, int x, int y, const float (&quad)[4]) {
  if (y >= plane.height) return;
  float* pixel = plane.pixels + static_cast<std::size_t>(y) * plane.pitch + x;
  if (x + 4 <= plane.width && reinterpret_cast<std::uintptr_t>(pixel) % sizeof(float4) == 0) {
    *reinterpret_cast<float4*>(pixel) = {quad[0], quad[1], quad[2], quad[3]};
    return;
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (x + i < plane.width) pixel[i] = quad[i];
  }
}

}  // namespace cudasift::device
