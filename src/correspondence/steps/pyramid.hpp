// The Gaussian pyramid from which alignment samples patches.
#pragma once

#include "correspondence/steps/affine.hpp"
#include "correspondence/steps/team.hpp"
#include "math/pixels.hpp"

namespace cudasift::math::steps {

// Packed rows. The edge pixels repeat outside.
struct GreyPlane {
  float* pixels;
  int width;
  int height;

  [[nodiscard]] CUDASIFT_HD float Bilinear(Vec2 at) const {
    const float x = FastMin(FastMax(at.x, 0), static_cast<float>(width - 1));
    const float y = FastMin(FastMax(at.y, 0), static_cast<float>(height - 1));
    const int column = static_cast<int>(x);
    const int row = static_cast<int>(y);
    const int above = row * width + column;
    const int below = row + 1 < height ? above + width : above;
    const int right = column + 1 < width ? 1 : 0;
    const float across = x - static_cast<float>(column);
    const float top = pixels[above] + across * (pixels[above + right] - pixels[above]);
    const float bottom = pixels[below] + across * (pixels[below + right] - pixels[below]);
    return top + (y - static_cast<float>(row)) * (bottom - top);
  }
};

// Cuts a plane's rows into runs, which are a step's items: a few pixels for each thread of a warp on a GPU,
// and the whole row for the CPU's vectors.
struct RowRuns {
  static constexpr int kPixelsAThread = 4;

  struct Run {
    int y;
    int begin;
    int end;

    // Sets row[x] to value(x). A thread reads for all its pixels before it writes, so its loads overlap.
    template <class Team, class Value>
    CUDASIFT_HD void Fill(float* row, const Team& team, const Value& value) const {
      if constexpr (Team::kSize == 1) {
        CUDASIFT_INDEPENDENT
        for (int x = begin; x < end; ++x) row[x] = value(x);
      } else if (begin < end) {
        const int first = begin + team.Rank();
        float values[kPixelsAThread];
        CUDASIFT_UNROLLED
        for (int i = 0; i < kPixelsAThread; ++i) values[i] = value(Min(first + i * Team::kSize, end - 1));
        CUDASIFT_UNROLLED
        for (int i = 0; i < kPixelsAThread; ++i) {
          if (first + i * Team::kSize < end) row[first + i * Team::kSize] = values[i];
        }
      }
    }
  };

  RowRuns() = default;
  RowRuns(const GreyPlane& plane, int run_length)
      : width(plane.width),
        length(run_length),
        per_row(DivideUp(width, length)),
        count(per_row * plane.height) {}

  [[nodiscard]] CUDASIFT_HD Run operator[](int item) const {
    const int y = item / per_row;
    const int begin = (item - y * per_row) * length;
    return {y, begin, Min(begin + length, width)};
  }

  int width;
  int length;
  int per_row;
  int count;
};

// A binomial blur that keeps every kStride-th pixel: 1 2 1 for the first level, and 1 4 6 4 1 for the others.
// Each level then has a blur of about 0.6 of its own pixels. An item is a run of the result.
template <int kStride>
struct MakeLevel : VectorisedStepOf<TeamKind::kWarp, 128> {
  GreyPlane from;
  GreyPlane out;
  RowRuns runs;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    const RowRuns::Run run = runs[item];
    const int last = from.width - 1;
    const float* rows[2 * kStride + 1];
    CUDASIFT_UNROLLED
    for (int i = 0; i <= 2 * kStride; ++i)
      rows[i] = from.pixels + Clamp((run.y - 1) * kStride + i, 0, from.height - 1) * from.width;
    const auto fill = [&](int begin, int end, const auto& column) {
      RowRuns::Run{run.y, begin, end}.Fill(out.pixels + run.y * out.width, team, [&](int x) {
        return Blur([&](int down) {
          return Blur([&](int across) { return rows[kStride + down][column(x * kStride + across)]; });
        });
      });
    };
    const auto clamped = [&](int x) { return Clamp(x, 0, last); };
    if constexpr (Team::kSize > 1) {
      fill(run.begin, run.end, clamped);
    } else {  // only the first and the last pixel reach past the row
      fill(run.begin, run.begin + 1, clamped);
      fill(run.begin + 1, run.end - 1, [](int x) { return x; });
      fill(run.end - 1, run.end, clamped);
    }
  }

 private:
  template <class Value>
  [[nodiscard]] static CUDASIFT_HD float Blur(const Value& value) {
    if constexpr (kStride == 1) {
      return (value(-1) + value(1) + 2 * value(0)) / 4;
    } else {
      return (value(-2) + value(2) + 4 * (value(-1) + value(1)) + 6 * value(0)) / 16;
    }
  }
};

// The image's point p lies at p / 2^i in level i.
struct GreyPyramid {
  static constexpr int kLevels = 6;
  GreyPlane levels[kLevels];

