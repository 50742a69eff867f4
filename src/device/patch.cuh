// The 16 x 16 gradients of a patch, in a warp's registers. A lane owns 2 columns of 4 rows, so that the even
// and the odd columns are each the right operand of an m16n8k16 MMA:
//
//   columns            0, 1   2, 3   4, 5   ...   14, 15
//   rows 0, 4, 8, 12   lane 0    4      8             28
//   rows 1, 5, 9, 13        1    5      9             29
//   rows 2, 6, 10, 14       2    6     10             30
//   rows 3, 7, 11, 15       3    7     11             31
//
// The texture unit serves four lanes together, and their samples are neighbours, which halves its work.
#pragma once

#include "device/warp.cuh"
#include "math/patch.hpp"

namespace cudasift::device {

// Each lane's T(lane), made at compile time. What a lane loads stays in its registers, whereas the compiler
// would work out a formula of the lane's number again for each point. Define a table with braces: without
// them nvcc leaves it 0.
template <class T>
struct LaneTable {
  __device__ constexpr LaneTable() {
    for (int lane = 0; lane < kWarp; ++lane) at[lane] = T(lane);
  }
  [[nodiscard]] __device__ __forceinline__ T Load() const { return at[Lane()]; }

  T at[kWarp] = {};
};

struct Gradients {
  float u[2][4];
  float v[2][4];
};

// Calls visit(column, row) for the lane's eight places.
template <class Visit>
__device__ __forceinline__ void ForEachOwned(const Visit& visit) {
#pragma unroll
  for (int column = 0; column < 2; ++column) {
#pragma unroll
    for (int row = 0; row < 4; ++row) visit(column, row);
  }
}

// Where those places lie, from the centre of a grid of kSide samples.
template <int kSide>
struct alignas(16) Owned {
  static constexpr float kCentre = (kSide - 1) / 2.0F;
  static CUDASIFT_HD constexpr float U(int lane, int column) { return lane / 4 * 2 + column - kCentre; }
  static CUDASIFT_HD constexpr float V(int lane, int row) { return lane % 4 + 4 * row - kCentre; }

  static __device__ __forceinline__ Owned Load() {
    static constexpr LaneTable<Owned> kTable{};
    return kTable.Load();
  }

  Owned() = default;
  __device__ constexpr explicit Owned(int lane)
      : u{U(lane, 0), U(lane, 1)},
        rim_u(lane < 16 ? 8 : lane - 24),
        rim_v(lane < 16 ? lane - 8 : 8),
        v{V(lane, 0), V(lane, 1), V(lane, 2), V(lane, 3)} {}

  float u[2] = {};
  float rim_u = 0;  // a grid of 17 has its last column in the lower lanes, and its last row in the upper
  float rim_v = 0;
  float v[4] = {};
};

// An image's bases, as a warp sees them.
struct Bases {
  const cudaTextureObject_t* textures;
  int octaves;
};

// A warp has up to four points at a time, each in a group of lanes. What takes a few formulas for each point,
// the groups work out side by side. Then the whole warp takes the points' patches in turn.
inline constexpr int kPointsAWarp = 4;
inline constexpr int kGroup = kWarp / kPointsAWarp;

__device__ __forceinline__ int LaneInGroup() { return static_cast<int>(threadIdx.x % kGroup); }
__device__ __forceinline__ bool IsInGroupOf(int lane) { return (Lane() ^ lane) < kGroup; }

// A bit for the first `count` lanes of each group that has a point.
__device__ __forceinline__ unsigned FirstLanes(bool has_point, int count = 1) {
  return __ballot_sync(kAllLanes, has_point && LaneInGroup() < count);
}

template <class Visit>
__device__ __forceinline__ void ForEachLane(unsigned lanes, const Visit& visit) {
#pragma unroll 1
  for (; lanes != 0; lanes &= lanes - 1) visit(__ffs(static_cast<int>(lanes)) - 1);
}

// The grid that one lane has, for the whole warp to sample.
class Patch {
 public:
  __device__ __forceinline__ Patch(const Bases& bases, const math::Grid& own, int lane)
      : grid_{From(lane, own.octave), From(lane, own.x + 0.5F), From(lane, own.y + 0.5F), From(lane, own.ux),
              From(lane, own.uy),     From(lane, own.vx),       From(lane, own.vy)},
        base_(bases.textures[Uniform(grid_.octave)]) {}

  __device__ __forceinline__ float operator()(float u, float v) const {
    return tex2D<float>(base_, fmaf(v, grid_.vx, fmaf(u, grid_.ux, grid_.x)),
                        fmaf(v, grid_.vy, fmaf(u, grid_.uy, grid_.y)));
  }

 private:
  math::Grid grid_;  // in the texture's coordinates
  cudaTextureObject_t base_;
};

// From a grid of 16 or 17 samples a side. Those on the grid's rim are finite, but have no meaning.
template <int kSide>
__device__ __forceinline__ Gradients SampleGradients(const Patch& patch, const Owned<kSide>& owned) {
  float own[2][4];
  ForEachOwned([&](int column, int row) { own[column][row] = patch(owned.u[column], owned.v[row]); });
  const float rim = kSide == 17 ? patch(owned.rim_u, owned.rim_v) : 0;

  const int g = Lane() / 4;
  const int t = Lane() % 4;
  Gradients gradients;
#pragma unroll
  for (int row = 0; row < 4; ++row) {
    const float left = __shfl_up_sync(kAllLanes, own[1][row], 4);
    float right = __shfl_down_sync(kAllLanes, own[0][row], 4);
    if constexpr (kSide == 17) {
      const float last = __shfl_sync(kAllLanes, rim, 4 * row + t);
      right = g == 7 ? last : right;
    }
    gradients.u[0][row] = own[1][row] - left;
    gradients.u[1][row] = right - own[0][row];
  }
#pragma unroll
  for (int column = 0; column < 2; ++column) {
    const float* samples = own[column];
    float last = samples[3];
    if constexpr (kSide == 17) last = __shfl_sync(kAllLanes, rim, 16 + 2 * g + column);
#pragma unroll
    for (int row = 0; row < 4; ++row) {
      const float up = t == 3 && row > 0 ? samples[row - 1] : samples[row];
      const float down = t > 0 ? samples[row] : row < 3 ? samples[row + 1] : last;
      gradients.v[column][row] =
          __shfl_sync(kAllLanes, down, t + 1, 4) - __shfl_sync(kAllLanes, up, t + 3, 4);
    }
  }
  return gradients;
}

// kClassic's: each from four samples of its own, `reach` samples away.
__device__ __forceinline__ Gradients SampleClassicGradients(const Patch& patch,
                                                            const Owned<math::kClassicGradients>& owned,
                                                            float reach) {
  Gradients gradients;
  ForEachOwned([&](int column, int row) {
    const float u = owned.u[column];
    const float v = owned.v[row];
    gradients.u[column][row] = patch(u + reach, v) - patch(u - reach, v);
    gradients.v[column][row] = patch(u, v + reach) - patch(u, v - reach);
  });
  return gradients;
}

}  // namespace cudasift::device
