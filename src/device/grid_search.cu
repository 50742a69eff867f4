// Guided matching: a counting sort of the second image's features into a uniform grid, and then a search of
// the few cells that each gate touches. The order within a cell follows the threads' arrival, but only minima
// over (cost, index) are taken of it.
#include "device/match.hpp"
#include "device/warp.cuh"

namespace cudasift::device {
namespace {

constexpr int kSide = GridSearch::kSide;
constexpr int kCells = GridSearch::kCells;
constexpr int kSortThreads = kWarp * kWarp;
constexpr int kSearchThreads = 256;
constexpr int kTeam = 8;  // the lanes that share a feature

// The bounding box of an even sample of the points. Every block finds the same.
__device__ __forceinline__ math::UniformGrid FitGrid(const Keypoint* points, int count) {
  __shared__ int bounds[4];  // the greatest x, y, -x and -y, rounded up
  if (threadIdx.x < 4) bounds[threadIdx.x] = INT_MIN;
  __syncthreads();
  if (count > 0) {
    const Keypoint& point = points[static_cast<std::int64_t>(threadIdx.x) * count / kSortThreads];
    const float values[4] = {point.x, point.y, -point.x, -point.y};
    if (math::IsModerate(point.x, point.y)) {
      for (int i = 0; i < 4; ++i) atomicMax(&bounds[i], __float2int_ru(values[i]));
    }
  }
  __syncthreads();
  const auto axis = [](int high, int negated_low) {
    return math::GridAxis(-static_cast<float>(negated_low), static_cast<float>(high), kSide);
  };
  return {axis(bounds[0], bounds[2]), axis(bounds[1], bounds[3])};
}

// Turns the cells' counts into their starts: an exclusive prefix sum that begins at `first`.
__device__ __forceinline__ void ScanCells(int (&cells)[kCells], int first) {
  constexpr int kEach = kCells / kSortThreads;
  __shared__ int in_warp[kWarp];
  int* own = cells + threadIdx.x * kEach;
  int sum = 0;
  for (int i = 0; i < kEach; ++i) sum += own[i];
  const int through = WarpInclusiveScan(sum);
  if (Lane() == kWarp - 1) in_warp[threadIdx.x / kWarp] = through;
  __syncthreads();
  int start =
      first + through - sum + static_cast<int>(WarpSum(Lane() < threadIdx.x / kWarp ? in_warp[Lane()] : 0));
  for (int i = 0; i < kEach; ++i) {
    const int count = own[i];
    own[i] = start;
    start += count;
  }
}

// A block owns a slice.
__global__ void __launch_bounds__(kSortThreads) SortSlices(const __grid_constant__ GridSearch search) {
  __shared__ int cells[kCells];
  FollowPreviousKernel();
  const int thread = static_cast<int>(threadIdx.x);
  const int slice = static_cast<int>(blockIdx.x);
  const int count = search.b.summary.resident->rows;
  const int begin = count * slice / search.slices;
  const int end = count * (slice + 1) / search.slices;
  if (slice == 0) {
    for (int block = thread; block < RowBlocks(search.a.capacity); block += kSortThreads)
      search.counters->Clear(block);
  }
  for (int cell = thread; cell < kCells; cell += kSortThreads) cells[cell] = 0;
  const Keypoint* points = search.b.keypoints;
  const math::UniformGrid grid = FitGrid(points, count);
  const auto cell_of = [&](int i) { return grid.y.Cell(points[i].y) * kSide + grid.x.Cell(points[i].x); };
  for (int i = begin + thread; i < end; i += kSortThreads) atomicAdd(&cells[cell_of(i)], 1);
  __syncthreads();
  ScanCells(cells, begin);
  __syncthreads();
  int* starts = search.cell_starts + slice * (kCells + 1);
  for (int cell = thread; cell < kCells; cell += kSortThreads) starts[cell] = cells[cell];
  if (thread == 0) starts[kCells] = end;
  if (thread == 0 && slice == 0) *search.grid = grid;
  __syncthreads();
  for (int i = begin + thread; i < end; i += kSortThreads) {
    search.points[atomicAdd(&cells[cell_of(i)], 1)] = {points[i].x, points[i].y, i};
    search.backward[i] = {};
  }
}

__device__ __forceinline__ std::uint32_t Cost(const GridSearch& search, int row, int column) {
  const auto* a = reinterpret_cast<const uint4*>(search.a.descriptors + row * kDescriptorSize);
  const auto* b = reinterpret_cast<const uint4*>(search.b.descriptors + column * kDescriptorSize);
  unsigned dot = 0;
#pragma unroll
  for (int i = 0; i < kDescriptorSize / 16; ++i) {
    const uint4 p = a[i];
    const uint4 q = b[i];
    dot = __dp4a(p.x, q.x, __dp4a(p.y, q.y, __dp4a(p.z, q.z, __dp4a(p.w, q.w, dot))));
  }
  if (search.rule.metric == Metric::kAngle) return math::kLargestDot - dot;
  return search.a.norms[row] + search.b.norms[column] - 2 * dot;
}

// Of all offers, each but the least loses the first minimum once, and is then offered as the second.
__device__ __forceinline__ void Offer(const math::MatchRule& rule, math::Neighbours& column,
                                      std::uint32_t cost, int row) {
  auto* best = reinterpret_cast<unsigned long long*>(&column);
  const unsigned long long word = static_cast<unsigned long long>(cost) << 32 | static_cast<unsigned>(row);
  if (rule.two_way_ratio) {
    atomicMin(&column.second, max(static_cast<std::uint32_t>(atomicMin(best, word) >> 32), cost));
  } else {
    atomicMin(best, word);
  }
}

// A team owns a feature of the first image. Each of its lanes takes a row of cells in a slice at a time.
__global__ void __launch_bounds__(kSearchThreads) SearchCells(const __grid_constant__ GridSearch search) {
  const int row = static_cast<int>((blockIdx.x * kSearchThreads + threadIdx.x) / kTeam);
  const bool real = row < search.a.summary.resident->rows;  // this and the locus are older than the sort
  const math::Locus locus = real ? math::MakeLocus(search.gate, search.a.keypoints, row) : math::Locus{};
  FollowPreviousKernel();
  const math::UniformGrid grid = *search.grid;
  const math::CellSpan rows = real ? grid.Rows(search.gate, locus) : math::CellSpan{};
  math::Neighbours found;
  for (int item = Lane() % kTeam; item < (rows.end - rows.begin) * search.slices; item += kTeam) {
    const int y = rows.begin + item / search.slices;
    const math::CellSpan columns = grid.Columns(search.gate, locus, y);
    const int* starts = search.cell_starts + item % search.slices * (kCells + 1) + y * kSide;
    for (int i = starts[columns.begin], end = starts[columns.end]; i < end; ++i) {
      const math::GridPoint point = search.points[i];
      if (!math::Admits(search.gate, locus, point.x, point.y)) continue;
      const std::uint32_t cost = Cost(search, row, point.index);
      found.Merge({point.index, cost});
      if (search.rule.mutual) Offer(search.rule, search.backward[point.index], cost, row);
    }
  }
#pragma unroll
  for (int step = 1; step < kTeam; step *= 2) {
    found.Merge({__shfl_xor_sync(kAllLanes, found.index, step), __shfl_xor_sync(kAllLanes, found.best, step),
                 __shfl_xor_sync(kAllLanes, found.second, step)});
  }
  if (real && Lane() % kTeam == 0) search.forward[row] = found;
}

}  // namespace

Kernel SortIntoGrid(const GridSearch& search) {
  return {"sort into grid", SortSlices, dim3(search.slices), kSortThreads, search};
}

Kernel SearchGrid(const GridSearch& search) {
  const dim3 blocks(math::DivideUp(math::Max(search.a.capacity, 1), kSearchThreads / kTeam));
  return {"search grid", SearchCells, blocks, kSearchThreads, search};
}

}  // namespace cudasift::device
