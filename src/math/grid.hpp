// A uniform grid over an image's keypoints, for guided matching and for consensus.
#pragma once

#include "cudasift/features.hpp"
#include "math/vector.hpp"

namespace cudasift::math {

// Cells from `begin` up to `end`.
struct CellSpan {
  int begin;
  int end;
};

// Its first and last cell reach to infinity, so any bounds are right, and good ones fast.
struct GridAxis {
  float origin;
  float step;
  int cells;

  // One whose inner cells, of 3 or more in all, divide the range from `low` to `high`.
  static CUDASIFT_HD GridAxis Over(float low, float high, int cells) {
    const float step = Max(high - low, 1.0F) / static_cast<float>(cells - 2);
    return {low - step, step, cells};
  }

  // Never falls as the value rises. A NaN is in the first cell.
  [[nodiscard]] CUDASIFT_HD int Cell(float value) const {
    const float place = FastDivide(value - origin, step);
    return place > 0 ? static_cast<int>(Min(place, static_cast<float>(cells - 1))) : 0;
  }

  [[nodiscard]] CUDASIFT_HD CellSpan Between(float low, float high) const {
    return {Cell(low), Cell(high) + 1};
  }
};

// Its cells are numbered row by row.
struct UniformGrid {
  GridAxis x;
  GridAxis y;

  [[nodiscard]] CUDASIFT_HD int CellCount() const { return x.cells * y.cells; }
  [[nodiscard]] CUDASIFT_HD int CellOf(Vec2 at) const { return y.Cell(at.y) * x.cells + x.Cell(at.x); }
};

struct Box {
  Vec2 low{INFINITY, INFINITY};
  Vec2 high{-INFINITY, -INFINITY};

  CUDASIFT_HD void Add(Vec2 at) {
    low = {Min(low.x, at.x), Min(low.y, at.y)};
    high = {Max(high.x, at.x), Max(high.y, at.y)};
  }
  [[nodiscard]] CUDASIFT_HD bool Holds(Vec2 at) const {
    return at.x >= low.x && at.x <= high.x && at.y >= low.y && at.y <= high.y;
  }
};

CUDASIFT_HD Vec2 PositionOf(const Keypoint& point) { return {point.x, point.y}; }

// Keypoints far from all others are strays, which must not count for a grid's bounds: a single one would put
// all others into one cell. Of a few samples of so many keypoints, the one with the tightest box has no
// stray.
inline constexpr int kStraySample = 8;
inline constexpr float kFarthest = 1e7;  // no image is as large

// Infinite for a sample that is no use.
CUDASIFT_HD float SizeOfSample(const Box& box) {
  const bool finite = Box{{-kFarthest, -kFarthest}, {kFarthest, kFarthest}}.Holds(box.low) &&
                      Max(box.high.x, box.high.y) <= kFarthest;
  return finite ? Max(box.high.x - box.low.x, box.high.y - box.low.y) : INFINITY;
}

// The box outside of which keypoints are strays.
CUDASIFT_HD Box AroundSample(const Box& tightest) {
  constexpr float kReach = 3;      // in the sample's sizes; less cuts off the sparse parts of an image
  constexpr float kMinSize = 256;  // in pixels
  const float size = SizeOfSample(tightest);
  if (size > kFarthest) return {{-kFarthest, -kFarthest}, {kFarthest, kFarthest}};
  const Vec2 reach = kReach * Max(size, kMinSize) * Vec2{1, 1};
  return {tightest.low - reach, tightest.high + reach};
}

CUDASIFT_HD Box BoxWithoutStrays(const Keypoint* points, int count) {
  constexpr int kSamples = 3;
  const int step = count / (kSamples * kStraySample);
  Box tightest;
  for (int sample = 0; sample < kSamples && step > 0; ++sample) {
    Box box;
    CUDASIFT_UNROLLED
    for (int i = 0; i < kStraySample; ++i) box.Add(PositionOf(points[(i * kSamples + sample) * step]));
    if (SizeOfSample(box) < SizeOfSample(tightest)) tightest = box;
  }
  return AroundSample(tightest);
}

}  // namespace cudasift::math
