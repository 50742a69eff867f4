// Detection in one tile of a base, in FP32: every level of the scale space, the DoG planes, non-maximum
// suppression and the subpixel fit, all in shared memory and registers.
//
// A block owns the tile. A thread first owns 16 pixels of a column, then a run of 12 pixels of a row, and at
// last one queued pixel. In a tile of 32 rows the runs lie so:
//
//            x 0-11   x 12-23  ...  x 84-95      a run's DoG magnitudes, as FP16 pairs
//   row 0    lane 0   lane 0        lane 0
//   row 1    lane 1   lane 1        lane 1       register    0  1  2  3   4   5
//   ...                                          low half    0  1  2  3   4   5   pixel
//            warp 0   warp 1        warp 7       high half   6  7  8  9  10  11
//
// So a pixel's neighbours in x and scale are in its own thread, and those in y are one shuffle away.
#pragma once

#include <type_traits>

#include "device/blur.cuh"
#include "device/kernel.hpp"
#include "device/ptx.cuh"
#include "device/tiling.cuh"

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
  static constexpr int kTapSets = std::is_same_v<Levels, math::ClassicLevels> ? math::Recipe::kTapSets : 1;
  using Taps = float[kLevels][kReach + 1];

  struct Job {
    Job(const Workspace& work, const math::Recipe& recipe, const Octaves& octaves)
        : tiling(work, octaves, kWidth - 2, kRows - 2), downsamples(octaves.downsamples) {
      for (int set = 0; set < kTapSets; ++set) {
        for (int level = 0; level < kLevels; ++level) {
          std::memcpy(taps[set][level], recipe.levels[set].level[level].at, sizeof taps[set][level]);
        }
      }
    }

    Tiling tiling;
    bool downsamples;  // each tile also writes its part of the next base, with Downsample's bits
    Taps taps[kTapSets] = {};
  };

  // Calls keep(candidate) from any of the threads. The tile lies in shared memory, and may be used again
  // after a barrier.
  template <class Keep>
  __device__ __forceinline__ void Search(const Workspace& work, const Options& options, const Job& job,
                                         int image, int number, const Keep& keep) {
    const math::Site corner = job.tiling.Corner(work, number);
    const int border = math::Border(options);
    const int left = corner.x;
    const int top = corner.y;
    const Plane base = work.Base(image, corner.octave);
    const Taps& taps = job.taps[kTapSets == 1 ? 0 : math::TapSet(corner.octave)];

    if (Thread() == kThreads - 1) {
      queued_ = 0;
      region_ = work.inputs[image].region;
    }
    BlurColumns(base, left, top, taps);
    __syncthreads();
    float dog[kPlanes][kRun];
    BlurRows(taps, job.downsamples, dog);
    std::uint64_t passed =
        PreFilter(dog, options.threshold) &
        Searched(border - left, border - top, base.width - border - left, base.height - border - top);
    __syncthreads();
#pragma unroll
    for (int plane = 0; plane < kPlanes; ++plane) StoreRun(dog[plane], planes_[plane + 1], 0);
    if (kCanDownsample && job.downsamples)
      WriteNextBase(work.Base(image, corner.octave + 1), left / 2, top / 2);

    for (;;) {
      const bool more = Enqueue(passed);
      for (int i = Thread(); i < min(queued_, kQueue); i += kThreads)
        ExamineEntry(queue_[i], options, corner, keep);
      if (!more) return;
      __syncthreads();
      if (Thread() == 0) queued_ = 0;
      __syncthreads();
    }
  }

 private:
  static constexpr int kPlanes = kLevels - 1;
  static constexpr int kSearched = kPlanes - 2;
  static constexpr int kHalo = Halo(kReach);
  static constexpr int kColumns = kWidth + 2 * kHalo;
  static constexpr int kPitch = kColumns + 4;  // an odd number of quads: rows do not share banks
  static constexpr int kStrip = 16;
  static constexpr int kQueue = 512;

  // Level 0 is not blurred, so no other thread reads a run of it, and the next base can wait in its place.
  static constexpr bool kCanDownsample = Levels::Radius(0) == 0;

  static __device__ int Thread() { return static_cast<int>(threadIdx.x); }
  static __device__ int RowOf(int thread) { return thread % kRows; }
  static __device__ int StartOf(int thread) { return thread / kRows * kRun; }

  __device__ __forceinline__ void BlurColumns(const Plane& base, int left, int top, const Taps& taps) {
    constexpr int kLanesAStrip = kThreads / (kRows / kStrip);
    static_assert(kColumns <= kLanesAStrip);
    const int x = Thread() % kLanesAStrip;
    const int first_row = Thread() / kLanesAStrip * kStrip;
    if (x >= kColumns) return;
    float column[kStrip + 2 * kReach];
    LoadColumn(base, left - kHalo + x, top + first_row - kReach, column);
#pragma unroll
    for (int row = 0; row < kStrip; ++row) {
      Unrolled<kLevels>([&](auto level) {
        constexpr int kLevel = decltype(level)::value;
        planes_[kLevel][first_row + row][x] =
            Blur<Levels::Radius(kLevel)>(column + kReach + row, taps[kLevel]);
      });
    }
  }

  __device__ __forceinline__ void BlurRows(const Taps& taps, bool downsamples, float (&dog)[kPlanes][kRun]) {
    float below[kRun];
    Unrolled<kLevels>([&](auto level) {
      constexpr int kLevel = decltype(level)::value;
      constexpr int kMargin = Halo(Levels::Radius(kLevel));
      float run[kRun + 2 * kMargin];
      LoadQuads<kRun + 2 * kMargin>(&planes_[kLevel][RowOf(Thread())][kHalo + StartOf(Thread()) - kMargin],
                                    run);
      float values[kRun];
      BlurRun<Levels::Radius(kLevel)>(run + kMargin, taps[kLevel], values);
      if (kCanDownsample && kLevel == math::kDownsampleLevel && downsamples)
        StoreRun(values, planes_[0], kHalo);
#pragma unroll
      for (int i = 0; i < kRun; ++i) {
        if constexpr (kLevel > 0) dog[kLevel - 1][i] = values[i] - below[i];
        below[i] = values[i];
      }
    });
  }

  // An FP16 non-maximum test rejects most pixels. Returns a bit for each pixel of the run, plane after plane,
  // that may be an extremum. It does not look past the run's ends. Rounding keeps the order of the
  // magnitudes, so none is missed.
  static __device__ __forceinline__ std::uint64_t PreFilter(const float (&dog)[kPlanes][kRun],
                                                            float threshold) {
    constexpr int kPairs = kRun / 2;  // pixel i with pixel i + kPairs
    std::uint32_t magnitudes[kPlanes][kPairs];
#pragma unroll
    for (int plane = 0; plane < kPlanes; ++plane) {
#pragma unroll
      for (int i = 0; i < kPairs; ++i)
        magnitudes[plane][i] = MagnitudeWord(dog[plane][i], dog[plane][i + kPairs]);
    }
    const std::uint32_t least = Word(threshold, threshold);
    std::uint64_t passed = 0;
#pragma unroll
    for (int plane = 0; plane < kSearched; ++plane) {
      std::uint32_t deep[kPairs + 2];
#pragma unroll
      for (int i = 0; i < kPairs; ++i) {
        deep[i + 1] = MaxHalves(magnitudes[plane][i], magnitudes[plane + 1][i], magnitudes[plane + 2][i]);
      }
      deep[0] = deep[kPairs] << 16U;
      deep[kPairs + 1] = deep[1] >> 16U;
      std::uint32_t bits = 0;
#pragma unroll
      for (int i = 0; i < kPairs; ++i) {
        const std::uint32_t wide = MaxHalves(deep[i], deep[i + 1], deep[i + 2]);
        const std::uint32_t above = __shfl_up_sync(kAllLanes, wide, 1);
        const std::uint32_t below = __shfl_down_sync(kAllLanes, wide, 1);
        const std::uint32_t rival = MaxHalves(MaxHalves(above, below, wide), least, least);
        bits |= __hge2_mask(Halves(magnitudes[plane + 1][i]), Halves(rival)) & (0x10001U << i);
      }
      passed |= std::uint64_t{(bits | bits >> (16 - kPairs)) & ((1U << kRun) - 1)} << (plane * kRun);
    }
    return passed;
  }

  // The bits of PreFilter that lie inside the tile's rim, and within these columns and rows of it.
  static __device__ __forceinline__ std::uint64_t Searched(int begin_x, int begin_y, int end_x, int end_y) {
    const int row = RowOf(Thread());
    if (row < max(begin_y, 1) || row >= min(end_y, kRows - 1)) return 0;
    const auto before = [](int x) { return (1U << math::Clamp(x - StartOf(Thread()), 0, kRun)) - 1; };
    return (before(min(end_x, kWidth - 1)) & ~before(max(begin_x, 1))) * 0x001001001001001ULL;
  }

  static __device__ __forceinline__ void StoreRun(const float (&run)[kRun], float (&plane)[kRows][kPitch],
                                                  int margin) {
    auto* quads = reinterpret_cast<float4*>(&plane[RowOf(Thread())][margin + StartOf(Thread())]);
#pragma unroll
    for (int i = 0; i < kRun; i += 4) quads[i / 4] = {run[i], run[i + 1], run[i + 2], run[i + 3]};
  }

  // The even pixels of plane 0, from (left, top) on. Where tiles overlap, they write the same values.
  __device__ __forceinline__ void WriteNextBase(const Plane& next, int left, int top) const {
    constexpr int kLanesARow = kThreads / (kRows / 2);
    const int y = Thread() / kLanesARow;
    if (top + y >= next.height) return;
    float* row = next.pixels + static_cast<std::size_t>(top + y) * next.pitch + left;
#pragma unroll
    for (int first = 0; first < kWidth / 2; first += kLanesARow) {
      const int x = first + Thread() % kLanesARow;
      if (left + x < next.width) row[x] = planes_[0][2 * y][kHalo + 2 * x];
    }
  }

  // Moves the pixels that passed to the queue while it has room, and ends in a barrier. Returns whether any
  // are left.
  __device__ __forceinline__ bool Enqueue(std::uint64_t& passed) {
    if (passed != 0) {
      for (int slot = atomicAdd(&queued_, __popcll(passed)); passed != 0 && slot < kQueue; ++slot) {
        queue_[slot] =
            static_cast<std::uint16_t>(Thread() * 64 + __ffsll(static_cast<long long>(passed)) - 1);
        passed &= passed - 1;
      }
    }
    return __syncthreads_or(passed != 0) != 0;
  }

  // `site` comes as the tile's corner.
  template <class Keep>
  __device__ __forceinline__ void ExamineEntry(int entry, const Options& options, math::Site site,
                                               const Keep& keep) const {
    const int plane = entry % 64 / kRun + 1;
    const int x = StartOf(entry / 64) + entry % 64 % kRun;
    const int y = RowOf(entry / 64);
    site.plane = plane;
    site.x += x;
    site.y += y;
    const auto dog = [&](int dx, int dy, int ds) { return planes_[plane + 1 + ds][y + dy][x + dx]; };
    Examine(dog, options, site, region_, keep);
  }

  alignas(16) float planes_[kLevels][kRows][kPitch];  // the blurred columns; later the DoG, from plane 1 on
  std::uint16_t queue_[kQueue];
  int queued_;
  math::Region region_;
};

// A kernel's argument for searching some octaves in tiles.
template <class Tile>
struct TileSearch {
  TileSearch(const Workspace& workspace, const math::Recipe& recipe, const Octaves& octaves)
      : work(workspace), options(recipe.options), tiles(workspace, recipe, octaves) {}

  [[nodiscard]] CUDASIFT_HD int Pieces() const { return tiles.tiling.Pieces(); }

  template <class Keep>
  __device__ __forceinline__ void Run(int image, int number, const Keep& keep) const {
    DynamicShared<Tile>()->Search(work, options, tiles, image, number, keep);
  }

  Workspace work;
  Options options;
  typename Tile::Job tiles;
};

}  // namespace cudasift::device
