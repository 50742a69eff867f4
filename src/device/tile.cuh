// One tile of a base -> its levels of the scale space, and the pixels of their DoG that may be extrema. The
// levels are blurred in FP32, in shared memory and registers. The last has the longest blur, and counts only
// beside an extremum in the top searched plane, so its rows are blurred only there.
//
// A block owns the tile. A thread first owns 16 pixels of a column, and then a run of 12 pixels of a row. In
// a tile of 32 rows the runs lie so:
//
//            x 0-11   x 12-23  ...  x 84-95      a run's DoG magnitudes, as FP16 pairs
//   row 0    lane 0   lane 0        lane 0
//   row 1    lane 1   lane 1        lane 1       register    0  1  2  3   4   5
//   ...                                          low half    0  1  2  3   4   5   pixel
//            warp 0   warp 1        warp 7       high half   6  7  8  9  10  11
//
// So a pixel's neighbours in x and scale are in its own thread, and those in y are one shuffle away.
#pragma once

#include "device/blur.cuh"
#include "device/warp.cuh"
#include "math/grid.hpp"

namespace cudasift::device {

inline constexpr int kTallTile = 32;  // rows
inline constexpr int kShortTile = 16;

template <class Levels, int kRows>
class Tile {
 public:
  static constexpr int kLevels = Levels::kLevels;
  static constexpr int kReach = Levels::Radius(kLevels - 1);
  static constexpr int kRun = 12;
  static constexpr int kWidth = 8 * kRun;
  static constexpr int kThreads = kRows * kWidth / kRun;
  static constexpr int kHalo = Halo(kReach);
  static constexpr int kColumns = kWidth + 2 * kReach;
  static constexpr int kPitch =
      math::RoundUp(kColumns, 4) | 4;  // an odd number of quads: rows do not share banks
  static constexpr int kPlaneWords = kRows * kPitch;
  static constexpr int kStepX = kWidth - 2;  // from tile to tile, since the rim is not searched
  static constexpr int kStepY = kRows - 2;
  static constexpr int kStrip = 16;
  using Taps = float[kLevels][kReach / Levels::Step(kLevels - 1) + 1];
  using Column = float[kStrip + 2 * kReach];

  // What a thread keeps of its run.
  static constexpr int kWhole = kLevels - 1;  // levels whose rows are all blurred
  static constexpr int kPlanes = kWhole - 1;
  static constexpr int kPairs = kRun / 2;
  struct Run {
    __half2 dog[kPlanes][kPairs];  // pixel i with pixel i + kPairs
  };

  // The pixels that are searched: those inside the tile's rim and the base's border. A warp finds them.
  struct Searched {
    __device__ __forceinline__ void Find(const math::Site& corner, int border) {
      const auto inside = [&](int first, int size, int count) {
        return math::CellSpan{max(border - first, 1), min(size - border - first, count - 1)};
      };
      const math::CellSpan y = inside(corner.y, corner.height, kRows);
      const math::CellSpan x = inside(corner.x, corner.width, kWidth);
      const auto before = [](int x) { return (1U << math::Clamp(x - Lane() * kRun, 0, kRun)) - 1; };
      rows = __ballot_sync(kAllLanes, Lane() >= y.begin && Lane() < y.end);
      if (Lane() < kWidth / kRun) runs[Lane()] = before(x.end) & ~before(x.begin);
    }

    // A bit for each pixel of the thread's run.
    [[nodiscard]] __device__ __forceinline__ std::uint32_t InRun() const {
      return (rows >> RowOf(Thread()) & 1U) * runs[Thread() / kRows];
    }

    std::uint32_t rows;                 // a bit for each
    std::uint16_t runs[kWidth / kRun];  // a bit for each column of a warp's runs
  };

  static __device__ int Thread() { return static_cast<int>(Unhoisted(threadIdx.x) % kThreads); }

  static __device__ __forceinline__ void Load(const Plane& base, const math::Site& corner, Column& column) {
    LoadColumn(base, corner.x - kReach + ColumnOf(Thread()), corner.y + StripOf(Thread()) - kReach, column);
  }

