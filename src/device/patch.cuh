// The 16 x 16 gradients of a patch, in a warp's registers. A lane owns 2 columns of 4 rows, so that the even
// and the odd columns are each the right operand of an m16n8k16 MMA:
//
//   columns      0, 1   2, 3   4, 5   ...   14, 15
//   rows 0-3     lane 0    4      8             28
//   rows 4-7          1    5      9             29
//   rows 8-11         2    6     10             30
//   rows 12-15        3    7     11             31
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
  [[nodiscard]] __device__ float U(int column) const { return left + static_cast<float>(column); }
  [[nodiscard]] __device__ float V(int row) const { return top + static_cast<float>(row); }

  float left = Unhoisted(static_cast<float>(Lane() / 4 * 2) - (kSide - 1) / 2.0F);
  float top = Unhoisted(static_cast<float>(Lane() % 4 * 4) - (kSide - 1) / 2.0F);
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
      const float last = __shfl_sync(kAllLanes, rim, 4 * t + row);
      right = g == 7 ? last : right;
    }
    gradients.u[0][row] = own[1][row] - left;
    gradients.u[1][row] = right - own[0][row];
  }
#pragma unroll
  for (int column = 0; column < 2; ++column) {
    const float* samples = own[column];
    const float above = __shfl_up_sync(kAllLanes, samples[3], 1, 4);
    float below = __shfl_down_sync(kAllLanes, samples[0], 1, 4);
    if constexpr (kSide == 17) {
      const float last = __shfl_sync(kAllLanes, rim, 16 + 2 * g + column);
      below = t == 3 ? last : below;
    }
    gradients.v[column][0] = samples[1] - above;
    gradients.v[column][1] = samples[2] - samples[0];
    gradients.v[column][2] = samples[3] - samples[1];
    gradients.v[column][3] = below - samples[2];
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
