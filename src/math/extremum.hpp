// From a pixel of the difference of Gaussians (DoG) to a ranked keypoint candidate: non-maximum suppression,
// subpixel refinement and edge rejection. docs/algorithm.md has the papers.
//
// `dog(dx, dy, ds)` is the DoG at an offset of -1, 0 or 1 from that pixel, in x, y and plane.
#pragma once

#include "cudasift/options.hpp"
#include "math/common.hpp"
#include "math/recipe.hpp"

namespace cudasift::math {

struct alignas(8) Candidate {
  float rank;  // positive; the greater, the better
  float x;     // the rest is as in Keypoint
  float y;
  float scale;
  float response;
  float edgeness;  // trace^2 / determinant of the spatial Hessian
};

// The order of the output. Candidates that it cannot tell apart give the same feature.
CUDASIFT_HD bool Precedes(const Candidate& a, const Candidate& b) {
  if (a.rank != b.rank) return a.rank > b.rank;
  if (a.y != b.y) return a.y < b.y;
  if (a.x != b.x) return a.x < b.x;
  if (a.scale != b.scale) return a.scale < b.scale;
  return a.response < b.response;
}

// The pixels this near an octave's edge are not searched.
CUDASIFT_HD int Border(const Options& options) { return options.method == Method::kClassic ? 1 : 3; }

// Non-maximum suppression in 3 x 3 x 3: whether |DoG| passes the contrast threshold and that of all 26
// neighbours. Of equal neighbours the first wins, so that a blob centred between two pixels is found once.
template <class Dog>
CUDASIFT_HD bool IsExtremum(const Dog& dog, float threshold) {
  float before = threshold;
  float after = 0;
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
  for (int i = 0; i < 13; ++i) {
    const int dx = i % 3 - 1;
    const int dy = i / 3 % 3 - 1;
    const int ds = i / 9 - 1;
    before = FastMax(before, fabsf(dog(dx, dy, ds)));
    after = FastMax(after, fabsf(dog(-dx, -dy, -ds)));
  }
  const float centre = fabsf(dog(0, 0, 0));
  return centre > before && centre >= after;
}

// The peak of the quadratic through an extremum's neighbourhood.
struct Peak {
  float dx;
  float dy;
  float ds;
  float value;
  float edgeness;
};

// Subpixel refinement (Brown and Lowe 2002): one Newton step in x, y and scale together. False for a saddle,
// or a peak a pixel or more away; kClassic instead steps along each axis alone where the peak is more than
// half a pixel away.
template <class Dog>
CUDASIFT_HD bool FitPeak(const Dog& dog, Method method, Peak& peak) {
  const float centre = dog(0, 0, 0);
  const float gx = (dog(1, 0, 0) - dog(-1, 0, 0)) / 2;
  const float gy = (dog(0, 1, 0) - dog(0, -1, 0)) / 2;
  const float gs = (dog(0, 0, 1) - dog(0, 0, -1)) / 2;
  const float xx = (dog(1, 0, 0) - centre) + (dog(-1, 0, 0) - centre);
  const float yy = (dog(0, 1, 0) - centre) + (dog(0, -1, 0) - centre);
  const float ss = (dog(0, 0, 1) - centre) + (dog(0, 0, -1) - centre);
  const float xy = ((dog(1, 1, 0) - dog(-1, 1, 0)) - (dog(1, -1, 0) - dog(-1, -1, 0))) / 4;
  const float xs = ((dog(1, 0, 1) - dog(-1, 0, 1)) - (dog(1, 0, -1) - dog(-1, 0, -1))) / 4;
  const float ys = ((dog(0, 1, 1) - dog(0, -1, 1)) - (dog(0, 1, -1) - dog(0, -1, -1))) / 4;

  const float spatial = xx * yy - xy * xy;
  if (!(spatial > 0)) return false;
  peak.edgeness = FastDivide((xx + yy) * (xx + yy), spatial);

  const float cxx = yy * ss - ys * ys;  // cofactors of the Hessian
  const float cxy = ys * xs - xy * ss;
  const float cxs = xy * ys - yy * xs;
  const float cyy = xx * ss - xs * xs;
  const float cys = xy * xs - xx * ys;
  const float inverse = FastDivide(-1, xx * cxx + xy * cxy + xs * cxs);
  peak.dx = (cxx * gx + cxy * gy + cxs * gs) * inverse;
  peak.dy = (cxy * gx + cyy * gy + cys * gs) * inverse;
  peak.ds = (cxs * gx + cys * gy + spatial * gs) * inverse;

  const auto within = [&](float reach) {
    return fabsf(peak.dx) < reach && fabsf(peak.dy) < reach && fabsf(peak.ds) < reach;
  };
  if (method == Method::kClassic && !within(0.5F)) {
    peak.dx = FastDivide(-gx, xx);
    peak.dy = FastDivide(-gy, yy);
    peak.ds = FastDivide(-gs, ss);
  }
  peak.value = centre + (gx * peak.dx + gy * peak.dy + gs * peak.ds) / 2;
  return within(1);
}

// Fits the position again in the plane at the peak's own scale, with each derivative smoothed across its
// direction. It stays as it is if that finds no peak within a pixel.
template <class Dog>
CUDASIFT_HD void RefinePosition(const Dog& dog, Peak& peak) {
  const float up = peak.ds * (peak.ds + 1) / 2;
  const float down = peak.ds * (peak.ds - 1) / 2;
  const auto at = [&](int x, int y) {
    return dog(x, y, 0) + up * (dog(x, y, 1) - dog(x, y, 0)) + down * (dog(x, y, -1) - dog(x, y, 0));
  };
  const auto column = [&](int x) { return 2 * at(x, 0) + (at(x, -1) + at(x, 1)); };
  const auto row = [&](int y) { return 2 * at(0, y) + (at(-1, y) + at(1, y)); };
  const float gx = (column(1) - column(-1)) / 2;
  const float gy = (row(1) - row(-1)) / 2;
  const float xx = (column(1) - column(0)) + (column(-1) - column(0));
  const float yy = (row(1) - row(0)) + (row(-1) - row(0));
  const float xy = (at(1, 1) - at(-1, 1)) - (at(1, -1) - at(-1, -1));
  const float determinant = xx * yy - xy * xy;
  const float dx = FastDivide(xy * gy - yy * gx, determinant);
  const float dy = FastDivide(xy * gx - xx * gy, determinant);
  if (!(determinant > 0 && fabsf(dx) < 1 && fabsf(dy) < 1)) return;
  peak.dx = dx;
  peak.dy = dy;
}

// A pixel of one of an octave's DoG planes, which have this size.
struct Site {
  int octave;
  int plane;
  int x;
  int y;
  int width;
  int height;
};

// Refines the extremum, rejects edge responses by the Hessian (Lowe 2004), ranks it, and limits its scale.
template <class Dog>
CUDASIFT_HD bool MakeCandidate(const Dog& dog, const Options& options, const Site& site,
                               Candidate& candidate) {
  Peak peak{};
  if (!FitPeak(dog, options.method, peak)) return false;
  if (!(peak.edgeness < options.edge_ratio + 2 + FastDivide(1, options.edge_ratio))) return false;

  if (options.method == Method::kLowe) RefinePosition(dog, peak);

  const float unit = OctaveUnit(options, site.octave);
  const float level = static_cast<float>(site.plane) + peak.ds;
  const float sigma = options.method == Method::kClassic ? exp2f((level - 1) * 0.2F)
                                                         : options.base_sigma * exp2f(level * (1.0F / 3));
  candidate.x = (static_cast<float>(site.x) + peak.dx) * unit;
  candidate.y = (static_cast<float>(site.y) + peak.dy) * unit;
  candidate.scale = sigma * unit;
  candidate.response = peak.value;
  candidate.edgeness = peak.edgeness;
  candidate.rank = fabsf(peak.value) * exp2f(options.scale_power * log2f(candidate.scale));
  if (options.roundness_gain > 0) {
    candidate.rank *= Min(FastDivide(4 * options.roundness_gain, peak.edgeness), 1.0F);
  }
  if (options.border_reach > 0) {
    const int inset = Min(Min(site.x, site.width - 1 - site.x), Min(site.y, site.height - 1 - site.y));
    candidate.rank *= Clamp(FastDivide(static_cast<float>(inset), options.border_reach * sigma), 0.3F, 1.0F);
  }
  return candidate.scale >= options.min_scale &&
         (options.max_scale == 0 || candidate.scale <= options.max_scale);
}

}  // namespace cudasift::math
