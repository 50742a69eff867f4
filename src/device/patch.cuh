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
struct Owned {
  static CUDASIFT_HD constexpr float Left(int lane) { return static_cast<float>(lane / 4 * 2) - kCentre; }
  static CUDASIFT_HD constexpr float Top(int lane) { return static_cast<float>(lane % 4) - kCentre; }
  [[nodiscard]] __device__ float U(int column) const { return left + static_cast<float>(column); }
  [[nodiscard]] __device__ float V(int row) const { return top + static_cast<float>(4 * row); }

  static constexpr float kCentre = (kSide - 1) / 2.0F;
  float left = Unhoisted(Left(Lane()));
  float top = Unhoisted(Top(Lane()));
};

// weight(u, v) at each lane's places, as a table made at compile time.
template <int kSide>
struct Window {
  template <class Weight>
  __device__ constexpr explicit Window(const Weight& weight) {
    for (int lane = 0; lane < kWarp; ++lane) {
      for (int i = 0; i < 8; ++i) {
        at[i / 4][lane][i % 4] = weight(Owned<kSide>::Left(lane) + static_cast<float>(i / 4),
                                        Owned<kSide>::Top(lane) + static_cast<float>(i % 4 * 4));
      }
    }
  }

  __device__ __forceinline__ void Load(float (&weights)[2][4]) const {
#pragma unroll
    for (int column = 0; column < 2; ++column) LoadQuads<4>(at[column][Lane()], weights[column]);
  }

  alignas(16) float at[2][kWarp][4] = {};
};

__device__ __forceinline__ float Sample(cudaTextureObject_t base, const math::Grid& grid, float u, float v) {
  return tex2D<float>(base, fmaf(v, grid.vx, fmaf(u, grid.ux, grid.x + 0.5F)),
                      fmaf(v, grid.vy, fmaf(u, grid.uy, grid.y + 0.5F)));
}

// From a grid of 16 or 17 samples a side. Those on the grid's rim are finite, but have no meaning.
template <int kSide>
__device__ __forceinline__ Gradients SampleGradients(cudaTextureObject_t base, const math::Grid& grid) {
  const Owned<kSide> owned;
  float own[2][4];
  ForEachOwned(
      [&](int column, int row) { own[column][row] = Sample(base, grid, owned.U(column), owned.V(row)); });
  float rim = 0;  // the last column in the lower lanes, and the last row in the upper
  if constexpr (kSide == 17) {
    const auto along = static_cast<float>(Lane() % 16 - 8);
    rim = Sample(base, grid, Lane() < 16 ? 8 : along, Lane() < 16 ? along : 8);
  }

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

// The same for a grid whose rows are about level, with each lane's places mirrored in the diagonal. Then the
// four lanes that the texture unit serves together read the same rows of pixels. Only for sums whose weights
// are symmetric in u and v.
template <int kSide>
__device__ __forceinline__ Gradients SampleLevelGradients(cudaTextureObject_t base, const math::Grid& grid) {
  const Gradients mirrored =
      SampleGradients<kSide>(base, {grid.octave, grid.x, grid.y, grid.vx, grid.vy, grid.ux, grid.uy});
  Gradients gradients;
  ForEachOwned([&](int column, int row) {
    gradients.u[column][row] = mirrored.v[column][row];
    gradients.v[column][row] = mirrored.u[column][row];
  });
  return gradients;
}

// kClassic's: each from four samples of its own, `reach` samples away.
__device__ __forceinline__ Gradients SampleClassicGradients(cudaTextureObject_t base, const math::Grid& grid,
                                                            float reach) {
  const Owned<math::kClassicGradients> owned;
  Gradients gradients;
  ForEachOwned([&](int column, int row) {
    const float u = owned.U(column);
    const float v = owned.V(row);
    gradients.u[column][row] = Sample(base, grid, u + reach, v) - Sample(base, grid, u - reach, v);
    gradients.v[column][row] = Sample(base, grid, u, v + reach) - Sample(base, grid, u, v - reach);
  });
  return gradients;
}

// An image's bases, as a warp sees them.
struct Bases {
  [[nodiscard]] __device__ cudaTextureObject_t Of(const math::Grid& grid) const {
    return textures[Uniform(grid.octave)];
  }

  const cudaTextureObject_t* textures;
  int octaves;
};

}  // namespace cudasift::device
