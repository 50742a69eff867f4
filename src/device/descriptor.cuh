// A point's descriptor, by one warp.
//
// Trilinear interpolation is separable: a cell's weight is a product of one for the row and one for the
// column. So with G_b the 16 x 16 gradient magnitudes that go to orientation bin b, and W the 4 x 16 spatial
// weights, that bin of all 4 x 4 cells is W G_b W'. Two rounds of m16n8k16 MMAs multiply this out, in a fixed
// order and without atomics.
//
// W has 4 rows where an MMA has 16, so four bins share an accumulator: the left operand is block-diagonal,
// with a block for each bin. With g = lane / 4 and t = lane % 4, as in the PTX manual's fragments:
//
//   round 1, for the even bins (the odd ones have an accumulator of their own)
//
//     row of the left operand    G_0  G_2  G_4  G_6         row of the accumulator
//     g even                   [  W    0    0    0  ]       W G_0   \
//     g odd                    [  0    0    W    0  ]  ->   W G_4    |  of the cells' row g / 2
//     g + 8, g even            [  0    W    0    0  ]       W G_2    |
//     g + 8, g odd             [  0    0    0    W  ]       W G_6   /
//
//   round 2 takes both accumulators as its left operand, in the same registers
//
//                          column 2 c   column 2 c + 1
//     even bins' rows    [     W'            0       ]     for the cells' column c
//     odd bins' rows     [     0             W'      ]
//
// That leaves lane (g, t) with the bins 4 (g % 2) to 4 (g % 2) + 3 of the cell in row g / 2 and column t.
#pragma once

#include "device/patch.cuh"

namespace cudasift::device {

// W as fragments. Lane (g, t) has the weights of samples 4 t to 4 t + 3 for cell g / 2:
//
//             copy[0]   copy[1]
//   g even    weights   0
//   g odd     0         weights
struct CellWeights {
  template <Method kMethod>
  static __device__ __forceinline__ CellWeights Make() {
    constexpr int kSide = kMethod == Method::kClassic ? math::kClassicGradients : math::kDescriptorSamples;
    const Owned<kSide> owned;
    const auto weight = [&](int row) { return math::CellWeight(kMethod, owned.V(row), Lane() / 8); };
    const std::uint32_t first = Word(weight(0), weight(1));
    const std::uint32_t second = Word(weight(2), weight(3));
    const bool odd = Lane() / 4 % 2 == 1;
    return {{{odd ? 0 : first, odd ? 0 : second}, {odd ? first : 0, odd ? second : 0}}};
  }

  std::uint32_t copy[2][2];
};

// Four elements of a descriptor, from First() on.
struct Quarter {
  static __device__ int First() { return (Lane() / 8 * 4 + Lane() % 4) * 8 + Lane() / 4 % 2 * 4; }
  float at[4];
};

// How much of a gradient in this direction, from -4 to 4, goes to the bin.
__device__ __forceinline__ __half2 BinShare(__half2 octant, int bin) {
  const auto both = [](int value) { return __float2half2_rn(static_cast<float>(value)); };
  if (bin == 4) return __hadd2_sat(__habs2(octant), both(-3));
  return __hsub2_sat(both(1), __habs2(__hsub2(octant, both(bin < 4 ? bin : bin - 8))));
}

__device__ __forceinline__ void AddGradients(const Gradients& gradients, const CellWeights& weights,
                                             Quarter& histogram) {
  float magnitudes[2][4];
  float octants[2][4];
  float largest = 1e-30F;
  ForEachOwned([&](int column, int row) {
    const float gu = gradients.u[column][row];
    const float gv = gradients.v[column][row];
    magnitudes[column][row] = math::FastSqrt(gu * gu + gv * gv);
    octants[column][row] = math::Octant(gu, -gv);
    largest = fmaxf(largest, magnitudes[column][row]);
  });
  const float unit = WarpLargest(largest) * 0x1p-10F;  // puts the magnitudes high in FP16's range
  const float scale = __fdividef(1, unit);

  float rows[2][2][4] = {};  // W G: by the bin's lowest bit, and the lane's column
#pragma unroll
  for (int column = 0; column < 2; ++column) {
    const float* magnitude = magnitudes[column];
    const float* octant = octants[column];
    const __half2 magnitude_pairs[2] = {__floats2half2_rn(magnitude[0] * scale, magnitude[1] * scale),
                                        __floats2half2_rn(magnitude[2] * scale, magnitude[3] * scale)};
    const __half2 octant_pairs[2] = {__floats2half2_rn(octant[0], octant[1]),
                                     __floats2half2_rn(octant[2], octant[3])};
#pragma unroll
    for (int bin = 0; bin < 8; ++bin) {
      const std::uint32_t* w = weights.copy[bin / 4];
      const bool lower = bin / 2 % 2 == 1;
      const std::uint32_t left[4] = {lower ? 0 : w[0], lower ? w[0] : 0, lower ? 0 : w[1], lower ? w[1] : 0};
      const auto shares = [&](int pair) {
        return Word(__hmul2(magnitude_pairs[pair], BinShare(octant_pairs[pair], bin)));
      };
      MultiplyHalves(rows[bin % 2][column], left, shares(0), shares(1));
    }
  }

  float cells[4] = {};
#pragma unroll
  for (int odd = 0; odd < 2; ++odd) {
    const auto pair = [&](int i) { return Word(rows[odd][0][i], rows[odd][1][i]); };
    const std::uint32_t left[4] = {pair(0), pair(2), pair(1), pair(3)};
    MultiplyHalves(cells, left, weights.copy[odd][0], weights.copy[odd][1]);
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) histogram.at[i] = fmaf(cells[i], unit, histogram.at[i]);
}

// Lowe's normalisation and clamp; then RootSIFT's square root (Arandjelovic and Zisserman, 2012) if asked.
__device__ __forceinline__ void Normalise(Norm norm, Quarter& values) {
  const auto to_unit_length = [&] {
    float squares = 0;
    for (const float value : values.at) squares = fmaf(value, value, squares);
    squares = WarpTotal(squares);
    const float scale = squares > 0 ? rsqrtf(squares) : 0;
    for (float& value : values.at) value *= scale;
  };
  to_unit_length();
  for (float& value : values.at) {
    value = fminf(value, math::kDescriptorClamp);
    if (norm == Norm::kRootSift) value = math::FastSqrt(value);
  }
  to_unit_length();
}

// Options::pool_sizes is the domain-size pooling of DSP-SIFT (Dong and Soatto, 2015).
template <Method kMethod>
__device__ __forceinline__ Quarter DescribePoint(const Options& options, const Bases& bases,
                                                 const CellWeights& weights, const Keypoint& point) {
  float sine = 0;
  float cosine = 0;
  sincospif(point.angle * (2 / math::kTau), &sine, &cosine);
  Quarter histogram{};
#pragma unroll 1
  for (int size = 0; size < math::PooledSizes(options); ++size) {
    const math::Grid grid = math::DescriptorGrid(options, bases.octaves, point, size, cosine, sine);
    const cudaTextureObject_t base = bases.Of(grid);
    if constexpr (kMethod == Method::kClassic) {
      const float step = options.cell_width * point.scale / math::SamplesPerCell(kMethod);
      const float pixel = __fdividef(math::OctaveUnit(options, grid.octave), step);
      AddGradients(SampleClassicGradients(base, grid, pixel), weights, histogram);
    } else {
      AddGradients(SampleGradients<math::kDescriptorSamples>(base, grid), weights, histogram);
    }
  }
  Normalise(options.norm, histogram);
  return histogram;
}

}  // namespace cudasift::device
