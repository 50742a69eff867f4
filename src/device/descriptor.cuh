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

// W as fragments. Lane (g, t) has the weights for cell g / 2: of its own rows t, t + 4, t + 8 and t + 12 in
// round 1, and of the columns 4 t to 4 t + 3 in round 2. Each pair of words is the lower or the upper half of
// an operand, and the other half is 0:
//
//             [0]       [1]
//   g even    weights   0
//   g odd     0         weights
struct CellWeights {
  template <Method kMethod>
  static __device__ __forceinline__ CellWeights Make() {
    static constexpr Table kTable(kMethod);
    const uint4 words = *reinterpret_cast<const uint4*>(kTable.at[Lane()]);
    return {{words.x, words.y}, {words.z, words.w}};
  }

  [[nodiscard]] static __device__ __forceinline__ std::uint32_t In(int half, std::uint32_t word) {
    return Lane() / 4 % 2 == half ? word : 0;
  }

  std::uint32_t rows[2];
  std::uint32_t columns[2];

 private:
  struct Table {
    __device__ constexpr explicit Table(Method method) {
      const float first = method == Method::kClassic ? Owned<math::kClassicGradients>::Top(0)
                                                     : Owned<math::kDescriptorSamples>::Top(0);
      for (int lane = 0; lane < kWarp; ++lane) {
        for (int i = 0; i < 8; ++i) {
          const int sample = i < 4 ? lane % 4 + 4 * i : lane % 4 * 4 + i % 4;
          at[lane][i] = HalfBits(math::CellWeight(method, first + static_cast<float>(sample), lane / 8));
        }
      }
    }

    // Of 0, or a value from 2^-14 to 1.
    static __device__ constexpr std::uint16_t HalfBits(float value) {
      if (value < 0x1p-14F) return 0;
      int exponent = 15;
      for (; value < 1; value *= 2) --exponent;
      return static_cast<std::uint16_t>((exponent << 10) + static_cast<int>((value - 1) * 2048 + 1) / 2);
    }

    alignas(16) std::uint16_t at[kWarp][8] = {};
  };
};

// Four elements of a descriptor, from First() on.
struct Quarter {
  static __device__ int First() { return (Lane() / 8 * 4 + Lane() % 4) * 8 + Lane() / 4 % 2 * 4; }
  float at[4];
};

// How much of a gradient goes to the bin. Its magnitude is at most 1, so saturation cuts only at 0.
__device__ __forceinline__ __half2 BinShare(__half2 magnitude, __half2 octant, int bin) {
  const auto both = [](int value) { return __float2half2_rn(static_cast<float>(value)); };
  if (bin == 4) return __hmul2_sat(__hadd2(__habs2(octant), both(-3)), magnitude);
  const __half2 offset = bin == 0 ? octant : __hsub2(octant, both(bin < 4 ? bin : bin - 8));
  return __hfma2_sat(__hneg2(__habs2(offset)), magnitude, magnitude);
}

__device__ __forceinline__ void AddGradients(const Gradients& gradients, const CellWeights& weights,
                                             Quarter& histogram) {
  float magnitudes[2][4];
  float octants[2][4];
  float largest = 1e-30F;
  ForEachOwned([&](int column, int row) {
    const math::Polar gradient = math::ToPolar(gradients.u[column][row], gradients.v[column][row]);
    magnitudes[column][row] = gradient.magnitude;
    octants[column][row] = -gradient.octant;
    largest = fmaxf(largest, magnitudes[column][row]);
  });
  const float unit = WarpLargest(largest);
  const float scale = __fdividef(1, unit);
  __half2 magnitude_pairs[2][2];
  __half2 octant_pairs[2][2];
#pragma unroll
  for (int column = 0; column < 2; ++column) {
#pragma unroll
    for (int row = 0; row < 4; row += 2) {
      const float* magnitude = &magnitudes[column][row];
      magnitude_pairs[column][row / 2] = __floats2half2_rn(magnitude[0] * scale, magnitude[1] * scale);
      octant_pairs[column][row / 2] = __floats2half2_rn(octants[column][row], octants[column][row + 1]);
    }
  }

  float rows[2][2][4] = {};  // W G: by the bin's lowest bit, and the lane's column
#pragma unroll
  for (int bin = 0; bin < 8; ++bin) {
    const std::uint32_t w[2] = {CellWeights::In(bin / 4, weights.rows[0]),
                                CellWeights::In(bin / 4, weights.rows[1])};
    const bool lower = bin / 2 % 2 == 1;
    const std::uint32_t left[4] = {lower ? 0 : w[0], lower ? w[0] : 0, lower ? 0 : w[1], lower ? w[1] : 0};
#pragma unroll
    for (int column = 0; column < 2; ++column) {
      const auto shares = [&](int pair) {
        return Word(BinShare(magnitude_pairs[column][pair], octant_pairs[column][pair], bin));
      };
      MultiplyHalves(rows[bin % 2][column], left, shares(0), shares(1));
    }
  }

  float cells[4] = {};
#pragma unroll
  for (int odd = 0; odd < 2; ++odd) {
    const auto pair = [&](int i) { return Word(rows[odd][0][i], rows[odd][1][i]); };
    const std::uint32_t left[4] = {pair(0), pair(2), pair(1), pair(3)};
    MultiplyHalves(cells, left, CellWeights::In(odd, weights.columns[0]),
                   CellWeights::In(odd, weights.columns[1]));
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) histogram.at[i] = fmaf(cells[i], unit, histogram.at[i]);
}

// Lowe's normalisation and clamp; then RootSIFT's square root (Arandjelovic and Zisserman, 2012) if asked.
__device__ __forceinline__ void Normalise(Norm norm, Quarter& values) {
  float squares = 0;
  for (const float value : values.at) squares = fmaf(value, value, squares);
  squares = WarpTotal(squares);
  const float scale = squares > 0 ? rsqrtf(squares) : 0;

  // Now the values have a known range, so their squares can be added in fixed point, in one step.
  constexpr float kOne = 0x1p26F;
  squares = 0;
  for (float& value : values.at) {
    value = fminf(value * scale, math::kDescriptorClamp);
    squares += norm == Norm::kRootSift ? value : value * value;
    if (norm == Norm::kRootSift) value = math::FastSqrt(value);
  }
  const unsigned total = WarpSum(__float2uint_rn(squares * kOne));
  const float to_unit_length = total > 0 ? rsqrtf(static_cast<float>(total) * (1 / kOne)) : 0;
  for (float& value : values.at) value *= to_unit_length;
}

// Options::pool_sizes is the domain-size pooling of DSP-SIFT (Dong and Soatto, 2015).
template <Method kMethod>
__device__ __forceinline__ Quarter DescribePoint(const Options& options, const Bases& bases,
                                                 const Keypoint& point) {
  float sine = 0;
  float cosine = 0;
  const float turns = point.angle * (1 / math::kTau);
  __sincosf((turns - rintf(turns)) * math::kTau, &sine, &cosine);  // within 2^-21, from -pi to pi
  const CellWeights weights = CellWeights::Make<kMethod>();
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
