// The pairs that RANSAC works on, and the team that works on them.
//
// The steps in this folder are written once, for a Team: a block of GPU threads, or one CPU thread and its
// vector lanes. All its members call these together, and all get the result.
//
//   team.ForEach(count, work)            calls work(i) for each i under count, and waits for them all
//   team.template Sum<kSize>(count, add) the Totals after add(i, sums) for each i, in a fixed order
//   team.Best(count, make)               the Fit of highest score among make(i)
//   team.Leads()                         true for one member
//
// And one member alone may call:
//
//   Team::SumAlone(count, term)          the sum of term(i)
//   Team::Exchange(place, value)         an atomic swap of ints
#pragma once

#include "math/arrays.hpp"
#include "math/geometry/fit.hpp"

#ifdef __CUDACC__
#define CUDASIFT_TEAMWORK __device__ __forceinline__
#else
#define CUDASIFT_TEAMWORK CUDASIFT_HD
#endif

namespace cudasift::math {

template <int kSize>
struct Totals {
  float at[kSize];
};

// Five arrays, `pitch` floats apart: the four coordinates, and each pair's vote from 0 to 1.
struct PairList {
  static constexpr int kArrays = 5;

  float* data;
  int pitch;
  int count;

  [[nodiscard]] CUDASIFT_HD Pair At(int i) const {
    return {data[i], data[pitch + i], data[2 * pitch + i], data[3 * pitch + i]};
  }
  [[nodiscard]] CUDASIFT_HD float& Vote(int i) const { return data[4 * pitch + i]; }

  // Copies one of the caller's pairs. One that is not finite, or absurdly far, gets no vote.
  CUDASIFT_HD void Fetch(int i, const PointPairs& points, int index) const {
    constexpr float kFarthest = 1e9F;
    const Match match = points.pairs == nullptr ? Match{index, index} : points.pairs[index];
    const float* a = points.a + static_cast<std::ptrdiff_t>(points.stride) * match.a;
    const float* b = points.b + static_cast<std::ptrdiff_t>(points.stride) * match.b;
    const float values[4] = {a[0], a[1], b[0], b[1]};
    const bool usable = fabsf(values[0]) + fabsf(values[1]) + fabsf(values[2]) + fabsf(values[3]) < kFarthest;
    CUDASIFT_UNROLLED
    for (int k = 0; k < 4; ++k) data[k * pitch + i] = usable ? values[k] : 0;
    Vote(i) = usable ? 1 : 0;
  }
};

CUDASIFT_HD int PairCount(const PointPairs& points) {
  return points.count == nullptr ? points.capacity : Min(*points.count, points.capacity);
}

// Mixes two words into one that looks random.
CUDASIFT_HD std::uint32_t Hash(std::uint32_t a, std::uint32_t b) {
  std::uint32_t x = a * 0x9e3779b1U;
  x = ((x ^ x >> 15U) + b) * 0x85ebca6bU;
  x = (x ^ x >> 13U) * 0xc2b2ae35U;
  return x ^ x >> 16U;
}

// From a random word to a number under `count`.
CUDASIFT_HD int Under(int count, std::uint32_t random) {
  return static_cast<int>(std::uint64_t{random} * static_cast<std::uint32_t>(count) >> 32U);
}

// The search looks at no more pairs than this. Any model that random draws can find has dozens among them.
inline constexpr int kSampleSize = 1024;

// Up to kSampleSize of the pairs, in a scattered order. It has no constructor, to fit in shared memory.
class Sample {
 public:
  // One pair from each of so many equal runs.
  template <class Team>
  CUDASIFT_TEAMWORK PairList Draw(Team& team, const PointPairs& points, int count, std::uint32_t seed) {
    constexpr int kPrime = 1'000'003;
    const PairList list{values_, kSampleSize, Min(count, kSampleSize)};
    team.ForEach(list.count, [&](int i) {
      const auto run = static_cast<std::uint32_t>(i * kPrime % list.count);
      const auto length = static_cast<std::uint32_t>(Max(count, kSampleSize));
      const auto first = static_cast<int>(run * length / kSampleSize);
      const auto end = static_cast<int>((std::uint64_t{run} + 1) * length / kSampleSize);
      list.Fetch(i, points, first + Under(end - first, Hash(~seed, run)));
    });
    return list;
  }

  // Voting pairs whose points lie in one square of side `cell`, in either image, share one vote. Otherwise
  // repeats would count as evidence, and many matches to one point would outvote the true model.
  template <class Team>
  CUDASIFT_TEAMWORK void ShareVotes(Team& team, const PairList& list, float cell) {
    const float cells = FastDivide(1, cell);
    team.ForEach(kSampleSize, [&](int i) { images_[0].last[i] = images_[1].last[i] = -1; });
    team.ForEach(list.count, [&](int i) {
      if (list.Vote(i) == 0) return;
      const Pair pair = list.At(i);
      images_[0].Add<Team>(i, pair.ax * cells, pair.ay * cells);
      images_[1].Add<Team>(i, pair.bx * cells, pair.by * cells);
    });
    team.ForEach(list.count, [&](int i) {
      if (list.Vote(i) == 0) return;
      list.Vote(i) = FastDivide(1, static_cast<float>(Max(images_[0].Crowd(i), images_[1].Crowd(i))));
    });
  }

 private:
  // A hash table of squares. The order within a chain varies; the counts do not.
  struct Squares {
    std::uint32_t key[kSampleSize];
    int last[kSampleSize];
    std::int16_t previous[kSampleSize];

    template <class Team>
    CUDASIFT_TEAMWORK void Add(int i, float x, float y) {
      key[i] = Hash(Bits(floorf(x + 0.5F)), Hash(Bits(floorf(y + 0.5F)), 0));
      previous[i] = static_cast<std::int16_t>(Team::Exchange(last[key[i] % kSampleSize], i));
    }

    [[nodiscard]] CUDASIFT_TEAMWORK int Crowd(int i) const {
      int crowd = 0;
      for (int k = last[key[i] % kSampleSize]; k >= 0; k = previous[k]) crowd += key[k] == key[i] ? 1 : 0;
      return crowd;
    }
  };

  float values_[PairList::kArrays * kSampleSize];
  Squares images_[2];
};

}  // namespace cudasift::math