  // After another barrier the levels can be read. The base has so many `rows` from the tile's first on.
  __device__ __forceinline__ Run Subtract(const Column& column, const Taps& taps, int rows) {
    BlurColumns(column, taps, rows);
    __syncthreads();
    float levels[kWhole][kRun];
    Unrolled<kWhole>([&](auto turn) {  // the longest blur first, while the others leave it the registers
      constexpr int kLevel = kWhole - 1 - decltype(turn)::value;
      BlurRow<kLevel>(taps, levels[kLevel]);
    });
    __syncthreads();
#pragma unroll
    for (int level = Levels::Radius(0) == 0 ? 1 : 0; level < kWhole; ++level)
      StoreRun(levels[level], &words_[At(level, RowOf(Thread()), StartOf(Thread()))]);
    Run run;
#pragma unroll
    for (int plane = 0; plane < kPlanes; ++plane) {
      const auto dog = [&](int i) { return levels[plane + 1][i] - levels[plane][i]; };
#pragma unroll
      for (int i = 0; i < kPairs; ++i) run.dog[plane][i] = __floats2half2_rn(dog(i), dog(i + kPairs));
    }
    return run;
  }

  // An FP16 non-maximum test rejects most pixels. Returns a bit for each pixel of the run, plane after plane,
  // that may be an extremum. It does not look past the run's ends. Rounding keeps the order of the
  // magnitudes, so none is missed.
  //
  // An extremum's magnitude is the greatest of its 3 x 3 x 3 neighbourhood, itself included. That maximum is
  // separable: over scale within a register's place, over x between registers, and over y between lanes. The
  // threshold joins it as one more neighbour. It is added at every third x alone, since the maximum over x
  // carries it to the two beside.
  static __device__ __forceinline__ std::uint64_t PreFilter(const Run& run, std::uint32_t searched,
                                                            float threshold) {
    const __half2 floor = __float2half2_rn(threshold);
    std::uint64_t passed = 0;
#pragma unroll
    for (int plane = 0; plane < kSearched; ++plane) {
      const int odd = plane | 1;  // two searched planes share this one and the next
      std::uint32_t over_scale[kPairs + 2];
#pragma unroll
      for (int i = 0; i < kPairs; ++i) {
        __half2 of_two = run.dog[odd][i];
        if (odd + 1 < kPlanes) of_two = MaxMagnitudes(of_two, run.dog[odd + 1][i]);
        if (i % 3 == 1) of_two = MaxMagnitudes(of_two, floor);
        over_scale[i + 1] = Word(MaxMagnitudes(of_two, run.dog[plane == odd ? plane + 2 : plane][i]));
      }
      // Pixel 5 in a low half and pixel 6 in a high one are neighbours. Past the run's ends lies 0.
      over_scale[0] = over_scale[kPairs] << 16U;
      over_scale[kPairs + 1] = over_scale[1] >> 16U;
      std::uint32_t bits = 0;
#pragma unroll
      for (int i = 0; i < kPairs; ++i) {
        const std::uint32_t over_x = MaxHalves(over_scale[i], over_scale[i + 1], over_scale[i + 2]);
        const std::uint32_t above = __shfl_up_sync(kAllLanes, over_x, 1);
        const std::uint32_t below = __shfl_down_sync(kAllLanes, over_x, 1);
        const std::uint32_t greatest = MaxHalves(above, below, over_x);
        bits |= __hge2_mask(__habs2(run.dog[plane + 1][i]), Halves(greatest)) & (0x10001U << i);
      }
      passed |= std::uint64_t{(bits | bits >> (16 - kPairs)) & searched} << (plane * kRun);
    }
    return passed;
  }

  // The tile's part of the next base, with Downsample's bits. Where tiles overlap, they write the same
  // values.
  __device__ __forceinline__ void WriteNextBase(const Plane& next, const math::Site& corner) const {
    constexpr int kLanesARow = kThreads / (kRows / 2);
    const int x = Thread() % kLanesARow;
    const int y = Thread() / kLanesARow;
    if (corner.y / 2 + y >= next.height) return;
    float* row =
        next.pixels + static_cast<std::ptrdiff_t>(corner.y / 2 + y) * next.pitch + (corner.x / 2 + x);
    CUDASIFT_ASSUME_GLOBAL(row);
    const int room = next.width - (corner.x / 2 + x);
#pragma unroll
    for (int i = 0; i < kWidth / 2; i += kLanesARow) {
      const float value = words_[At(math::kDownsampleLevel, 2 * y, 2 * (x + i))];
      if (i < room) row[i] = value;
    }
  }

