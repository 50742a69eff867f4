// A thread owns a block of queries, and takes the targets past it in rising order, so the first of equals
// wins.
#include "cpu/nearest.hpp"

#include <algorithm>
#include <utility>

#include "threads.hpp"

namespace cudasift::cpu {
namespace {

constexpr int kQueries = QueryBlock::kQueries;
constexpr int kTargets = QueryBlock::kTargets;
constexpr int kFar = math::kNoDistance;

struct TopTwo {
  alignas(64) int best[kQueries];
  alignas(64) int second[kQueries];
  alignas(64) int index[kQueries];
};

CUDASIFT_VECTORISED void KeepTopTwo(const QueryBlock::Costs& costs, int lanes, int first, TopTwo& top) {
  CUDASIFT_INDEPENDENT
  for (int lane = 0; lane < WholeVectors(lanes); ++lane) {
    int best = top.best[lane];
    int second = top.second[lane];
    int index = top.index[lane];
    CUDASIFT_UNROLL(8)
    for (int i = 0; i < kTargets; ++i) {
      const int cost = costs[i][lane];
      second = math::Min(second, math::Max(best, cost));
      index = math::Max(index, cost < best ? first + i : 0);
      best = math::Min(best, cost);
    }
    top.best[lane] = best;
    top.second[lane] = second;
    top.index[lane] = index;
  }
}

// Each query's sorted list of (cost, index), and the cost that a target must beat to enter it.
struct TopK {
  std::vector<std::pair<int, int>> lists;
  std::vector<int> bounds;
  std::ptrdiff_t k;
};

CUDASIFT_VECTORISED void KeepTopK(const QueryBlock::Costs& costs, int lanes, int first, TopK& top) {
  for (int i = 0; i < kTargets; ++i) {
    for (int start = 0; start < lanes; start += kLanes) {
      int margin = 0;
      CUDASIFT_UNROLL(1)
      for (int lane = 0; lane < kLanes; ++lane) margin |= costs[i][start + lane] - top.bounds[start + lane];
      if (margin >= 0) continue;
      for (int lane = start; lane < start + kLanes; ++lane) {
        const int cost = costs[i][lane];
        if (cost >= top.bounds[lane]) continue;
        std::pair<int, int>* list = &top.lists[lane * top.k];
        std::ptrdiff_t place = top.k - 1;
        for (; place > 0 && list[place - 1].first > cost; --place) list[place] = list[place - 1];
        list[place] = {cost, first + i};
        top.bounds[lane] = list[top.k - 1].first;
      }
    }
  }
}

template <auto kKeep, class Top>
void Scan(const QueryBlock& block, const DescriptorSet& targets, Top& top) {
  alignas(64) QueryBlock::Costs costs;
  for (int first = 0; first < targets.count; first += kTargets) {
    block.Measure(targets, first, costs);
    for (int i = targets.count - first; i < kTargets; ++i) std::fill_n(costs[i], kQueries, kFar);
    Vectorised<kKeep>(costs, block.Lanes(), first, top);
  }
}

}  // namespace

template <class Work>
void NearestSearch::ForEachBlock(const DescriptorSet& queries, Metric metric, const Work& work) {
  const int threads = std::min(threads_, math::DivideUp(queries.count, kQueries));
  float* scratch = panels_.Reserve(QueryBlock::kScratchFloats * threads);
  ParallelRanges(threads, queries.count, kQueries, [&](int begin, int end, std::size_t worker) {
    work(QueryBlock(queries, begin, end, metric, scratch + worker * QueryBlock::kScratchFloats), begin, end);
  });
}

void NearestSearch::Run(const DescriptorSet& queries, const DescriptorSet& targets, Metric metric,
                        std::vector<Neighbours>& found) {
  found.resize(queries.count);
  ForEachBlock(queries, metric, [&](const QueryBlock& block, int begin, int end) {
    TopTwo top{};
    std::fill_n(top.best, kQueries, kFar);
    std::fill_n(top.second, kQueries, kFar);
    Scan<KeepTopTwo>(block, targets, top);
    for (int i = 0; i < end - begin; ++i) {
      found[begin + i] = {top.index[i], static_cast<std::uint32_t>(top.best[i]),
                          static_cast<std::uint32_t>(top.second[i])};
    }
  });
}

void NearestSearch::RunKnn(const DescriptorSet& queries, const DescriptorSet& targets, int k,
                           const math::MatchArrays& out) {
  ForEachBlock(queries, Metric::kEuclidean, [&](const QueryBlock& block, int begin, int end) {
    TopK top{{}, std::vector<int>(kQueries, kFar), k};
    top.lists.assign(kQueries * top.k, {kFar, 0});
    Scan<KeepTopK>(block, targets, top);
    for (int i = 0; i < (end - begin) * k; ++i) {
      out.pairs[begin * k + i] = {begin + i / k, top.lists[i].second};
      out.distances[begin * k + i] = math::UnitDistance(Metric::kEuclidean, top.lists[i].first);
    }
  });
}

}  // namespace cudasift::cpu
