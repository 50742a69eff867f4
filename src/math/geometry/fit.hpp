// Pairs of points, and a model of how they relate.
#pragma once

#include "math/common.hpp"

// Unrolls the next loop, so that the small arrays it indexes stay in registers.
#if defined(__CUDA_ARCH__)
#define CUDASIFT_UNROLLED _Pragma("unroll")
#elif defined(__CUDACC__) || defined(__clang__)
#define CUDASIFT_UNROLLED
#else
#define CUDASIFT_UNROLLED _Pragma("GCC unroll 9")
#endif

namespace cudasift::math {

// A point of the first image and its match in the second.
struct Pair {
  float ax;
  float ay;
  float bx;
  float by;
};

// A 3 x 3 matrix, row by row.
template <class T>
struct Nine {
  T at[9];

  CUDASIFT_HD T& operator[](int i) { return at[i]; }
  CUDASIFT_HD T operator[](int i) const { return at[i]; }
};

template <class T>
CUDASIFT_HD T Dot(const Nine<T>& a, const Nine<T>& b) {
  T sum = 0;
  CUDASIFT_UNROLLED
  for (int i = 0; i < 9; ++i) sum += a[i] * b[i];
  return sum;
}

// a + factor b.
template <class T>
CUDASIFT_HD Nine<T> Plus(Nine<T> a, T factor, const Nine<T>& b) {
  CUDASIFT_UNROLLED
  for (int i = 0; i < 9; ++i) a[i] += factor * b[i];
  return a;
}

template <class T>
CUDASIFT_HD Nine<T> Times(T factor, Nine<T> a) {
  CUDASIFT_UNROLLED
  for (int i = 0; i < 9; ++i) a[i] *= factor;
  return a;
}

CUDASIFT_HD Nine<float> Unit(const Nine<float>& a) { return Times(InverseSqrt(Dot(a, a)), a); }

CUDASIFT_HD Nine<double> Product(const Nine<double>& a, const Nine<double>& b) {
  Nine<double> product{};
  CUDASIFT_UNROLLED
  for (int i = 0; i < 9; ++i) {
    const int row = i - i % 3;
    product[i] = a[row] * b[i % 3] + a[row + 1] * b[3 + i % 3] + a[row + 2] * b[6 + i % 3];
  }
  return product;
}

// The gradient of the determinant.
template <class T>
CUDASIFT_HD Nine<T> Cofactors(const Nine<T>& m) {
  return {{m[4] * m[8] - m[5] * m[7], m[5] * m[6] - m[3] * m[8], m[3] * m[7] - m[4] * m[6],
           m[7] * m[2] - m[8] * m[1], m[8] * m[0] - m[6] * m[2], m[6] * m[1] - m[7] * m[0],
           m[1] * m[5] - m[2] * m[4], m[2] * m[3] - m[0] * m[5], m[0] * m[4] - m[1] * m[3]}};
}

template <class T>
CUDASIFT_HD T Determinant(const Nine<T>& m) {
  const Nine<T> cofactors = Cofactors(m);
  return m[0] * cofactors[0] + m[1] * cofactors[1] + m[2] * cofactors[2];
}

// Coordinates in which a model's own points lie around 0 and about 1 apart. There single precision is enough,
// however small a part of the images they cover and wherever the outliers are.
struct Frame {
  Pair origin;
  float scale;  // a power of two, for both images
};

CUDASIFT_HD Pair InFrame(const Frame& frame, const Pair& pair) {
  const Pair& origin = frame.origin;
  return {pair.ax * frame.scale + origin.ax, pair.ay * frame.scale + origin.ay,
          pair.bx * frame.scale + origin.bx, pair.by * frame.scale + origin.by};
}

// False if the points of either image coincide.
template <int kCount>
CUDASIFT_HD bool FrameAround(const Pair (&pairs)[kCount], Frame& frame) {
  constexpr float kEach = 1.0F / kCount;
  Pair mean{};
  CUDASIFT_UNROLLED
  for (const Pair& p : pairs) {
    mean = {mean.ax + kEach * p.ax, mean.ay + kEach * p.ay, mean.bx + kEach * p.bx, mean.by + kEach * p.by};
  }
  float spread_a = 0;
  float spread_b = 0;
  CUDASIFT_UNROLLED
  for (const Pair& p : pairs) {
    spread_a += kEach * (fabsf(p.ax - mean.ax) + fabsf(p.ay - mean.ay));
    spread_b += kEach * (fabsf(p.bx - mean.bx) + fabsf(p.by - mean.by));
  }
  if (!(spread_a * spread_b > 1e-20F)) return false;
  const float scale = PowerOfTwo(-FloorLog2(spread_a * spread_b) / 2);
  frame = {{-mean.ax * scale, -mean.ay * scale, -mean.bx * scale, -mean.by * scale}, scale};
  return true;
}

// The matrix that takes the first image's pixels into the frame.
CUDASIFT_HD Nine<double> FirstIntoFrame(const Frame& frame) {
  return {{frame.scale, 0, frame.origin.ax, 0, frame.scale, frame.origin.ay, 0, 0, 1}};
}

// A model, and how well the pairs agree with it.
struct Fit {
  Frame frame;
  Nine<float> matrix;  // of unit norm, in the frame
  float score;         // 0 where there is no model
};

}  // namespace cudasift::math
