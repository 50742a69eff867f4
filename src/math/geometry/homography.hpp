// The homography H from the first image to the second: b ~ H a. Points and lengths are in a Frame.
//
// Its sign makes the third element of H a positive for the points that both cameras see. So a point beyond
// the horizon fits nothing, and a negative determinant is a mirror image, which no two photos of a plane are.
#pragma once

#include "math/geometry/fit.hpp"
#include "math/geometry/least_squares.hpp"

namespace cudasift::math {

struct Homography {
  static constexpr int kMinimalPairs = 4;
  static constexpr int kMostSolutions = 1;
  static constexpr int kLocalSteps = 3;
  static constexpr int kFinalSteps = 2;

  // Through four pairs. There is none if three lie on a line, to within `threshold`, or if a triangle of them
  // turns over. H is the sum, over the first three, of b times the line through the other two points a, each
  // weighed so that the fourth pair fits.
  static CUDASIFT_HD int Solve(const Pair (&pairs)[4], float threshold, Nine<float> (&solutions)[1]) {
    const float least = threshold * threshold / 4;
    const Areas whole = AreasOf(pairs[0], pairs[1], pairs[2]);
    if (!(whole.a * whole.b > least)) return 0;
    Nine<float> h{};
    CUDASIFT_UNROLLED
    for (int i = 0; i < 3; ++i) {
      const Pair& p = pairs[(i + 1) % 3];
      const Pair& q = pairs[(i + 2) % 3];
      const Areas part = AreasOf(p, q, pairs[3]);
      if (!(part.a * part.b > least)) return 0;
      const float line[3] = {p.ay - q.ay, q.ax - p.ax, p.ax * q.ay - p.ay * q.ax};
      const float weight = FastDivide(part.b, part.a * whole.a);
      CUDASIFT_UNROLLED
      for (int k = 0; k < 3; ++k) {
        h[k] += weight * line[k] * pairs[i].bx;
        h[3 + k] += weight * line[k] * pairs[i].by;
        h[6 + k] += weight * line[k];
      }
    }
    solutions[0] = Unit(h);
    return 1;
  }

  // From H a to b. Not finite beyond the horizon.
  static CUDASIFT_HD float SquaredError(const Nine<float>& h, const Pair& p) {
    const float w = Max(Row(h, 2, p), 0.0F);
    const float dx = Row(h, 0, p) - p.bx * w;
    const float dy = Row(h, 1, p) - p.by * w;
    return FastDivide(dx * dx + dy * dy, w * w);
  }

  template <class Sums>
  static CUDASIFT_HD void AddPair(const Nine<float>& h, const Pair& p, float weight, Sums& sums) {
    const float inverse = FastDivide(1, Row(h, 2, p));
    const float w = weight > 0 ? inverse : 0;
    const float x = p.ax * w;
    const float y = p.ay * w;
    const float u = Row(h, 0, p) * w;
    const float v = Row(h, 1, p) * w;
    AddResidual<0b111'000'111U>({{x, y, w, 0, 0, 0, -u * x, -u * y, -u * w}}, u - p.bx, weight, sums);
    AddResidual<0b111'111'000U>({{0, 0, 0, x, y, w, -v * x, -v * y, -v * w}}, v - p.by, weight, sums);
  }

  static CUDASIFT_HD Nine<float> Improved(const Nine<float>& h, const NormalEquations& equations) {
    return Unit(Plus(h, -1.0F, equations.Step()));
  }

  static CUDASIFT_HD bool IsPossible(const Nine<float>& h) { return Determinant(h) > 0; }

  // As Model::kHomography has it.
  static CUDASIFT_HD Nine<double> InPixels(const Frame& frame, const Nine<double>& h) {
    const Nine<double> out_of_frame{{1, 0, -frame.origin.bx, 0, 1, -frame.origin.by, 0, 0, frame.scale}};
    Nine<double> pixels = Product(out_of_frame, Product(h, FirstIntoFrame(frame)));
    const double norm = sqrt(Dot(pixels, pixels));
    if (fabs(pixels[8]) < 1e-12 * norm) return Times(1 / norm, pixels);
    pixels = Times(1 / pixels[8], pixels);
    pixels[8] = 1;
    return pixels;
  }

 private:
  static CUDASIFT_HD float Row(const Nine<float>& h, int row, const Pair& p) {
    return h[3 * row] * p.ax + (h[3 * row + 1] * p.ay + h[3 * row + 2]);
  }

  // Twice the signed area of a triangle, in each image.
  struct Areas {
    float a;
    float b;
  };

  static CUDASIFT_HD Areas AreasOf(const Pair& p, const Pair& q, const Pair& r) {
    return {(q.ax - p.ax) * (r.ay - p.ay) - (q.ay - p.ay) * (r.ax - p.ax),
            (q.bx - p.bx) * (r.by - p.by) - (q.by - p.by) * (r.bx - p.bx)};
  }
};

}  // namespace cudasift::math
