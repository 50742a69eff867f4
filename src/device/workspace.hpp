// The GPU memory that extraction's kernels share, for a batch of images of one size.
#pragma once

#include <cstddef>
#include <cstdint>

#include "math/arrays.hpp"
#include "math/extremum.hpp"
#include "math/patch.hpp"
#include "math/pixels.hpp"
#include "math/ranking.hpp"
#include "math/recipe.hpp"

namespace cudasift::device {

inline constexpr int kMaxImages = 16;
inline constexpr int kMaxTextures = 128;  // images x octaves

// All that changes from one replay of a graph to the next. The first kernel leaves it for the others.
struct ImageJob : math::Source {
  math::FeatureArrays out;
  // Null, or the host's count in place of `out`'s: it is written after all else, so the host can wait for it.
  int* awaited_count = nullptr;
};

CUDASIFT_HD void WriteCount(const math::SummaryOut& summary, int count) {
  summary.resident->rows = count;
  if (summary.host != nullptr) summary.host->rows = count;
}

struct Plane {
  float* pixels;
  int width;
  int height;
  int pitch;  // in floats
};

// The plane as an input on which white is 255, with neither a mask nor an output.
inline ImageJob ImageJobOf(const Plane& plane) {
  ImageJob image{};
  image.pixels = plane.pixels;
  image.stride = plane.pitch * sizeof(float);
  image.gain = math::GainOf(255);
  image.type = SampleType::kFloat32;
  image.region = {nullptr, 0, plane.width, plane.height};
  return image;
}

// The octaves that one launch of Detect searches, and how it stands to the making of the next bases.
struct Octaves {
  enum class Role {
    kAlone,
    kGivesNextBase,     // a single octave, not kClassic's
    kBesideDownsample,  // on another branch of the graph
    kBehindDownsample,  // launched early; the first octave's base is whole, and only the others need the wait
  };

  int begin;
  int end;
  Role role = Role::kAlone;
};

// Top-K selection is a counting sort. Ranks are counted into a histogram of buckets, the best first: 128 for
// each of 32 powers of two.
inline constexpr int kBuckets = 4096;
inline constexpr int kBucketBits = 12;

// A member of a bucket is known by the bucket, and above that by how many came there before it.
CUDASIFT_HD unsigned Place(int bucket, int before) {
  return static_cast<unsigned>(before) << kBucketBits | bucket;
}

// A bucket that reaches into the budget is ordered by comparing all its pairs, if it is no larger than this.
CUDASIFT_HD int LargestBucket(int budget) { return 2048 + budget / 16; }

// Past that, a sample sort makes finer buckets between at most so many splitters.
inline constexpr int kSplitters = 512;

// There is room for twice the budget and so many candidates at least. Half of it holds those of any tile.
inline constexpr int kSpareCandidates = 4096;

// An image's counters, which the first kernel clears. After them come the angles in each group of points, and
// the best rank in each cell of Options::spread.
struct alignas(16) Counters {
  int histogram[kBuckets];
  int cell_histogram[kBuckets];             // of the survivors, for OrderByCell
  int fine_histogram[kSplitters + 4];       // of the buckets that replace those, where one is too large
  unsigned tiles_taken[math::kMaxOctaves];  // image 0's alone: for each launch of Detect, at its first octave
  int candidates;                           // also those that found no room
  int survivors;
  int listed;       // in Workspace::order
  int blocks_done;  // with the fine histogram
  unsigned blocks_described;
};

inline constexpr int kPointsAGroup = 512;

// A candidate in a bucket that reaches into the budget. The bucket's members lie together, in any order.
struct alignas(16) Survivor {
  math::Candidate candidate;
  int first;
  int count;
};

// A selected point that may become several features.
struct OrientedPoint {
  math::Candidate candidate;
  float shape[4];
  float angles[math::kMaxOrientations];
};

struct Workspace {
  int images;
  int octaves;
  Plane bases[math::kMaxOctaves];  // the Gaussian pyramid of image 0
  std::size_t pyramid_floats;      // from one image to the next

  int budget;         // features to describe
  int capacity;       // candidates
  int lowest_rank;    // the upper half of its bits
  int groups;         // 0 with one angle a point
  int counter_words;  // with the groups and the cells
  math::SpreadGrid grid;

  // Image after image.
  ImageJob* inputs;
  int* counters;
  math::Candidate* candidates;
  unsigned* places;       // of each candidate, by Place
  unsigned* fine_places;  // the same for Counters::fine_histogram
  Survivor* survivors;
  int* order;  // null, or the survivors' indices, mostly as they were found: neighbours together
  OrientedPoint* oriented;
  std::uint8_t* angle_counts;  // of the oriented points

  [[nodiscard]] CUDASIFT_HD Plane Base(int image, int octave) const {
    Plane base = bases[octave];
    base.pixels += image * pyramid_floats;
    return base;
  }
  [[nodiscard]] CUDASIFT_HD int MaxSurvivors() const { return budget + LargestBucket(budget); }

  [[nodiscard]] CUDASIFT_HD int* CounterWords(std::size_t image) const {
    return counters + image * counter_words;
  }
  [[nodiscard]] CUDASIFT_HD Counters& CountersOf(int image) const {
    return *reinterpret_cast<Counters*>(CounterWords(image));
  }
  [[nodiscard]] CUDASIFT_HD int* GroupSums(int image) const {
    return CounterWords(image) + sizeof(Counters) / sizeof(int);
  }
  [[nodiscard]] CUDASIFT_HD int& CellBest(int image, const math::Candidate& candidate) const {
    return GroupSums(image)[groups + math::SpreadCell(grid, candidate.x, candidate.y)];
  }
  [[nodiscard]] CUDASIFT_HD float SpreadRank(int image, const math::Candidate& candidate) const {
    const bool leads = static_cast<int>(math::Bits(candidate.rank)) == CellBest(image, candidate);
    return leads ? candidate.rank * math::kSpreadBoost : candidate.rank;
  }
  [[nodiscard]] CUDASIFT_HD math::Candidate* Candidates(std::size_t image) const {
    return candidates + image * capacity;
  }
  [[nodiscard]] CUDASIFT_HD unsigned* Places(std::size_t image) const { return places + image * capacity; }
  [[nodiscard]] CUDASIFT_HD unsigned* FinePlaces(std::size_t image) const {
    return fine_places + image * capacity;
  }
  [[nodiscard]] CUDASIFT_HD Survivor* Survivors(std::size_t image) const {
    return survivors + image * MaxSurvivors();
  }
  [[nodiscard]] CUDASIFT_HD int* Order(std::size_t image) const { return order + image * MaxSurvivors(); }
  [[nodiscard]] CUDASIFT_HD OrientedPoint* Oriented(std::size_t image) const {
    return oriented + image * budget;
  }
  [[nodiscard]] CUDASIFT_HD std::uint8_t* AngleCounts(std::size_t image) const {
    return angle_counts + image * groups * kPointsAGroup;
  }

  [[nodiscard]] CUDASIFT_HD int Bucket(float rank) const {
    return kBuckets - 1 -
           math::Clamp(static_cast<int>(math::Bits(rank) >> 16U) - lowest_rank, 0, kBuckets - 1);
  }
};

// The features that Options::distinctive chooses from.
struct Trial {
  math::FeatureArrays features;
  float* ranks;
};

}  // namespace cudasift::device
