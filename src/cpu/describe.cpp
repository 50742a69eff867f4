// The descriptor's spatial weights are separable: one for the row times one for the column. So each column of
// gradients is first summed into four rows of cells, one vector at a time, and the columns are merged at the
// end.
#include "cpu/describe.hpp"

#include <algorithm>
#include <cstring>

#include "cpu/patch.hpp"

namespace cudasift::cpu {
namespace {

using CellWeights = Describer::CellWeights;
using Histogram = std::array<float, kDescriptorSize>;
using CellRows = Float4;  // one value for each row of cells

constexpr int kBins = 8;
constexpr int kLoweGradients = math::kDescriptorSamples - 2;

struct ColumnSums {
  CellRows at[math::kClassicGradients][kBins + 1];  // the last orientation bin wraps around to the first
};

// Adds kSide x kSide gradients, whose rows start kPitch apart.
template <int kSide, int kPitch, class AlongU, class AlongV>
CUDASIFT_VECTORISED void AddGradients(const AlongU& along_u, const AlongV& along_v,
                                      const CellWeights& weights, ColumnSums& sums) {
  constexpr int kCount = WholeVectors(kSide * kPitch);
  alignas(64) int bins[kCount];
  alignas(64) float lower[kCount];
  alignas(64) float upper[kCount];
  for (int i = 0; i < kCount; ++i) {
    const auto [magnitude, octant] = math::ToPolar(along_u(i), -along_v(i));
    const float position = octant + kBins;
    const int bin = static_cast<int>(position);
    bins[i] = bin & (kBins - 1);
    upper[i] = magnitude * (position - static_cast<float>(bin));
    lower[i] = magnitude - upper[i];
  }
  for (int row = 0; row < kSide; ++row) {
    CellRows cells;
    std::memcpy(&cells, weights[row].data(), sizeof cells);
    for (int column = 0; column < kSide; ++column) {
      const int i = row * kPitch + column;
      CellRows* pair = &sums.at[column][bins[i]];
      pair[0] += cells * lower[i];
      pair[1] += cells * upper[i];
    }
  }
}

CUDASIFT_VECTORISED void AddLowePatch(const Pyramid& pyramid, const math::Grid& grid,
                                      const CellWeights& weights, ColumnSums& sums) {
  const Patch<math::kDescriptorSamples> patch(pyramid, grid);
  AddGradients<kLoweGradients, math::kDescriptorSamples>(
      [&](int i) { return patch.AlongU(i); }, [&](int i) { return patch.AlongV(i); }, weights, sums);
}

// `pixel` is one pixel of the base image, in samples.
CUDASIFT_VECTORISED void AddClassicPatch(const Pyramid& pyramid, const math::Grid& grid, float pixel,
                                         const CellWeights& weights, ColumnSums& sums) {
  constexpr int kSide = math::kClassicGradients;
  const auto moved = [&](float u, float v) {
    math::Grid other = grid;
    other.x += u * grid.ux + v * grid.vx;
    other.y += u * grid.uy + v * grid.vy;
    return other;
  };
  const Patch<kSide> left(pyramid, moved(-pixel, 0));
  const Patch<kSide> right(pyramid, moved(pixel, 0));
  const Patch<kSide> above(pyramid, moved(0, -pixel));
  const Patch<kSide> below(pyramid, moved(0, pixel));
  AddGradients<kSide, kSide>([&](int i) { return right.At(i) - left.At(i); },
                             [&](int i) { return below.At(i) - above.At(i); }, weights, sums);
}

CUDASIFT_VECTORISED Histogram MergeColumns(ColumnSums& sums, const CellWeights& weights) {
  for (auto& column : sums.at) column[0] += column[kBins];
  Histogram histogram{};
  for (int cell = 0; cell < 4; ++cell) {
    CellRows merged[kBins] = {};
    for (int column = 0; column < math::kClassicGradients; ++column) {
      const float weight = weights[column][cell];
      if (weight == 0) continue;
      for (int bin = 0; bin < kBins; ++bin) merged[bin] += sums.at[column][bin] * weight;
    }
    for (int row = 0; row < 4; ++row) {
      for (int bin = 0; bin < kBins; ++bin) histogram[(4 * row + cell) * kBins + bin] = merged[bin][row];
    }
  }
  return histogram;
}

// L2 normalisation and clamping (Lowe 2004), then RootSIFT if asked. device/descriptor.cuh does the same in a
// warp.
CUDASIFT_VECTORISED void Normalise(Norm norm, Histogram& values) {
  const auto squares = [&] { return Sum<kDescriptorSize>([&](int i) { return values[i] * values[i]; }); };
  const float length_squared = squares();
  if (length_squared == 0) {
    values = {};
    return;
  }
  const float to_unit = math::InverseSqrt(length_squared);
  for (float& value : values) value = math::Min(value * to_unit, math::kDescriptorClamp);
  if (norm == Norm::kRootSift) {
    for (float& value : values) value = sqrtf(value);
  }
  const float to_unit_again = math::InverseSqrt(squares());
  for (float& value : values) value *= to_unit_again;
}

CUDASIFT_VECTORISED void DescribePoint(const Options& options, const CellWeights& weights,
                                       const Pyramid& pyramid, const Keypoint& point, std::uint8_t* bytes,
                                       float* floats) {
  const float cosine = cosf(point.angle);
  const float sine = sinf(point.angle);
  ColumnSums sums{};
  for (int size = 0; size < math::PooledSizes(options); ++size) {
    const math::Grid grid = math::DescriptorGrid(options, pyramid.Octaves(), point, size, cosine, sine);
    if (options.method == Method::kClassic) {
      const float step = options.cell_width * point.scale / math::SamplesPerCell(options.method);
      AddClassicPatch(pyramid, grid, math::OctaveUnit(options, grid.octave) / step, weights, sums);
    } else {
      AddLowePatch(pyramid, grid, weights, sums);
    }
  }
  Histogram values = MergeColumns(sums, weights);
  Normalise(options.norm, values);
  for (int i = 0; i < kDescriptorSize; ++i) bytes[i] = math::DescriptorByte(values[i]);
  if (floats != nullptr) std::copy(values.begin(), values.end(), floats);
}

}  // namespace

Describer::Describer(const Options& options) : options_(options) {
  const int side = options.method == Method::kClassic ? math::kClassicGradients : kLoweGradients;
  for (int i = 0; i < side; ++i) {
    const float u = static_cast<float>(2 * i + 1 - side) / 2;
    for (int cell = 0; cell < 4; ++cell) weights_[i][cell] = math::CellWeight(options.method, u, cell);
  }
}

void Describer::Describe(const Pyramid& pyramid, const Keypoint& point, std::uint8_t* bytes,
                         float* floats) const {
  Vectorised<DescribePoint>(options_, weights_, pyramid, point, bytes, floats);
}

}  // namespace cudasift::cpu
