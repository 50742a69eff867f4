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
constexpr int kOctet = kDescriptorSize / 16;  // the lanes that read one descriptor together

// The bounding box of an even sample of the points. Every block finds the same.
__device__ __forceinline__ math::UniformGrid FitGrid(const Keypoint* points, int count) {
  constexpr int kBias = 1 << 30;
  __shared__ unsigned bounds[4][kWarp];  // each warp's greatest x, y, -x and -y: rounded up, and biased
  float2 point{NAN, NAN};
  if (count > 0) {
    const Keypoint& sample = points[static_cast<std::int64_t>(threadIdx.x) * count / kSortThreads];
    point = {sample.x, sample.y};
  }
  float values[4] = {point.x, point.y, -point.x, -point.y};
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const unsigned greatest =
        WarpMax(math::IsModerate(point.x, point.y) ? __float2int_ru(values[i]) + kBias : 0);
    if (Lane() == 0) bounds[i][threadIdx.x / kWarp] = greatest;
  }
  __syncthreads();
#pragma unroll
  for (int i = 0; i < 4; ++i)
    values[i] = static_cast<float>(static_cast<int>(WarpMax(bounds[i][Lane()])) - kBias);
  return {{-values[2], values[0], kSide}, {-values[3], values[1], kSide}};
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
#pragma unroll 4
  for (int i = begin + thread; i < end; i += kSortThreads) atomicAdd(&cells[cell_of(i)], 1);
  __syncthreads();
  ScanCells(cells, begin);
  __syncthreads();
  int* starts = search.cell_starts + slice * (kCells + 1);
  for (int cell = thread; cell < kCells; cell += kSortThreads) starts[cell] = cells[cell];
  if (thread == 0) starts[kCells] = end;
  if (thread == 0 && slice == 0) *search.grid = grid;
  __syncthreads();
#pragma unroll 4
  for (int i = begin + thread; i < end; i += kSortThreads) {
    search.points[atomicAdd(&cells[cell_of(i)], 1)] = {points[i].x, points[i].y, i};
    search.backward[i] = {};
  }
}

// The dot product of an octet's query, of which `chunk` is this lane's part, with each lane's column, or -1.
__device__ __forceinline__ unsigned DotInOctet(const uint4& chunk, const std::uint8_t* descriptors,
                                               int own_column) {
  unsigned sums[kOctet];
#pragma unroll
  for (int i = 0; i < kOctet; ++i) {
    const int column = __shfl_sync(kAllLanes, own_column, i, kOctet);
    uint4 other{};
    if (column >= 0) other = reinterpret_cast<const uint4*>(descriptors)[column * kOctet + Lane() % kOctet];
    sums[i] = __dp4a(chunk.x, other.x,
                     __dp4a(chunk.y, other.y, __dp4a(chunk.z, other.z, __dp4a(chunk.w, other.w, 0U))));
  }
#pragma unroll
  for (int step = kOctet / 2; step > 0; step /= 2) {  // a reduce-scatter
    const bool upper = (Lane() & step) != 0;
#pragma unroll
    for (int i = 0; i < step; ++i) {
      const unsigned low = sums[i];
      const unsigned high = sums[i + step];
      sums[i] = (upper ? high : low) + __shfl_xor_sync(kAllLanes, upper ? low : high, step);
    }
  }
  return sums[0];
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

// One lane's walk over the points that a locus admits. The team's lanes take turns at the rows of cells, in
// each slice.
template <int kTeam>
class CellWalk {
 public:
  __device__ __forceinline__ CellWalk(const GridSearch& search, const math::Locus& locus)
      : search_(search), grid_(*search.grid), locus_(locus), rows_(grid_.Rows(search.gate, locus)) {}

  // The next feature, or -1 from then on.
  __device__ __forceinline__ int Next() {
    for (;;) {
      while (at_ < end_) {
        const math::GridPoint point = search_.points[at_++];
        if (math::Admits(search_.gate, locus_, point.x, point.y)) return point.index;
      }
      const int y = rows_.begin + turn_ / search_.slices;
      if (y >= rows_.end) return -1;
      const math::CellSpan columns = grid_.Columns(search_.gate, locus_, y);
      const int* starts = search_.cell_starts + turn_ % search_.slices * (kCells + 1) + y * kSide;
      at_ = starts[columns.begin];
      end_ = starts[columns.end];
      turn_ += kTeam;
    }
  }

 private:
  const GridSearch& search_;
  math::UniformGrid grid_;
  math::Locus locus_;
  math::CellSpan rows_;
  int turn_ = Lane() % kTeam;
  int at_ = 0;
  int end_ = 0;
};

// A team of lanes owns a feature of the first image.
template <int kTeam>
__global__ void __launch_bounds__(kSearchThreads) SearchCells(const __grid_constant__ GridSearch search) {
  const int row = static_cast<int>((blockIdx.x * kSearchThreads + threadIdx.x) / kTeam);
  const bool real = row < search.a.summary.resident->rows;  // the first image is older than the sort
  math::Locus locus{NAN, NAN, NAN};
  uint4 chunk{};
  std::uint32_t norm = 0;
  if (real) {
    locus = math::MakeLocus(search.gate, search.a.keypoints, row);
    chunk = reinterpret_cast<const uint4*>(search.a.descriptors)[row * kOctet + Lane() % kOctet];
    norm = search.a.norms[row];
  }
  FollowPreviousKernel();
  CellWalk<kTeam> walk(search, locus);
  math::Neighbours found;
  for (int column = walk.Next(); __any_sync(kAllLanes, column >= 0); column = walk.Next()) {
    const std::uint32_t norms = column >= 0 ? norm + search.b.norms[column] : 0;
    const unsigned dot = DotInOctet(chunk, search.b.descriptors, column);
    if (column < 0) continue;
    const std::uint32_t cost =
        search.rule.metric == Metric::kAngle ? math::kLargestDot - dot : norms - 2 * dot;
    found.Merge({column, cost});
    if (search.rule.mutual) Offer(search.rule, search.backward[column], cost, row);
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
  const bool line = search.gate.model == Model::kFundamental;  // which may cross every row of cells
  const dim3 blocks(
      math::DivideUp(math::Max(search.a.capacity, 1), kSearchThreads / (line ? kWarp : kOctet)));
  return {"search grid", line ? SearchCells<kWarp> : SearchCells<kOctet>, blocks, kSearchThreads, search};
}

}  // namespace cudasift::device
