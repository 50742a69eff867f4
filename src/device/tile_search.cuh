// Tiles -> candidates. A block takes several tiles in turn, so that their latencies overlap.
//
// - Each block takes the next free tile from a counter, so all end together.
// - The next tile's pixels are loaded while this one's DoG is searched.
// - A tile has a few dozen pixels that pass the pre-filter. An extremum's subpixel fit is one long chain of
//   dependent instructions, for which all other warps would wait. So the 3 x 3 x 3 neighbourhoods are put
//   aside, and those of several tiles are examined together, a thread for each.
#pragma once

#include <climits>
#include <type_traits>

#include "device/tile.cuh"
#include "device/tiling.cuh"
#include "device/warp.cuh"

namespace cudasift::device {

inline constexpr int kReservedSharedBytes = 1024;  // by CUDA, for each block

// It lies in shared memory.
template <class Levels, int kRows>
class TileSearch {
  using Tile = device::Tile<Levels, kRows>;
  static constexpr int kTapSets = std::is_same_v<Levels, math::ClassicLevels> ? math::Recipe::kTapSets : 1;

 public:
  static constexpr int kThreads = Tile::kThreads;

  // A kernel's argument.
  struct Job {
    Job(const Workspace& workspace, int images, const math::Recipe& recipe, const Octaves& octaves)
        : work(workspace),
          options(recipe.options),
          tiling(workspace, images, octaves, Tile::kStepX, Tile::kStepY),
          first_octave(octaves.begin),
          first_awaited(octaves.begin + (octaves.role == Octaves::Role::kBehindDownsample ? 1 : 0)),
          downsamples(octaves.role == Octaves::Role::kGivesNextBase) {
      for (int set = 0; set < kTapSets; ++set) {
        for (int level = 0; level < Levels::kLevels; ++level)
          std::memcpy(taps[set][level], recipe.levels[set].level[level].at, sizeof taps[set][level]);
      }
    }

    [[nodiscard]] CUDASIFT_HD int Tiles() const { return tiling.Tiles(); }

    Workspace work;
    Options options;
    Tiling tiling;
    int first_octave;
    int first_awaited;  // the first octave whose base may come from the previous kernel
    bool downsamples;
    int turns = 1;  // the most tiles that a block takes
    typename Tile::Taps taps[kTapSets] = {};
  };

  // Searches tile `number`, and then those past the grid's size that no other block has taken. The tiling's
  // images count from `first_image`. It calls keep(image, candidate) from any of the threads, and may run
  // again after a barrier.
  template <class Keep>
  __device__ __forceinline__ void Run(const Job& job, int first_image, int number, const Keep& keep) {
    const bool locates = Uniform(Thread() / kWarp) == kThreads / kWarp - 1;
    if (locates) turns_[0].Locate(job, first_image, number);
    if (Thread() == 0) aside_count_ = 0;
    __syncthreads();
    typename Tile::Run run{};
#pragma unroll 1
    for (unsigned turn = 0;; ++turn) {
      const Turn& own = turns_[turn % 4];
      const bool done = Uniform(own.number) >= job.Tiles();
      unsigned taken = job.Tiles();
      typename Tile::Column column;
      if (!done) {
        if (locates && turn + 1 < job.turns && Lane() == 0)
          taken = atomicInc(&job.work.CountersOf(0).tiles_taken[job.first_octave], INT_MAX);
        if (Uniform(own.corner.octave) >= job.first_awaited) AwaitPreviousKernel();
        Tile::Load(own.base, own.corner, column);
      } else {  // left unset, it would hold its registers all the way round the loop
#pragma unroll
        for (float& pixel : column) asm volatile("mov.f32 %0, 0f00000000;" : "=f"(pixel));
      }
      if (turn > 0) {
        const Turn& last = turns_[(turn - 1) % 4];
        Collect(job, last, done, Tile::PreFilter(run, last.searched.InRun(), job.options.threshold),
                [&](const Neighbourhood& dog) { Examine(job, first_image, dog, keep); });
        if (job.downsamples) tile_.WriteNextBase(last.next_base, last.corner);
      }
      if (done) return;
      if (locates)
        turns_[(turn + 1) % 4].Locate(job, first_image, Uniform(static_cast<int>(gridDim.x + taken)));
      __syncthreads();

      if (Thread() == 0) queued_ = 0;
      run = tile_.Subtract(column, TapsOf(job, own), Uniform(own.corner.height - own.corner.y));
    }
  }

 private:
  static constexpr int kQueue = 512;