  // Takes its planes from a Carver.
  template <class Carver>
  void Allocate(int width, int height, Carver& carver) {
    for (GreyPlane& level : levels) {
      level = {nullptr, width, height};
      carver.Take(level.pixels, static_cast<std::size_t>(width) * height);
      width = (width + 1) / 2;
      height = (height + 1) / 2;
    }
  }
};

// Reads a patch whose samples lie a frame's columns apart, without aliasing: as a GPU's anisotropic filter
// does, it blends the two levels that suit the shorter column, and takes several taps along the longer.
class PatchSampler {
 public:
  CUDASIFT_HD PatchSampler(const GreyPyramid& pyramid, const Mat2& frame) {
    const Vec2 longer = SquaredNorm(frame.u) > SquaredNorm(frame.v) ? frame.u : frame.v;
    const float shorter = Min(Length(frame.u), Length(frame.v));
    taps_ = static_cast<int>(Min(Length(longer) / shorter + kTapRounding, kMaxTaps));
    tap_ = (1 / static_cast<float>(taps_)) * longer;
    const float level =
        Clamp(log2f(Max(shorter, kTapFootprint * Length(tap_))), 0.0F, GreyPyramid::kLevels - 1.0F);
    const int finer = Min(static_cast<int>(level + kMinBlend), GreyPyramid::kLevels - 1);
    blend_ = level - static_cast<float>(finer);
    zoom_ = PowerOfTwo(-finer);
    fine_ = pyramid.levels[finer];
    coarse_ = pyramid.levels[Min(finer + 1, GreyPyramid::kLevels - 1)];
  }

  // The sum of the taps: alignment has no use for the gain.
  [[nodiscard]] CUDASIFT_HD float At(Vec2 centre) const {
    float sample = 0;
    Fill<1, 1>(&sample, Solo(), [&](int /*column*/, int /*row*/) { return centre; });
    return sample;
  }

  // The same for rows of samples, each at place(column, row). The loop over a thread's samples is the inner
  // one, and has no branch, so that their loads overlap.
  template <int kColumns, int kRows, class Team, class Place>
  CUDASIFT_HD void Fill(float* samples, const Team& team, const Place& place) const {
    constexpr int kOwn = DivideUp(kColumns * kRows, Team::kSize);
    const int levels = blend_ < kMinBlend ? 1 : 2;
    float sums[kOwn] = {};
    CUDASIFT_UNROLL(1)
    for (int level = 0; level < levels; ++level) {
      const GreyPlane plane = level == 0 ? fine_ : coarse_;
      const float zoom = level == 0 ? zoom_ : zoom_ / 2;
      const float weight = levels == 1 ? 1 : level == 0 ? 1 - blend_ : blend_;
      CUDASIFT_UNROLL(1)
      for (int tap = 0; tap < taps_; ++tap) {
        const Vec2 offset = (static_cast<float>(2 * tap + 1 - taps_) / 2) * tap_;
        CUDASIFT_UNROLLED_ON_GPU
        for (int k = 0; k < kOwn; ++k) {
          const auto [column, row] = OwnSample<kColumns, kOwn>(k, team);
          sums[k] += weight * plane.Bilinear(zoom * (place(column, row) + offset));
        }
      }
    }
    team.Sync();
    CUDASIFT_UNROLLED_ON_GPU
    for (int k = 0; k < kOwn; ++k) {
      const auto [column, row] = OwnSample<kColumns, kOwn>(k, team);
      if (column < kColumns && row < kRows) samples[row * kColumns + column] = sums[k];
    }
    team.Sync();
  }

 private:
  // Each of these trades a little aliasing for fewer reads.
  static constexpr float kMaxTaps = 4;
  static constexpr float kTapRounding = 0.4F;   // a second tap from an aspect of 1.6 on
  static constexpr float kTapFootprint = 0.7F;  // a level's pixel is at least this share of the taps' spacing
  static constexpr float kMinBlend = 0.1F;      // nearer than this to a level, only that one is read

  struct Sample {
    int column;
    int row;
  };

  // A thread's sample number k, which may lie past the patch. A warp goes down narrow strips, so that its 32
  // samples are nearly a square. Whatever the angle, that touches few cache lines.
  template <int kColumns, int kOwn, class Team>
  static CUDASIFT_HD Sample OwnSample(int k, const Team& team) {
    constexpr int kWidth = Team::kSize == 1 ? kColumns : kColumns % 8 == 0 ? 8 : 6;
    constexpr int kHeight = kOwn * Team::kSize / kColumns;
    static_assert(kColumns % kWidth == 0);
    const int i = k * Team::kSize + team.Rank();
    if (kWidth == kColumns) return {i % kWidth, i / kWidth};
    return {i / kWidth / kHeight * kWidth + i % kWidth, i / kWidth % kHeight};
  }

  GreyPlane fine_;
  GreyPlane coarse_;
  float zoom_;
  float blend_;
  Vec2 tap_;
  int taps_;
};

}  // namespace cudasift::math::steps
