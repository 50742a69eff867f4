// The descriptors of a warp's points.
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
// round 1, and of the columns 4 t to 4 t + 3 in round 2. The zeros come from the table too: if the compiler
// knew them, it would put each operand together again for each use.
struct alignas(16) CellWeights {
  template <Method kMethod>
  static __device__ __forceinline__ CellWeights Load();

  std::uint32_t rows[4][4];     // the left operand, by bin / 2
  std::uint32_t columns[2][2];  // the right operand, by bin % 2
};

struct CellWeightTable {
  __device__ constexpr explicit CellWeightTable(Method method) {
    for (int lane = 0; lane < kWarp; ++lane) {
      const int odd = lane / 4 % 2;
      for (int i = 0; i < 2; ++i) {
        for (int lower = 0; lower < 2; ++lower)
          at[2 * odd + lower][lane][2 * i + lower] = Pair(method, lane / 8, lane % 4 + 8 * i, 4);
        at[4][lane][2 * odd + i] = Pair(method, lane / 8, lane % 4 * 4 + 2 * i, 1);
      }
    }
  }

  // The cell's weights for a sample, and for the one `step` further.
  static __device__ constexpr std::uint32_t Pair(Method method, int cell, int sample, int step) {
    const int side = method == Method::kClassic ? math::kClassicGradients : math::kDescriptorSamples;
    const float u = static_cast<float>(2 * sample + 1 - side) / 2;
    return HalfBits(math::CellWeight(method, u, cell)) |
           HalfBits(math::CellWeight(method, u + static_cast<float>(step), cell)) << 16U;
  }

  // Of 0, or a value from 2^-14 to 1.
  static __device__ constexpr std::uint32_t HalfBits(float value) {
    if (value < 0x1p-14F) return 0;
    int exponent = 15;
    for (; value < 1; value *= 2) --exponent;
    return (exponent << 10) + static_cast<int>((value - 1) * 2048 + 1) / 2;
  }

  alignas(16) std::uint32_t at[5][kWarp][4] = {};  // each lane's CellWeights, 16 bytes at a time
};

template <Method kMethod>
__device__ __forceinline__ CellWeights CellWeights::Load() {
  static constexpr CellWeightTable kTable(kMethod);
  CellWeights weights;
#pragma unroll
  for (int i = 0; i < 5; ++i)
    reinterpret_cast<uint4*>(&weights)[i] = *reinterpret_cast<const uint4*>(kTable.at[i][Lane()]);
  return weights;
}

// Four elements of a descriptor, from First() on.
struct Quarter {
  static __device__ int First() { return (Lane() / 8 * 4 + Lane() % 4) * 8 + Lane() / 4 % 2 * 4; }
  float at[4];
};

// How much of a gradient goes to the bin, which counts the other way round than the octant.
// Its magnitude is at most 1, so saturation cuts only at 0.
__device__ __forceinline__ __half2 BinShare(__half2 magnitude, __half2 octant, int bin) {
  const auto both = [](int value) { return __float2half2_rn(static_cast<float>(value)); };
  if (bin == 4) return __hmul2_sat(__hadd2(__habs2(octant), both(-3)), magnitude);
  const __half2 offset = bin == 0 ? octant : __hadd2(octant, both(bin < 4 ? bin : bin - 8));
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
    octants[column][row] = gradient.octant;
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
#pragma unroll
    for (int column = 0; column < 2; ++column) {
      const auto shares = [&](int pair) {
        return Word(BinShare(magnitude_pairs[column][pair], octant_pairs[column][pair], bin));
      };
      MultiplyHalves(rows[bin % 2][column], weights.rows[bin / 2], shares(0), shares(1));
    }
  }

  float cells[4] = {};
#pragma unroll
  for (int odd = 0; odd < 2; ++odd) {
    const auto pair = [&](int i) { return Word(rows[odd][0][i], rows[odd][1][i]); };
    const std::uint32_t left[4] = {pair(0), pair(2), pair(1), pair(3)};
    MultiplyHalves(cells, left, weights.columns[odd][0], weights.columns[odd][1]);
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

// Calls write(lane, descriptor) for each point, with a lane of its group. Options::pool_sizes is the
// domain-size pooling of DSP-SIFT (Dong and Soatto, 2015): lane i of a group has the grid of size i.
template <Method kMethod, class Write>
__device__ __forceinline__ void MakeDescriptors(const Options& options, const Bases& bases, bool has_point,
                                                const Keypoint& point, const Write& write) {
  float sine = 0;
  float cosine = 0;
  const float turns = point.angle * (1 / math::kTau);
  __sincosf((turns - rintf(turns)) * math::kTau, &sine, &cosine);  // within 2^-21, from -pi to pi
  const math::Grid own = math::DescriptorGrid(options, bases.octaves, point, LaneInGroup(), cosine, sine);
  const float step = options.cell_width * point.scale / math::SamplesPerCell(kMethod);
  const float pixel = __fdividef(math::OctaveUnit(options, own.octave), step);  // for kClassic

  const CellWeights weights = CellWeights::Load<kMethod>();
  constexpr int kSide = kMethod == Method::kClassic ? math::kClassicGradients : math::kDescriptorSamples;
  const auto owned = Owned<kSide>::Load();
  const int sizes = math::PooledSizes(options);
  const unsigned lanes = FirstLanes(has_point, sizes);
  Quarter histogram{};
  ForEachLane(lanes, [&](int lane) {
    const Patch patch(bases, own, lane);
    if constexpr (kMethod == Method::kClassic) {
      AddGradients(SampleClassicGradients(patch, owned, From(lane, pixel)), weights, histogram);
    } else {
      AddGradients(SampleGradients(patch, owned), weights, histogram);
    }
    if ((lane & (kGroup - 1)) < sizes - 1) return;
    Normalise(options.norm, histogram);
    write(lane, histogram);
    histogram = {};
  });
}

}  // namespace cudasift::device
