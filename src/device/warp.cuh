// Reductions over a warp. All lanes take part, and floats are added in a fixed order.
#pragma once

#include "device/kernel.hpp"
#include "device/ptx.cuh"

namespace cudasift::device {

__device__ __forceinline__ int Lane() { return static_cast<int>(threadIdx.x % kWarp); }

template <class T>
__device__ __forceinline__ T From(int lane, T value) {
  return __shfl_sync(kAllLanes, value, lane);
}

// Shows the compiler that all lanes hold the same value. Without that it wraps each texture fetch in a loop.
__device__ __forceinline__ int Uniform(int value) { return From(0, value); }

// Over the aligned group of kLanes lanes that the mask names.
template <int kLanes = kWarp, class T, class Combine>
__device__ __forceinline__ T Reduce(T value, const Combine& combine, unsigned lanes = kAllLanes) {
#pragma unroll
  for (int step = kLanes / 2; step > 0; step /= 2)
    value = combine(value, __shfl_xor_sync(lanes, value, step));
  return value;
}

template <int kLanes = kWarp>
__device__ __forceinline__ float WarpTotal(float value, unsigned lanes = kAllLanes) {
  return Reduce<kLanes>(
      value, [](float a, float b) { return __fadd_rn(a, b); }, lanes);
}

// Of values that are not negative.
__device__ __forceinline__ float WarpLargest(float value) {
  return __uint_as_float(WarpMax(__float_as_uint(value)));
}

template <int kLanes = kWarp>
__device__ __forceinline__ float WarpMin(float value, unsigned lanes = kAllLanes) {
  return Reduce<kLanes>(
      value, [](float a, float b) { return fminf(a, b); }, lanes);
}

}  // namespace cudasift::device