  // Where a tile lies. One warp works that out for all, while they put the last tile's extrema aside.
  struct alignas(16) Turn {
    __device__ __forceinline__ void Locate(const Job& job, int first_image, int tile) {
      if (Lane() == 0) number = tile;
      if (tile >= job.Tiles()) return;
      const Tiling::Place place = job.tiling.PlaceOf(job.work, tile);
      searched.Find(place.corner, math::Border(job.options));
      if (Lane() != 0) return;
      corner = place.corner;
      base = job.work.Base(first_image + place.image, corner.octave);
      if (job.downsamples) next_base = job.work.Base(first_image + place.image, corner.octave + 1);
    }

    Plane base;
    math::Site corner;
    Plane next_base;
    int number;
    typename Tile::Searched searched;
  };

  struct Neighbourhood {
    __device__ __forceinline__ float operator()(int dx, int dy, int ds) const {
      return dog[ds + 1][dy + 1][dx + 1];
    }

    float dog[3][3][3];
    unsigned pixel;
    int number;  // of the tile; it makes the words odd, so lanes do not share banks
  };

  // As many as leave room for two blocks: of tall tiles on sm_90, and of short ones on sm_86.
  static constexpr int kRoom =
      (kRows == kTallTile ? 114 : 50) * 1024 - kReservedSharedBytes - 64 -
      static_cast<int>(sizeof(Tile) + 4 * sizeof(Turn) + kQueue * sizeof(std::uint16_t));
  static constexpr int kMaxAside = math::Max(kRoom / static_cast<int>(sizeof(Neighbourhood)), 1);

  static __device__ int Thread() { return Tile::Thread(); }

  static __device__ __forceinline__ const typename Tile::Taps& TapsOf(const Job& job, const Turn& turn) {
    return job.taps[kTapSets == 1 ? 0 : math::TapSet(Uniform(turn.corner.octave))];
  }

  // Puts the extrema among the pixels that passed aside, a thread for each. If they may find no room, or no
  // tile follows, it examines them instead, and all that lie there.
  template <class Examiner>
  __device__ __forceinline__ void Collect(const Job& job, const Turn& turn, bool last, std::uint64_t passed,
                                          const Examiner& examine) {
    const auto& taps = TapsOf(job, turn);
    for (;;) {
      const int aside = aside_count_;
      const bool more = Enqueue(passed);
      const int queued = min(queued_, kQueue);
      const bool examines = last || aside + queued > kMaxAside;
      if (examines && Thread() == 0) aside_count_ = 0;
      for (int i = Thread() - (examines ? aside : 0); i < queued; i += kThreads) {
        Neighbourhood own;
        if (i < 0) {  // those that lie aside have the indices under 0
          own = aside_[-1 - i];
        } else {
          own.pixel = queue_[i];
          own.number = turn.number;
          tile_.Gather(own.pixel, taps, own.dog);
          if (!math::IsExtremum(own, job.options.threshold)) continue;
        }
        if (examines) {
          examine(own);
        } else {
          aside_[atomicAdd(&aside_count_, 1)] = own;
        }
      }
      if (!more) return;
      __syncthreads();
      if (Thread() == 0) queued_ = 0;
      __syncthreads();
    }
  }

  // Moves the pixels that passed to the queue while it has room, and ends in a barrier. Returns whether any
  // are left.
  __device__ __forceinline__ bool Enqueue(std::uint64_t& passed) {
    if (passed != 0) {
      for (int slot = atomicAdd(&queued_, __popcll(passed)); passed != 0 && slot < kQueue; ++slot) {
        const int bit = 63 - __clzll(static_cast<long long>(passed));
        queue_[slot] = static_cast<std::uint16_t>(Tile::PixelOf(bit));
        passed ^= std::uint64_t{1} << bit;
      }
    }
    return __syncthreads_or(passed != 0) != 0;
  }

  // From an extremum to a candidate, if it is one.
  template <class Keep>
  static __device__ __forceinline__ void Examine(const Job& job, int first_image, const Neighbourhood& dog,
                                                 const Keep& keep) {
    const Tiling::Place place = job.tiling.PlaceOf(job.work, dog.number);
    const int image = first_image + place.image;
    const math::Region region = job.work.inputs[image].region;
    math::Candidate candidate;
    if (math::MakeCandidate(dog, job.options, Tile::SiteOf(place.corner, dog.pixel), candidate) &&
        math::Contains(region, candidate.x, candidate.y, candidate.scale)) {
      keep(image, candidate);
    }
  }

  Tile tile_;
  Turn turns_[4];  // a ring, with the last, this and the next
  Neighbourhood aside_[kMaxAside];
  std::uint16_t queue_[kQueue];
  int queued_;
  int aside_count_;
};

}  // namespace cudasift::device
