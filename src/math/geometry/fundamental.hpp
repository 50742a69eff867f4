// The fundamental matrix F of two views: b' F a = 0. Points and lengths are in a Frame.
#pragma once

#include "math/geometry/fit.hpp"
#include "math/geometry/least_squares.hpp"

namespace cudasift::math {

// The real roots of x^3 + a x^2 + b x + c, and how many there are.
CUDASIFT_HD int CubicRoots(float a, float b, float c, float (&roots)[3]) {
  const float shift = a * (1.0F / 3);
  const float q = shift * shift - b * (1.0F / 3);
  const float r = shift * shift * shift + (c - shift * b) / 2;
  const float excess = r * r - q * q * q;
  if (excess >= 0) {
    const float u = -copysignf(cbrtf(fabsf(r) + sqrtf(excess)), r);
    roots[0] = u + (u == 0 ? 0 : FastDivide(q, u)) - shift;
    return 1;
  }
  const float radius = sqrtf(q);
  const float cosine = cosf(acosf(Clamp(FastDivide(r, q * radius), -1.0F, 1.0F)) * (1.0F / 3));
  const float across = sqrtf(Max(3 - 3 * cosine * cosine, 0.0F));
  roots[0] = -2 * radius * cosine - shift;
  roots[1] = radius * (cosine + across) - shift;
  roots[2] = radius * (cosine - across) - shift;
  return 3;
}

struct Fundamental {
  static constexpr int kMinimalPairs = 7;
  static constexpr int kMostSolutions = 3;
  static constexpr int kLocalSteps = 5;
  static constexpr int kFinalSteps = 4;

  // Through seven pairs: the matrices of rank 2 in the pencil that they leave free.
  static CUDASIFT_HD int Solve(const Pair (&pairs)[7], float /*threshold*/, Nine<float> (&solutions)[3]) {
    Nine<float> first{};
    Nine<float> second{};
    Pencil(pairs, first, second);
    const bool swap = fabsf(Determinant(first)) > fabsf(Determinant(second));
    const Nine<float> base = swap ? second : first;
    const Nine<float> along = swap ? first : second;

    const float inverse = FastDivide(1, Determinant(along));
    float roots[3] = {};
    const int count = CubicRoots(Dot(Cofactors(along), base) * inverse, Dot(Cofactors(base), along) * inverse,
                                 Determinant(base) * inverse, roots);
    CUDASIFT_UNROLLED
    for (int i = 0; i < 3; ++i) solutions[i] = Unit(WithRankTwo(Plus(base, roots[i], along), along));
    return count;
  }

  // Sampson's: to first order, how far the two points must move to fit.
  static CUDASIFT_HD float SquaredError(const Nine<float>& f, const Pair& p) {
    const Misfit misfit = MisfitOf(f, p);
    return FastDivide(misfit.value * misfit.value, misfit.squared_slope);
  }

  template <class Sums>
  static CUDASIFT_HD void AddPair(const Nine<float>& f, const Pair& p, float weight, Sums& sums) {
    const Misfit misfit = MisfitOf(f, p);
    const float inverse = InverseSqrt(misfit.squared_slope);
    const float w = weight > 0 ? inverse : 0;
    const float pull = misfit.value * w * w;
    const Pair& slope = misfit.slope;
    const Pair nearest{p.ax - pull * slope.ax, p.ay - pull * slope.ay, p.bx - pull * slope.bx,
                       p.by - pull * slope.by};
    AddResidual<0b111'111'111U>(Times(w, Terms(nearest)), misfit.value * w, weight, sums);
  }

  // The step, and then back to rank 2 in the direction that costs least.
  static CUDASIFT_HD Nine<float> Improved(const Nine<float>& f, const NormalEquations& equations) {
    const Nine<float> normal = Cofactors(f);
    const Nine<float> cheapest = equations.Solve(normal);
    const Nine<float> step = equations.Step();
    const float excess = FastDivide(Dot(normal, step), Dot(normal, cheapest));
    const Nine<float> moved = WithRankTwo(Plus(Plus(f, -1.0F, step), excess, cheapest), cheapest);
    return Unit(WithRankTwo(moved, Cofactors(moved)));
  }