  // A pixel of the DoG is known by a thread's number, and above that its bit of PreFilter.
  static __device__ __forceinline__ unsigned PixelOf(int bit) { return bit * kThreads + Thread(); }
  static __device__ __forceinline__ math::Site SiteOf(math::Site corner, unsigned pixel) {
    corner.plane = static_cast<int>(pixel / kThreads / kRun + 1);
    corner.y += RowOf(pixel % kThreads);
    corner.x += StartOf(pixel % kThreads) + static_cast<int>(pixel / kThreads % kRun);
    return corner;
  }

  // The pixel's 3 x 3 x 3 neighbourhood.
  __device__ __forceinline__ void Gather(unsigned pixel, const Taps& taps, float (&dog)[3][3][3]) const {
    const math::Site site = SiteOf({}, pixel);
    const float* first = &words_[At(site.plane - 1, site.y - 1, site.x - 1)];
    float levels[4][3][3];
#pragma unroll
    for (int i = 0; i < 36; ++i)
      levels[i / 9][i / 3 % 3][i % 3] = first[i / 9 * kPlaneWords + i / 3 % 3 * kPitch + i % 3];
    if (site.plane == kSearched) {
#pragma unroll
      for (int y = 0; y < 3; ++y)
        BlurRun<kReach, Levels::Step(kWhole)>(first + 3 * kPlaneWords + y * kPitch, taps[kLevels - 1],
                                              levels[3][y]);
    }
#pragma unroll
    for (int i = 0; i < 27; ++i)
      dog[i / 9][i / 3 % 3][i % 3] = levels[i / 9 + 1][i / 3 % 3][i % 3] - levels[i / 9][i / 3 % 3][i % 3];
  }

 private:
  static constexpr int kSearched = kLevels - 3;
  static constexpr int kLanesAStrip = kThreads / (kRows / kStrip);
  static_assert(kColumns <= kLanesAStrip);

  static __device__ int At(int plane, int y, int x) { return plane * kPlaneWords + y * kPitch + kHalo + x; }
  static __device__ int ColumnOf(unsigned thread) { return min(thread % kLanesAStrip, kColumns - 1); }
  static __device__ int StripOf(unsigned thread) { return thread / kLanesAStrip * kStrip; }
  static __device__ int RowOf(unsigned thread) { return thread % kRows; }
  static __device__ int StartOf(unsigned thread) { return thread / kRows * kRun; }

  // Rows past the base's last are left out. That also keeps the compiler from starting all sums at once.
  __device__ __forceinline__ void BlurColumns(const Column& column, const Taps& taps, int rows) {
    const int x = ColumnOf(Thread());
    const int first_row = StripOf(Thread());
#pragma unroll
    for (int row = 0; row < kStrip; ++row) {
      if (row % 4 == 0 && row > 0 && row >= rows) return;
      Unrolled<kLevels>([&](auto level) {
        constexpr int kLevel = decltype(level)::value;
        words_[At(kLevel, first_row + row, x - kReach)] =
            Blur<Levels::Radius(kLevel), Levels::Step(kLevel)>(column + kReach + row, taps[kLevel]);
      });
    }
  }

  template <int kLevel>
  __device__ __forceinline__ void BlurRow(const Taps& taps, float (&values)[kRun]) const {
    constexpr int kMargin = Halo(Levels::Radius(kLevel));
    float run[kRun + 2 * kMargin];
    LoadQuads<kRun + 2 * kMargin>(&words_[At(kLevel, RowOf(Thread()), StartOf(Thread()) - kMargin)], run);
    BlurRun<Levels::Radius(kLevel), Levels::Step(kLevel)>(run + kMargin, taps[kLevel], values);
  }

  static __device__ __forceinline__ void StoreRun(const float (&run)[kRun], float* to) {
    auto* quads = reinterpret_cast<float4*>(to);
#pragma unroll
    for (int i = 0; i < kRun; i += 4) quads[i / 4] = {run[i], run[i + 1], run[i + 2], run[i + 3]};
  }

  // The blurred columns of each level; later the whole levels, but for the last. The outermost quads of a row
  // may reach into the next, where no tap does. That leaves room for two short tiles on sm_86.
  alignas(16) float words_[kLevels * kPlaneWords + 4];
};

}  // namespace cudasift::device
