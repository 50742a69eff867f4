// Vectors of three.
#pragma once

#include "math/common.hpp"

// Unrolls the next loop, so that the small arrays it indexes stay in registers.
#if defined(__CUDA_ARCH__)
#define CUDASIFT_UNROLLED _Pragma("unroll")
#elif defined(__CUDACC__) || defined(__clang__)
#define CUDASIFT_UNROLLED
#else
#define CUDASIFT_UNROLLED CUDASIFT_UNROLL(9)
#endif

// Keeps the next loop a loop, where its copies would only lengthen the code.
#ifdef __CUDA_ARCH__
#define CUDASIFT_ROLLED _Pragma("unroll 1")
#elif defined(__CUDACC__) || defined(__clang__)
#define CUDASIFT_ROLLED
#else
#define CUDASIFT_ROLLED CUDASIFT_UNROLL(1)
#endif

namespace cudasift::math {

struct Vec3 {
  float x;
  float y;
  float z;
};

CUDASIFT_HD Vec3 operator+(const Vec3& a, const Vec3& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
CUDASIFT_HD Vec3 operator-(const Vec3& a, const Vec3& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
CUDASIFT_HD Vec3 operator*(float factor, const Vec3& a) { return {factor * a.x, factor * a.y, factor * a.z}; }
CUDASIFT_HD float Dot(const Vec3& a, const Vec3& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
CUDASIFT_HD Vec3 Unit(const Vec3& a) { return InverseSqrt(Dot(a, a)) * a; }

CUDASIFT_HD Vec3 Cross(const Vec3& a, const Vec3& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

}  // namespace cudasift::math
