// The patches are the queries of matching's own product, one in each SIMD lane, and the places its targets.
#include "correspondence/structure/cpu_correlate.hpp"

#include <algorithm>
#include <vector>

#include "cpu/buffer.hpp"
#include "cpu/query_block.hpp"
#include "threads.hpp"

namespace cudasift::cpu {
namespace {

constexpr std::ptrdiff_t kQueries = QueryBlock::kQueries;

// Costs -> scores. `limits` has what each patch's product would be without its cost and the place's offset.
CUDASIFT_VECTORISED void ScorePlace(const int* __restrict costs, const int* __restrict limits, int offset,
                                    std::uint8_t* __restrict scores) {
  for (int lane = 0; lane < kQueries; ++lane)
    scores[lane] = static_cast<std::uint8_t>(steps::PatchSet::ScoreOf(limits[lane] - offset - costs[lane]));
}

// Three rows of places -> a row of each lane's map.
CUDASIFT_VECTORISED void PoolRows(const std::uint8_t* __restrict scores, int width, int lanes,
                                  std::uint8_t* const* maps, std::ptrdiff_t first) {
  constexpr int kQuad = steps::Correlation::kQuad;
  for (std::ptrdiff_t x = 0; x < width; x += kQuad) {
    std::uint8_t quads[kQueries][kQuad];
    for (int lane = 0; lane < kQueries; ++lane) {
      CUDASIFT_UNROLLED
      for (std::ptrdiff_t i = 0; i < kQuad; ++i) {
        std::uint8_t best = 0;
        CUDASIFT_UNROLLED
        for (std::ptrdiff_t n = 0; n < 9; ++n)
          best = std::max(best, scores[(6 * (x + i) + n) * kQueries + lane]);
        quads[lane][i] = best;
      }
    }
    for (int lane = 0; lane < lanes; ++lane) std::copy_n(quads[lane], kQuad, maps[lane] + first + x);
  }
}

void CorrelateBlock(const steps::Correlation& job, const DescriptorSet& patches, int begin, int end) {
  FloatBuffer panels;
  const QueryBlock block(patches, begin, end, Metric::kAngle, panels.Reserve(QueryBlock::kScratchFloats));
  int limits[kQueries] = {};
  std::uint8_t* maps[kQueries] = {};
  for (int i = begin; i < end; ++i) {
    limits[i - begin] = int{math::kLargestDot} - job.patches.offsets[patches.rows[i]];
    maps[i - begin] = job.maps + std::ptrdiff_t{patches.rows[i]} * job.MapSize();
  }
  const int columns = job.PlaceColumns();
  std::vector<std::uint8_t> scores(3 * kQueries * columns);  // by column, and then by the row modulo 3
  alignas(64) QueryBlock::Costs costs = {};
  for (int place = 0; place < job.places.count; ++place) {
    if (place % QueryBlock::kTargets == 0) block.Measure({job.places.count, job.places.bytes}, place, costs);
    const int row = place / columns;
    const int column = place % columns;
    Vectorised<ScorePlace>(costs[place % QueryBlock::kTargets], limits, job.places.offsets[place],
                           scores.data() + (3 * column + row % 3) * kQueries);
    if (column == columns - 1 && row > 0 && row % 2 == 0)
      Vectorised<PoolRows>(scores.data(), job.width, end - begin, maps, (row / 2 - 1) * job.width);
  }
}

}  // namespace

void Correlate(const steps::Correlation& correlation, int threads) {
  std::vector<int> rows;
  for (int patch = 0; patch < correlation.patches.count; ++patch) {
    if (correlation.patches.energies[patch] > 0) {
      rows.push_back(patch);
    } else {
      std::fill_n(correlation.maps + std::ptrdiff_t{patch} * correlation.MapSize(), correlation.MapSize(), 0);
    }
  }
  const DescriptorSet patches{static_cast<int>(rows.size()), correlation.patches.bytes, rows.data()};
  ParallelRanges(threads, patches.count, kQueries, [&](int begin, int end, int /*worker*/) {
    CorrelateBlock(correlation, patches, begin, end);
  });
}

}  // namespace cudasift::cpu
