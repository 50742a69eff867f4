// Distances are |a|^2 + |b|^2 - 2 a.b in floats, which is exact: every sum is an integer under 2^24.
//
// A thread owns a block of queries, transposed into panels with one query in each lane. It takes the targets
// a few at a time past all of its panels, so each lane keeps its own best two.
#include "cpu/nearest.hpp"

#include <algorithm>
#include <array>

#include "threads.hpp"

namespace cudasift::cpu {
namespace {

constexpr int kBlockPanels = 16;
constexpr int kBlockQueries = kBlockPanels * kLanes;
constexpr int kBlockFloats = kBlockQueries * kDescriptorSize;
constexpr int kGroup = 6;  // targets at a time: their sums fill 12 of AVX2's 16 registers
constexpr auto kFar = static_cast<float>(math::kNoDistance);

struct Search {
  DescriptorSet queries;
  DescriptorSet targets;
  math::Gate gate;
  Side side;
};

template <class T>
using Lanes = std::array<T, kLanes>;

struct Panel {
  Lanes<float> norm;
  Lanes<float> best;
  Lanes<float> second;
  Lanes<int> index;
  Lanes<float> p;  // of each lane's Place
  Lanes<float> q;
  Lanes<float> r;
};

struct Group {
  float values[kGroup][kDescriptorSize];
  float norms[kGroup];
  math::Locus places[kGroup];
};

std::ptrdiff_t RowOf(const DescriptorSet& set, int i) {
  i = std::min(i, set.count - 1);  // the last one fills a panel or a group
  return set.rows == nullptr ? i : set.rows[i];
}

// Writes descriptor i as floats kStep apart, and returns its squared length.
template <std::ptrdiff_t kStep>
CUDASIFT_VECTORISED float Unpack(const DescriptorSet& set, int i, float* __restrict values) {
  const std::uint8_t* bytes = set.descriptors + RowOf(set, i) * kDescriptorSize;
  int norm = 0;
  for (int k = 0; k < kDescriptorSize; ++k) {
    values[k * kStep] = bytes[k];
    norm += bytes[k] * bytes[k];
  }
  return static_cast<float>(norm);
}

// For a point of the first image its locus; for one of the second its position, as p and q.
CUDASIFT_VECTORISED math::Locus Place(const math::Gate& gate, const DescriptorSet& set, int i, bool first) {
  if (!gate.enabled) return {};
  const Keypoint& point = set.keypoints[RowOf(set, i)];
  return first ? math::MakeLocus(gate, point.x, point.y) : math::Locus{point.x, point.y, 0};
}

CUDASIFT_VECTORISED void LoadPanel(const Search& search, int start, float* values, Panel& panel) {
  for (int lane = 0; lane < kLanes; ++lane) {
    panel.norm[lane] = Unpack<kLanes>(search.queries, start + lane, values + lane);
    const math::Locus place = Place(search.gate, search.queries, start + lane, search.side == Side::kFirst);
    panel.p[lane] = place.p;
    panel.q[lane] = place.q;
    panel.r[lane] = place.r;
  }
  panel.best.fill(kFar);
  panel.second.fill(kFar);
  panel.index.fill(-1);
}

CUDASIFT_VECTORISED void LoadGroup(const Search& search, int start, Group& group) {
  for (int i = 0; i < kGroup; ++i) {
    group.norms[i] = Unpack<1>(search.targets, start + i, group.values[i]);
    group.places[i] = Place(search.gate, search.targets, start + i, search.side == Side::kSecond);
  }
}

CUDASIFT_VECTORISED void Measure(const float* __restrict values, const Panel& panel, const Group& group,
                                 Lanes<float>* __restrict distances) {
#pragma GCC unroll 1
  for (int lane = 0; lane < kLanes; ++lane) {
    float dots[kGroup] = {};
    for (int k = 0; k < kDescriptorSize; ++k) {
#pragma GCC unroll 8
      for (int i = 0; i < kGroup; ++i) dots[i] += values[k * kLanes + lane] * group.values[i][k];
    }
#pragma GCC unroll 8
    for (int i = 0; i < kGroup; ++i) distances[i][lane] = (panel.norm[lane] + group.norms[i]) - 2 * dots[i];
  }
}

CUDASIFT_VECTORISED void ShutOut(const Search& search, const Panel& panel, const math::Locus& target,
                                 Lanes<float>& distances) {
  const Model model = search.gate.model;
  const float threshold = search.gate.threshold;
  const bool forward = search.side == Side::kFirst;
#pragma GCC unroll 1
  for (int lane = 0; lane < kLanes; ++lane) {
    const math::Locus query{panel.p[lane], panel.q[lane], panel.r[lane]};
    const bool admitted = forward ? math::Admits(model, threshold, query, target.p, target.q)
                                  : math::Admits(model, threshold, target, query.p, query.q);
    distances[lane] = admitted ? distances[lane] : kFar;
  }
}

CUDASIFT_VECTORISED void KeepBestTwo(const Lanes<float>& distances, int target, Panel& panel) {
#pragma GCC unroll 1
  for (int lane = 0; lane < kLanes; ++lane) {
    const float distance = distances[lane];
    const float best = panel.best[lane];
    const int index = panel.index[lane];
    panel.second[lane] = math::Min(panel.second[lane], math::Max(best, distance));
    panel.index[lane] = math::Max(index, distance < best ? target : -1);
    panel.best[lane] = math::Min(best, distance);
  }
}

CUDASIFT_VECTORISED void SearchBlock(const Search& search, int begin, int end, float* values,
                                     Neighbours* found) {
  const int panel_count = math::DivideUp(end - begin, kLanes);
  const auto values_of = [&](std::ptrdiff_t panel) { return values + panel * kLanes * kDescriptorSize; };
  alignas(64) Panel panels[kBlockPanels];
  for (int p = 0; p < panel_count; ++p) LoadPanel(search, begin + p * kLanes, values_of(p), panels[p]);

  for (int start = 0; start < search.targets.count; start += kGroup) {
    alignas(64) Group group;
    LoadGroup(search, start, group);
    const int members = std::min(kGroup, search.targets.count - start);
    for (int p = 0; p < panel_count; ++p) {
      alignas(64) Lanes<float> distances[kGroup];
      Measure(values_of(p), panels[p], group, distances);
      for (int i = 0; i < members; ++i) {
        if (search.gate.enabled) ShutOut(search, panels[p], group.places[i], distances[i]);
        KeepBestTwo(distances[i], start + i, panels[p]);
      }
    }
  }

  for (int i = 0; i < end - begin; ++i) {
    const Panel& panel = panels[i / kLanes];
    found[begin + i] = {panel.index[i % kLanes], static_cast<std::uint32_t>(panel.best[i % kLanes]),
                        static_cast<std::uint32_t>(panel.second[i % kLanes])};
  }
}

}  // namespace

void NearestSearch::Run(const DescriptorSet& queries, const DescriptorSet& targets, const math::Gate& gate,
                        Side side, std::vector<Neighbours>& found) {
  found.resize(queries.count);
  const int threads = std::min(threads_, math::DivideUp(queries.count, kBlockQueries));
  float* values = panels_.Reserve(std::size_t{kBlockFloats} * threads);
  const Search search{queries, targets, gate, side};
  ParallelRanges(threads, queries.count, kBlockQueries, [&](int begin, int end, std::ptrdiff_t worker) {
    Vectorised<SearchBlock>(search, begin, end, values + worker * kBlockFloats, found.data());
  });
}

}  // namespace cudasift::cpu
