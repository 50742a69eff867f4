// The best two dot products of each SiftPoint. The tensor cores, in half precision, draw up a shortlist, and
// the best of that are multiplied again as floats.
#include <cfloat>

#include "cudasift/cudaSift.h"
#include "device/classic.hpp"
#include "device/warp.cuh"

namespace cudasift::device {
namespace {

constexpr int kThreads = 128;
constexpr int kWarps = kThreads / kWarp;
constexpr int kParts = 4;    // of the columns; a row's shortlist has two from each part and each of 4 lanes
constexpr int kRetried = 4;  // of the shortlist
constexpr int kPointChunks = 16;  // of 8 halves

struct alignas(8) Rival {
  float score;
  int index;
};

struct Set {
  SiftPoint* points;
  int count;
  uint4*
      halves;  // of Padded(count) points, with the chunks of each 8 in the order in which a warp loads them
};

struct Job {
  Set rows;
  Set columns;
  Rival* shortlists;
  PointMatch* copies;
};

CUDASIFT_HD int Padded(int count) { return math::RoundUp(count, kThreads); }

// Lane 4 g + t gets chunk 4 quarter + t of point first + g.
__device__ __forceinline__ uint4& Chunk(const Set& set, int first, int quarter) {
  return set.halves[first * kPointChunks + quarter * kWarp + Lane()];
}

// A block owns 8 points, and a thread a chunk.
__global__ void __launch_bounds__(kThreads) ToHalves(const __grid_constant__ Job job) {
  const int row_blocks = Padded(job.rows.count) / 8;
  const int block = static_cast<int>(blockIdx.x);
  const Set& set = block < row_blocks ? job.rows : job.columns;
  const int first = 8 * (block < row_blocks ? block : block - row_blocks);
  const int quarter = static_cast<int>(threadIdx.x) / kWarp;
  uint4 chunk{};
  if (first + Lane() / 4 < set.count) {
    const float* data = set.points[first + Lane() / 4].data + 8 * (4 * quarter + Lane() % 4);
    const auto held = [&](int i) { return fminf(fmaxf(data[i], -65504.0F), 65504.0F); };
    chunk = {Word(held(0), held(1)), Word(held(2), held(3)), Word(held(4), held(5)), Word(held(6), held(7))};
  }
  Chunk(set, first, quarter) = chunk;
}

__device__ __forceinline__ void Offer(float score, int index, Rival (&best)[2]) {
  if (!(score > best[1].score)) return;
  best[1] = score > best[0].score ? best[0] : Rival{score, index};
  if (score > best[0].score) best[0] = {score, index};
}

// A warp owns 32 rows and a part of the columns.
__global__ void __launch_bounds__(kThreads) DrawUpShortlists(const __grid_constant__ Job job) {
  const int first_row = static_cast<int>(blockIdx.x * kThreads + threadIdx.x) - Lane();
  std::uint32_t rows[2][8][4];
  Rival best[4][2];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    best[i][0] = best[i][1] = {-FLT_MAX, -1};
#pragma unroll
    for (int quarter = 0; quarter < 4; ++quarter) {
      const uint4 chunk = Chunk(job.rows, first_row + 8 * i, quarter);
      rows[i / 2][2 * quarter][i % 2] = chunk.x;
      rows[i / 2][2 * quarter][i % 2 + 2] = chunk.y;
      rows[i / 2][2 * quarter + 1][i % 2] = chunk.z;
      rows[i / 2][2 * quarter + 1][i % 2 + 2] = chunk.w;
    }
  }

