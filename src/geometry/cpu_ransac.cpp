#include "geometry/cpu_ransac.hpp"

#include <memory>
#include <utility>
#include <vector>

#include "cpu/simd.hpp"
#include "geometry/ransac.hpp"
#include "threads.hpp"

namespace cudasift::cpu {
namespace {

// One thread, as geometry/team.hpp's Team. Each SIMD lane keeps sums of its own.
class Lanes {
 public:
  template <int kUnrolled = 1, class Work>
  static void ForEach(int count, const Work& work) {
    for (int i = 0; i < count; ++i) work(i);
  }

  template <int kSize, int kUnrolled = 1, class Add>
  static math::Totals<kSize> Sum(int count, const Add& add) {
    return Vectorised<SumInLanes<kSize, Add>>(count, add);
  }

  template <int kSize, class Keep, class Add>
  static math::Totals<kSize> SumKept(int count, const Keep& keep, const Add& add) {
    return Sum<kSize>(count, [=](int i, Column& sums) CUDASIFT_INLINED {
      add(i, sums);
      keep(i, sums);
    });
  }

  template <class Model, int kMaxModels, bool kSolvesSlowly, class Propose, class Term>
  static math::Fit<Model> BestModel(int count, const Propose& propose, int terms, const Term& term) {
    math::Fit<Model> best{};
    Model models[kMaxModels] = {};
    for (int i = 0; i < count; ++i) {
      const int proposed = propose(i, models);
      for (int k = 0; k < proposed; ++k) {
        const auto add = [term, model = models[k]](int j, Column& sums)
                             CUDASIFT_INLINED { sums[0] += term(model, j); };
        const float score = Sum<1>(terms, add).at[0];
        if (score > best.score) best = {models[k], score, 0, 0};
      }
    }
    return best;
  }

  template <class Make>
  static auto Best(int count, const Make& make) {
    decltype(make(0)) best{};
    for (int i = 0; i < count; ++i) {
      const auto fit = make(i);
      if (fit.score > best.score) best = fit;
    }
    return best;
  }

  template <class Keep, class Put>
  static int Compact(int count, int limit, const Keep& keep, const Put& put) {
    int kept = 0;
    for (int i = 0; i < count && kept < limit; ++i) {
      if (keep(i)) put(kept++, i);
    }
    return kept;
  }

  static bool Leads() { return true; }
  static void Publish(const math::Summary& summary, const math::SummaryOut& out) { *out.resident = summary; }
  static int Exchange(int& place, int value) { return std::exchange(place, value); }

 private:
  static constexpr int kLanes = 32;

  struct Column {
    float (*sums)[kLanes];
    int lane;

    float& operator[](int k) const { return sums[k][lane]; }
  };

  template <int kSize, class Add>
  static CUDASIFT_VECTORISED math::Totals<kSize> SumInLanes(int count, const Add& given) {
    const Add add = given;  // so that what it holds stays in registers
    float sums[kSize][kLanes] = {};
    for (int first = 0; first < count; first += kLanes) {
      const int lanes = math::Min(count - first, kLanes);
      CUDASIFT_INDEPENDENT
      for (int lane = 0; lane < lanes; ++lane) {
        Column column{sums, lane};
        add(first + lane, column);
      }
    }
    math::Totals<kSize> totals{};
    for (int k = 0; k < kSize; ++k) {
      float quarters[kLanes / 4];
      for (int i = 0; i < kLanes / 4; ++i) {
        quarters[i] =
            sums[k][i] + sums[k][i + kLanes / 4] + (sums[k][i + kLanes / 2] + sums[k][i + 3 * kLanes / 4]);
      }
      for (const float sum : quarters) totals.at[k] += sum;
    }
    return totals;
  }
};

template <class Estimator>
void Run(const math::RansacProblem& problem, const math::Schedule& schedule, int threads) {
  using List = math::PairList<typename Estimator::Pair>;
  const int count = problem.Count();
  std::vector<float> values(static_cast<std::size_t>(count) * List::kArrays);
  const List all{values.data(), count, count};
  for (int i = 0; i < count; ++i) all.Fetch(i, problem, i);

  Lanes team;
  const auto storage = std::make_unique<math::Subsample<typename Estimator::Pair>>();
  const auto progress = std::make_unique<math::Progress<typename Estimator::Model>>();
  math::Ransac<Estimator, Lanes> ransac(team, problem, schedule, *storage, all, *progress);
  progress->rounds[0] = schedule.First();
  for (int number = 0; number < math::kMaxRounds; ++number) {
    const math::Round round = progress->rounds[number];
    if (round.sampling == math::Sampling::kNone) break;
    ransac.Prepare(round);
    ParallelFor(threads, round.groups,
                [&](int i, int /*worker*/) { progress->of_group[i] = ransac.Search(round, i); });
    ransac.Conclude(number, round);
  }
}

}  // namespace

void Ransac(const math::RansacProblem& problem, Model model, const RansacOptions& options, int threads) {
  math::WithEstimator(
      model, [&](auto tag) { Run<typename decltype(tag)::Type>(problem, math::Schedule(options), threads); });
}

}  // namespace cudasift::cpu
