// Small things that both back ends use.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "math/compiler.hpp"

// Marks a pure function that the kernels and the CPU share. Always inlined, so that a CPU loop around it is
// compiled for that loop's vector instructions.
#ifdef __CUDACC__
#define CUDASIFT_HD __host__ __device__ __forceinline__
#else
#define CUDASIFT_HD inline CUDASIFT_INLINED
#endif

namespace cudasift::math {

inline constexpr float kTau = 6.2831853F;

template <class T>
CUDASIFT_HD constexpr T Min(T a, T b) {
  return b < a ? b : a;
}

template <class T>
CUDASIFT_HD constexpr T Max(T a, T b) {
  return a < b ? b : a;
}

template <class T>
CUDASIFT_HD constexpr T Clamp(T value, T low, T high) {
  return Min(Max(value, low), high);
}

template <class T>
CUDASIFT_HD constexpr T DivideUp(T value, T step) {
  return (value + step - 1) / step;
}

template <class T>
CUDASIFT_HD constexpr T RoundUp(T value, T step) {
  return DivideUp(value, step) * step;
}

// Positive floats are ordered as their bits are.
CUDASIFT_HD std::uint32_t Bits(float value) {
  std::uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

CUDASIFT_HD float FromBits(std::uint32_t bits) {
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

// 2^exponent, exactly, for -126 to 127.
CUDASIFT_HD float PowerOfTwo(int exponent) {
  return FromBits(static_cast<std::uint32_t>(exponent + 127) << 23U);
}

// floor(log2(value)), exactly, for a positive value.
CUDASIFT_HD int FloorLog2(float value) { return static_cast<int>(Bits(value) >> 23U) - 127; }

// The GPU's own approximations, good to about 2 units in the last place.
CUDASIFT_HD float FastDivide(float a, float b) {
#ifdef __CUDA_ARCH__
  return __fdividef(a, b);
#else
  return a / b;
#endif
}

CUDASIFT_HD float FastSqrt(float value) {
#ifdef __CUDA_ARCH__
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
#else
  return sqrtf(value);
#endif
}

CUDASIFT_HD float FastExp(float value) {
#ifdef __CUDA_ARCH__
  return __expf(value);
#else
  return expf(value);
#endif
}

// One instruction on either device, for values that are not NaN.
CUDASIFT_HD float FastMax(float a, float b) {
#ifdef __CUDA_ARCH__
  return fmaxf(a, b);
#else
  return Max(a, b);
#endif
}

CUDASIFT_HD float FastMin(float a, float b) {
#ifdef __CUDA_ARCH__
  return fminf(a, b);
#else
  return Min(a, b);
#endif
}

CUDASIFT_HD float InverseSqrt(float value) {
#ifdef __CUDA_ARCH__
  return rsqrtf(value);
#else
  return 1 / sqrtf(value);
#endif
}

// A branch-free polynomial atan2(y, x) in eighths of a turn, from -4 to 4, within 0.0002; 0 for (0, 0).
CUDASIFT_HD float Octant(float x, float y) {
  const float ax = fabsf(x);
  const float ay = fabsf(y);
  const float t = FastDivide(FastMin(ax, ay), FastMax(ax, ay) + 1e-30F);
  const float t2 = t * t;
  float angle = t * (1.2722345F + t2 * (-0.4089300F + t2 * (0.1862245F + t2 * -0.0495290F)));
  angle = ay > ax ? 2 - angle : angle;
  angle = x < 0 ? 4 - angle : angle;
  return copysignf(angle, y);
}

}  // namespace cudasift::math
