#include "cpu/ransac.hpp"

#include <memory>
#include <utility>
#include <vector>

#include "cpu/simd.hpp"
#include "math/geometry/fundamental.hpp"
#include "math/geometry/homography.hpp"
#include "math/geometry/verdict.hpp"
#include "threads.hpp"

namespace cudasift::cpu {
namespace {

// One thread, as math/geometry/sample.hpp's Team. Each vector lane keeps sums of its own.
class Lanes {
 public:
  template <class Work>
  static void ForEach(int count, const Work& work) {
    for (int i = 0; i < count; ++i) work(i);
  }

  template <int kSize, class Add>
  static CUDASIFT_VECTORISED math::Totals<kSize> Sum(int count, const Add& add) {
    float sums[kSize][kLanes] = {};
    for (int first = 0; first < count; first += kLanes) {
      const int lanes = math::Min(count - first, kLanes);
#ifndef __clang__
#pragma GCC ivdep
#endif
      for (int lane = 0; lane < lanes; ++lane) {
        Column column{sums, lane};
        add(first + lane, column);
      }
    }
    math::Totals<kSize> totals{};
    for (int k = 0; k < kSize; ++k) {
      for (const float sum : sums[k]) totals.at[k] += sum;
    }
    return totals;
  }

  template <class Term>
  static CUDASIFT_VECTORISED float SumAlone(int count, const Term& term) {
    return Sum<1>(count, [&](int i, Column& sums) CUDASIFT_INLINED { sums[0] += term(i); }).at[0];
  }

  template <class Make>
  static CUDASIFT_VECTORISED math::Fit Best(int count, const Make& make) {
    math::Fit best{};
    for (int i = 0; i < count; ++i) {
      const math::Fit fit = make(i);
      if (fit.score > best.score) best = fit;
    }
    return best;
  }

  static bool Leads() { return true; }
  static int Exchange(int& place, int value) { return std::exchange(place, value); }

 private:
  static constexpr int kLanes = 32;

  struct Column {
    float (*sums)[kLanes];
    int lane;

    float& operator[](int k) const { return sums[k][lane]; }
  };
};

template <class Kind>
void Run(const math::PointPairs& points, const RansacOptions& options, int threads,
         const math::GeometryArrays& out) {
  Lanes team;
  const int count = math::PairCount(points);
  const auto storage = std::make_unique<math::Sample>();
  const math::PairList sample = storage->Draw(team, points, count, options.seed);
  storage->ShareVotes(team, sample, options.threshold);

  std::vector<math::Fit> fits(math::GroupCount(options));
  ParallelFor(threads, static_cast<int>(fits.size()), [&](int group, int /*worker*/) {
    fits[group] = Vectorised<math::SearchGroup<Kind, Lanes>>(team, sample, options, group);
  });

  std::vector<float> values(static_cast<std::size_t>(count) * math::PairList::kArrays);
  const math::PairList all{values.data(), count, count};
  for (int i = 0; i < count; ++i) all.Fetch(i, points, i);
  math::Conclude<Kind>(team, *storage, points, all, fits.data(), options,
                       {{out.summary.resident, nullptr}, out.inliers});
}

}  // namespace

void Ransac(const math::PointPairs& points, Model model, const RansacOptions& options, int threads,
            const math::GeometryArrays& out) {
  if (model == Model::kHomography) {
    Run<math::Homography>(points, options, threads, out);
  } else {
    Run<math::Fundamental>(points, options, threads, out);
  }
}

}  // namespace cudasift::cpu
