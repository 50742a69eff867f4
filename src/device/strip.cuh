// Detection in a strip of a base, with the blurs on the tensor cores; see toeplitz.cuh.
//
// A block walks down a strip of 64 columns, 32 rows a turn. Each warp blurs 16 columns, and runs an FP16
// non-maximum test on its accumulators. The few pixels that pass are queued with their 3 x 3 x 3
// neighbourhoods. When the strip ends or the queue is full, a thread owns one of them for the exact test and
// the subpixel fit.
#pragma once

#include "device/pre_filter.cuh"
#include "device/strip_input.cuh"
#include "device/tiling.cuh"

namespace cudasift::device {

template <class Levels>
class Strip {
 public:
  using Blur = ToeplitzBlur<Levels>;
  using Input = StripInput<Levels>;
  static constexpr int kThreads = Input::kThreads;

  // Whether it can write the next base. The longer blurs leave no registers for that.
  static constexpr bool kCanDownsample = Blur::kSpan <= 4;

  static Tiling Cut(const Workspace& work, const Octaves& octaves, int turns) {
    return {work, octaves, kWidth - 2 * kRim, turns * kRows - 2};
  }

  struct Job {
    Job(const Workspace& work, const math::Recipe& recipe, const Octaves& octaves, int turns)
        : tiling(Cut(work, octaves, turns)), downsamples(octaves.downsamples) {
      for (int level = 0; level < Levels::kLevels; ++level)
        taps[level] = ToFixedPoint(recipe.levels[0].level[level]);
    }

    Tiling tiling;
    bool downsamples;  // each strip also writes its part of the next base
    math::Taps taps[Levels::kLevels];
  };

  // As Tile::Search.
  template <class Keep>
  __device__ __forceinline__ void Search(const Workspace& work, const Options& options, const Job& job,
                                         int image, int number, const Keep& keep) {
    const math::Site corner = job.tiling.Corner(work, number);
    const int border = math::Border(options);
    const auto inside = [&](int x) {
      return x >= max(border - corner.x, kRim) && x < min(corner.width - border - corner.x, kWidth - kRim);
    };
    Course course{work.Base(image, corner.octave),
                  {kCanDownsample && job.downsamples ? work.Base(image, corner.octave + 1) : Plane{},
                   corner.x + OwnColumn()},
                  corner.x,
                  max(corner.y + 1, border),
                  min(corner.y + job.tiling.StepY() + 1, corner.height - 1),
                  (inside(OwnColumn()) ? 0xffffU : 0) | (inside(OwnColumn() + 8) ? 0xffff0000U : 0)};
    input_.Fetch(course.base, course.left, corner.y + kLeadStart);
    Prepare(job, work.inputs[image].region);

    // The fit needs the registers of the blur's rings. So where the queue fills up, the walk begins anew
    // after it.
    for (int top = corner.y;;) {
      Turn turn = Walk(course, top, options.threshold);
      for (;;) {
        __syncthreads();
        Drain(turn.queued, options, corner, keep);
        if (Thread() == 0) queued_ = 0;
        if (!turn.full) break;
        __syncthreads();
        turn.queued = 0;
        Collect(turn, course);
      }
      if (turn.top + kRows > course.end_y) return;
      course.begin_y = turn.top + kRows - 1;
      top = course.begin_y - 1;
      AwaitCopies();
      input_.Fetch(course.base, course.left, top + kLeadStart);
    }
  }

 private:
  static constexpr int kWidth = Input::kWidth;
  static constexpr int kRows = Input::kRows;  // of a turn
  static constexpr int kRim = 2;              // keeps the strips' columns aligned for 16-byte copies
  static constexpr int kPlanes = Levels::kLevels - 1;
  static constexpr int kRing =
      kRows + 8;                      // of DoG rows; as a pitch, it spreads a warp's pairs over all banks
  static constexpr int kQueue = 160;  // two blocks then leave 60 kB for the L1 cache
  static constexpr int kEntry = 28;   // a neighbourhood, and its place

  // The lead fills the blur's rings. Its first input row lies so far from the first output row.
  static constexpr int kLeadTurns = math::DivideUp(2 * Blur::kMargin, kRows);
  static constexpr int kLeadStart = Blur::kMargin - kLeadTurns * kRows;