  const int share = Padded(job.columns.count) / kParts;
  const int begin = static_cast<int>(blockIdx.y) * share;
  for (int first = begin; first < begin + share; first += 32) {
    uint4 chunks[4][4];
#pragma unroll
    for (int i = 0; i < 16; ++i) chunks[i / 4][i % 4] = __ldg(&Chunk(job.columns, first + i / 4 * 8, i % 4));
    float products[4][2][4] = {};
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      const int m = i % 2;
      const int n = i / 2 % 4;
      const uint4& chunk = chunks[n][i / 8];
      MultiplyHalves(products[n][m], rows[m][i / 8 * 2], chunk.x, chunk.y);
      MultiplyHalves(products[n][m], rows[m][i / 8 * 2 + 1], chunk.z, chunk.w);
    }
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      const int row = i % 4;
      const int column = first + i / 8 * 8 + Lane() % 4 * 2 + i / 4 % 2;
      if (column < job.columns.count)
        Offer(products[i / 8][row / 2][row % 2 * 2 + i / 4 % 2], column, best[row]);
    }
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    Rival* own = job.shortlists + (first_row + 8 * i + Lane() / 4) * kWarp + blockIdx.y * 8 + Lane() % 4 * 2;
    own[0] = best[i][0];
    own[1] = best[i][1];
  }
}

// A warp owns a row, and a lane one of its shortlist.
__global__ void __launch_bounds__(kThreads) Decide(const __grid_constant__ Job job) {
  const int row = static_cast<int>(blockIdx.x * kWarps + threadIdx.x / kWarp);
  if (row >= job.rows.count) return;
  SiftPoint& point = job.rows.points[row];
  const Rival own = job.shortlists[row * kWarp + Lane()];
  const unsigned bits = __float_as_uint(own.score);
  unsigned order = own.index < 0 ? 0 : bits ^ (own.score < 0 ? ~0U : 1U << 31U);

  Rival best[2] = {{-FLT_MAX, -1}, {-FLT_MAX, -1}};
#pragma unroll
  for (int i = 0; i < kRetried; ++i) {
    const unsigned highest = WarpMax(order);
    if (highest == 0) break;
    const int index = static_cast<int>(~WarpMax(order == highest ? ~static_cast<unsigned>(own.index) : 0));
    if (own.index == index) order = 0;
    float sum = 0;
    for (int k = Lane(); k < kDescriptorSize; k += kWarp)
      sum += point.data[k] * job.columns.points[index].data[k];
    Offer(WarpTotal(sum), index, best);
  }
  if (Lane() != 0) return;

  PointMatch found{0, 1, job.columns.count > 0 ? max(best[0].index, 0) : -1, 0, 0};
  if (best[0].index >= 0) found.score = best[0].score;
  if (found.score > 0) found.ambiguity = __saturatef(best[1].score / found.score);
  if (found.match >= 0) {
    found.x = job.columns.points[found.match].xpos;
    found.y = job.columns.points[found.match].ypos;
  }
  *reinterpret_cast<PointMatch*>(&point.score) = found;
  if (job.copies != nullptr) job.copies[row] = found;
}

}  // namespace

std::size_t FloatMatchScratchBytes(int rows, int columns) {
  return sizeof(uint4) * kPointChunks * (Padded(rows) + Padded(columns)) +
         sizeof(Rival) * kWarp * Padded(rows);
}

void LaunchFloatMatch(SiftPoint* rows, int row_count, const SiftPoint* columns, int column_count,
                      void* scratch, PointMatch* copies, cudaStream_t stream) {
  auto* row_halves = static_cast<uint4*>(scratch);
  uint4* column_halves = row_halves + kPointChunks * Padded(row_count);
  const Job job{{rows, row_count, row_halves},
                {const_cast<SiftPoint*>(columns), column_count, column_halves},
                reinterpret_cast<Rival*>(column_halves + kPointChunks * Padded(column_count)),
                copies};
  Kernel("to halves", ToHalves, dim3((Padded(row_count) + Padded(column_count)) / 8), kThreads, job)
      .Launch(stream);
  Kernel("shortlists", DrawUpShortlists, dim3(Padded(row_count) / kThreads, kParts), kThreads, job)
      .Launch(stream);
  Kernel("decide", Decide, dim3(math::DivideUp(row_count, kWarps)), kThreads, job).Launch(stream);
}

}  // namespace cudasift::device