  static CUDASIFT_HD bool IsPossible(const Nine<float>& f) {
    const Nine<float> cofactors = Cofactors(f);
    return Dot(cofactors, cofactors) > 1e-10F;  // its rank is not 1
  }

  // As Model::kFundamental has it, with its largest element positive.
  static CUDASIFT_HD Nine<double> InPixels(const Frame& frame, Nine<double> f) {
    for (int i = 0; i < 2; ++i) f = WithRankTwo(f, Cofactors(f));
    const Nine<double> second{{frame.scale, 0, 0, 0, frame.scale, 0, frame.origin.bx, frame.origin.by, 1}};
    const Nine<double> pixels = Product(second, Product(f, FirstIntoFrame(frame)));
    double largest = 0;
    CUDASIFT_UNROLLED
    for (const double element : pixels.at) largest = fabs(element) > fabs(largest) ? element : largest;
    return Times(copysign(1 / sqrt(Dot(pixels, pixels)), largest), pixels);
  }

 private:
  // b' F a, and its gradient in the four coordinates.
  struct Misfit {
    float value;
    Pair slope;
    float squared_slope;
  };

  static CUDASIFT_HD Misfit MisfitOf(const Nine<float>& f, const Pair& p) {
    const Pair s{f[0] * p.bx + (f[3] * p.by + f[6]), f[1] * p.bx + (f[4] * p.by + f[7]),
                 f[0] * p.ax + (f[1] * p.ay + f[2]), f[3] * p.ax + (f[4] * p.ay + f[5])};
    return {s.bx * p.bx + (s.by * p.by + (f[6] * p.ax + (f[7] * p.ay + f[8]))), s,
            s.ax * s.ax + s.ay * s.ay + s.bx * s.bx + s.by * s.by};
  }

  // What each element of F is multiplied by in b' F a.
  static CUDASIFT_HD Nine<float> Terms(const Pair& p) {
    return {{p.bx * p.ax, p.bx * p.ay, p.bx, p.by * p.ax, p.by * p.ay, p.by, p.ax, p.ay, 1}};
  }

  // One Newton step towards a determinant of 0.
  template <class T>
  static CUDASIFT_HD Nine<T> WithRankTwo(const Nine<T>& f, const Nine<T>& direction) {
    return Plus(f, -Determinant(f) / Dot(Cofactors(f), direction), direction);
  }

  // Two orthonormal matrices that fit the pairs, by Householder's reflections: they need no pivots.
  static CUDASIFT_HD void Pencil(const Pair (&pairs)[7], Nine<float>& first, Nine<float>& second) {
    Nine<float> mirrors[7];
    CUDASIFT_UNROLLED
    for (int i = 0; i < 7; ++i) {
      Nine<float> row = Terms(pairs[i]);
      CUDASIFT_UNROLLED
      for (int k = 0; k < 7; ++k) {
        if (k >= i) continue;
        Reflect(mirrors[k], k, row);
        row[k] = 0;
      }
      row[i] += copysignf(sqrtf(Dot(row, row)) + 1e-15F, row[i]);
      mirrors[i] = Unit(row);
    }
    first[7] = second[8] = 1;
    CUDASIFT_UNROLLED
    for (int k = 6; k >= 0; --k) {
      Reflect(mirrors[k], k, first);
      Reflect(mirrors[k], k, second);
    }
  }

  // The mirror's elements before `start` are 0.
  static CUDASIFT_HD void Reflect(const Nine<float>& mirror, int start, Nine<float>& x) {
    float height = 0;
    CUDASIFT_UNROLLED
    for (int i = 0; i < 9; ++i) {
      if (i >= start) height += mirror[i] * x[i];
    }
    CUDASIFT_UNROLLED
    for (int i = 0; i < 9; ++i) {
      if (i >= start) x[i] -= 2 * height * mirror[i];
    }
  }
};

}  // namespace cudasift::math