  // For a thread with the columns x and x + 8. It keeps the even pixels; where strips overlap, they write the
  // same values.
  struct NextBase {
    __device__ __forceinline__ NextBase(const Plane& base, int x)
        : column(Opaque(base.pixels + x / 2)),
          pitch(base.pitch),
          height(base.height),
          width(x % 2 == 0 ? base.width - x / 2 : 0) {}

    __device__ __forceinline__ void Write(int even_y, const float (&level)[4]) const {
      const int y = even_y >> 1;
      if (y < height && width > 0) __stwb(column + y * pitch, level[0] - kFixedPointBias);
      if (y < height && width > 4) __stwb(column + y * pitch + 4, level[2] - kFixedPointBias);
    }

    float* column;
    int pitch;
    int height;
    int width;  // from the column on
  };

  struct Course {
    Plane base;
    NextBase next;
    int left;
    int begin_y;  // the rows to search
    int end_y;
    std::uint32_t searched;  // the thread's columns to search, as halves of PreFilter::Test
  };

  struct Turn {
    int top;
    int ring_row;  // where row `top` lies in dog_
    std::uint64_t
        passed;  // the thread's pixels that are yet to be queued: PreFilter::Test, two steps to a word
    int queued;
    bool full;  // some thread has such pixels
  };

  static __device__ int Thread() { return Input::Thread(); }
  static __device__ int OwnColumn() { return Thread() / kWarp * 16 + Lane() / 4; }  // and 8 more
  static __device__ int Wrapped(int row) { return row >= kRing ? row - kRing : row; }

  __device__ __forceinline__ void Prepare(const Job& job, const math::Region& region) {
    constexpr int kPairs = 2 * Blur::kCentre;
    for (int i = Thread(); i < Levels::kLevels * kPairs; i += kThreads) {
      const auto tap = [&](int x) {
        return abs(x) <= math::kMaxRadius ? job.taps[i / kPairs].at[abs(x)] : 0;
      };
      const int x = i % kPairs - Blur::kCentre;
      taps_[i / kPairs][i % kPairs] = Word(tap(x), tap(x + 1));
    }
    input_.Prepare();
    if (Thread() == 0) {
      queued_ = 0;
      region_ = region;
    }
  }

  // From row `top`, whose lead is being fetched, until the rows end or the queue is full. Returns the last
  // turn.
  __device__ __forceinline__ Turn Walk(const Course& course, int top, float threshold) {
    const auto stage = [&](int next_top) {
      input_.Convert();
      if (next_top <= course.end_y) input_.Fetch(course.base, course.left, next_top + Blur::kMargin);
      __syncthreads();
    };
    stage(top - (kLeadTurns - 1) * kRows);
    Blur blur(taps_);
    Unrolled<kLeadTurns>([&](auto lead) {
      constexpr int kTop = (decltype(lead)::value - kLeadTurns) * kRows;
      Unrolled<Blur::kPhases>([&](auto phase) {
        constexpr int kPhase = decltype(phase)::value;
        if constexpr (kTop + 8 * kPhase >= -2 * Blur::kMargin) {
          std::uint32_t columns[Blur::kSpan][4];
          float unused[Levels::kLevels][4];
          input_.Load(kPhase, columns);
          blur.template Step<kPhase>(columns, unused);
        }
      });
      __syncthreads();
      stage(top + kTop + 2 * kRows);
    });

    PreFilter<kPlanes> filter(threshold);
    for (Turn turn{top, 0, 0, 0, false};; turn.top += kRows, turn.ring_row = Wrapped(turn.ring_row + kRows)) {
      BlurAndFilter(blur, filter, course, turn);
      Collect(turn, course);
      if (turn.full || turn.top + kRows > course.end_y) return turn;
      stage(turn.top + 2 * kRows);
    }
  }

  // Writes the turn's DoG rows, and notes which pixels passed.
  __device__ __forceinline__ void BlurAndFilter(Blur& blur, PreFilter<kPlanes>& filter, const Course& course,
                                                Turn& turn) {
    std::uint32_t passed[2] = {};
    Unrolled<Blur::kPhases>([&](auto phase) {
      constexpr int kPhase = decltype(phase)::value;
      std::uint32_t columns[Blur::kSpan][4];
      float levels[Levels::kLevels][4];
      input_.Load(kPhase, columns);
      blur.template Step<kPhase>(columns, levels);
      if constexpr (kCanDownsample)
        course.next.Write(turn.top + 8 * kPhase + FirstRow(), levels[math::kDownsampleLevel]);
      const int row = Wrapped(turn.ring_row + 8 * kPhase) + FirstRow();
      float dog[kPlanes][4];
#pragma unroll
      for (int plane = 0; plane < kPlanes; ++plane) {
#pragma unroll
        for (int i = 0; i < 4; ++i) dog[plane][i] = levels[plane + 1][i] - levels[plane][i];
        *reinterpret_cast<float2*>(&dog_[plane][OwnColumn()][row]) = {dog[plane][0], dog[plane][1]};
        *reinterpret_cast<float2*>(&dog_[plane][OwnColumn() + 8][row]) = {dog[plane][2], dog[plane][3]};
      }
      passed[kPhase / 2] |= filter.Test(dog) << (kPhase % 2 * 8);
    });
    turn.passed = std::uint64_t{passed[1] & course.searched} << 32U | (passed[0] & course.searched);
  }

  // Queues the pixels that passed, while there is room. Their neighbourhoods are there after the next
  // barrier.
  __device__ __forceinline__ void Collect(Turn& turn, const Course& course) {
    for (; turn.passed != 0; turn.passed &= turn.passed - 1) {
      const unsigned bit = __ffsll(static_cast<long long>(turn.passed)) - 1;
      const int y = turn.top + FirstRow() - 1 + static_cast<int>((bit & 32) / 2 + (bit & 8) + (bit & 4) / 4);
      if (y < course.begin_y || y >= course.end_y) continue;
      const unsigned slot = atomicInc(&queued_, ~0U);
      if (slot >= kQueue) break;
      queue_[slot][kEntry - 1] = __uint_as_float((y * kWidth + OwnColumn() + (bit & 16) / 2) * 4 + bit % 4);
    }
    turn.full = __syncthreads_or(turn.passed != 0) != 0;
    const int queued = min(static_cast<int>(queued_), kQueue);

    // A thread takes one row of a neighbourhood, in its three planes.
#pragma unroll 1
    for (unsigned part = 3 * turn.queued + Thread(); part < 3 * queued; part += kThreads) {
      float* entry = queue_[part / 3];
      const unsigned place = __float_as_uint(entry[kEntry - 1]);
      const int row = Wrapped(static_cast<int>(place / 4 / kWidth + part % 3) - 1 + turn.ring_row - turn.top);
      float values[9];
#pragma unroll
      for (int i = 0; i < 9; ++i)
        values[i] = dog_[place % 4 + i / 3][place / 4 % kWidth + i % 3 - 1][row < 0 ? row + kRing : row];
#pragma unroll
      for (int i = 0; i < 9; ++i) entry[part % 3 * 9 + i] = values[i];
    }
    turn.queued = queued;
  }

  template <class Keep>
  __device__ __forceinline__ void Drain(int queued, const Options& options, const math::Site& corner,
                                        const Keep& keep) const {
#pragma unroll 1
    for (int slot = Thread(); slot < queued; slot += kThreads) {
      float entry[kEntry];
      LoadQuads<kEntry>(queue_[slot], entry);
      const int place = __float_as_int(entry[kEntry - 1]);
      const math::Site site{corner.octave,      place % 4 + 1, corner.x + place / 4 % kWidth,
                            place / 4 / kWidth, corner.width,  corner.height};
      const auto dog = [&](int dx, int dy, int ds) { return entry[13 + 9 * dy + 3 * ds + dx]; };
      if (site.y < site.height - math::Border(options)) Examine(dog, options, site, region_, keep);
    }
  }

  Input input_;
  alignas(16) float dog_[kPlanes][kWidth][kRing];
  alignas(16) float queue_[kQueue][kEntry];
  typename Blur::TapPairs taps_;
  math::Region region_;
  unsigned queued_;
};

}  // namespace cudasift::device
