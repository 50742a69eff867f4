// The steps that turn an image into cells of structure. Between two sensors contrast reverses and extrema
// move, but edges stay. So a cell holds the second and fourth harmonics of its gradients' angles, which a
// reversal leaves alone, and their strength. CFOG (Ye et al., 2019) is of this family.
#pragma once

#include "correspondence/steps/pyramid.hpp"

namespace cudasift::math::steps {

// An image as the search reads it.
struct SearchedImage {
  GreyPyramid pyramid;
  float zoom;  // from the image's pixels to those of the pyramid's first level
  Region region;

  // A turned or padded image has a black fill, whose outline is no structure of the scene. `unfilled` has
  // the part inside the fill for each row of a small level, and then for each column.
  GreyPlane small;
  float small_zoom;
  CellSpan* unfilled;

  [[nodiscard]] CUDASIFT_HD Vec2 Centre() const {
    return {static_cast<float>(region.width - 1) / 2, static_cast<float>(region.height - 1) / 2};
  }

  [[nodiscard]] CUDASIFT_HD bool Shows(Vec2 at, float sigma) const {
    if (!Contains(region, at.x, at.y, sigma)) return false;
    const int x = static_cast<int>(small_zoom * at.x);
    const int y = static_cast<int>(small_zoom * at.y);
    const CellSpan row = unfilled[y];
    const CellSpan column = unfilled[small.height + x];
    return x >= row.begin && x < row.end && y >= column.begin && y < column.end;
  }
};

// An item is an entry of SearchedImage::unfilled.
struct FindFill : StepOf<TeamKind::kThread, kOneThread> {
  static constexpr float kBlack = 1;  // JPEG's ringing stays under this grey
  static constexpr int kMargin = 3;   // in the small level's pixels: the outline is blurred so far

  GreyPlane small;
  CellSpan* unfilled;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    const bool row = item < small.height;
    const float* pixels = small.pixels + (row ? item * small.width : item - small.height);
    const std::ptrdiff_t stride = row ? 1 : small.width;
    const int length = row ? small.width : small.height;
    CellSpan span{0, length};
    while (span.begin < length && fabsf(pixels[span.begin * stride]) < kBlack) ++span.begin;
    while (span.end > span.begin && fabsf(pixels[(span.end - 1) * stride]) < kBlack) --span.end;
    unfilled[item] = {span.begin > 0 ? span.begin + kMargin : 0,
                      span.end < length ? span.end - kMargin : length};
  }
};

inline constexpr int kChannels = 5;

struct alignas(16) StructureCell {
  enum {
    kSecondHarmonic = 0,  // the cosine and the sine
    kFourthHarmonic = 2,
    kStrength = 4,
    kMagnitude = 5,  // of the gradients, until the cell is normalised
    kEnergy = 5,     // and then the sum of the channels' squares
    kShown = 6,      // the share of the cell that the image shows
    kValues = 8
  };
  float at[kValues];

  CUDASIFT_HD void Add(float weight, StructureCell other) {
    CUDASIFT_UNROLLED
    for (int k = 0; k < kValues; ++k) at[k] += weight * other.at[k];
  }
};

// Several resampled views of one size, and their cells. There are two samples to a cell's side.
struct Views {
  static constexpr int kRim = 4;  // more samples to a row, for the cells' window and the gradients

  int width;  // in cells
  int height;
  int count;
  const std::uint8_t* skipped;  // null, or for each view whether the steps pass over it
  float* samples;               // NaN where the image shows nothing
  StructureCell* cells;
  StructureCell* blurred;  // scratch
  float* floors;           // scratch, for each view

  [[nodiscard]] CUDASIFT_HD int Area() const { return width * height; }
  [[nodiscard]] CUDASIFT_HD Vec2 Centre() const {
    return {static_cast<float>(width - 1) / 2, static_cast<float>(height - 1) / 2};
  }
  [[nodiscard]] CUDASIFT_HD int SampleColumns() const { return 2 * width + kRim; }
  [[nodiscard]] CUDASIFT_HD int SampleRows() const { return 2 * height + kRim; }
  [[nodiscard]] CUDASIFT_HD bool Skips(int view) const { return skipped != nullptr && skipped[view] != 0; }

  // Fills a row of samples, counted through all the views. place(cell) gives the image's point for a position
  // in cells, and a cell is about `cell_size` pixels wide.
  template <class Team, class Place>
  CUDASIFT_HD void SampleRow(int row, const SearchedImage& image, float cell_size, const Team& team,
                             const Place& place) const {
    constexpr float kFirstCentre = (kRim + 1) / 2.0F;
    constexpr float kBlur = 0.3F;  // of a sample, in cells
    const PatchSampler sampler(image.pyramid, image.zoom * cell_size / 2 * Identity());
    const float y = (static_cast<float>(row % SampleRows()) - kFirstCentre) / 2;
    for (int column = team.Rank(); column < SampleColumns(); column += Team::kSize) {
      const Vec2 at = place(Vec2{(static_cast<float>(column) - kFirstCentre) / 2, y});
      samples[row * SampleColumns() + column] =
          image.Shows(at, kBlur * cell_size) ? sampler.At(image.zoom * at) : NAN;
    }
  }
};

// Each sample's gradient counts by the root of its magnitude, so that faint edges do too. An item is a cell.
struct PoolGradients : VectorisedStepOf<TeamKind::kThread, 4096> {
  static constexpr int kWindow = 4;  // in samples, with binomial weights

  Views views;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    const int view = item / views.Area();
    if (views.Skips(view)) return;
    const int y = item % views.Area() / views.width;
    const std::ptrdiff_t pitch = views.SampleColumns();
    const float* sample =
        views.samples + (view * views.SampleRows() + 2 * y + 1) * pitch + 2 * (item % views.width) + 1;
    float sums[StructureCell::kValues][kWindow] = {};  // of each column
    for (int row = 0; row < kWindow; ++row, sample += pitch) {
      for (int column = 0; column < kWindow; ++column) {
        const float across = sample[column + 1] - sample[column - 1];
        const float down = sample[column + pitch] - sample[column - pitch];
        const bool shown = across * across + down * down >= 0;
        const float x = shown ? across : 0;
        const float y = shown ? down : 0;
        const float inverse = InverseSqrt(x * x + y * y + kTinySquare);
        const float magnitude = (x * x + y * y) * inverse;
        const float cosine = (x * x - y * y) * Squared(inverse);
        const float sine = 2 * x * y * Squared(inverse);
        const float weight = Binomial(row) * FastSqrt(magnitude);
        sums[StructureCell::kSecondHarmonic][column] += weight * cosine;
        sums[StructureCell::kSecondHarmonic + 1][column] += weight * sine;
        sums[StructureCell::kFourthHarmonic][column] += weight * (cosine * cosine - sine * sine);
        sums[StructureCell::kFourthHarmonic + 1][column] += weight * 2 * cosine * sine;
        sums[StructureCell::kStrength][column] += weight;
        sums[StructureCell::kMagnitude][column] += Binomial(row) * magnitude;
        sums[StructureCell::kShown][column] += shown ? Binomial(row) : 0;
      }
    }
    StructureCell cell;
    CUDASIFT_UNROLLED
    for (int k = 0; k < StructureCell::kValues; ++k)
      cell.at[k] = Binomial(0) * (sums[k][0] + sums[k][3]) + Binomial(1) * (sums[k][1] + sums[k][2]);
    views.cells[item] = cell;
  }

 private:
  static constexpr float kTinySquare = 1e-8F;

  static CUDASIFT_HD float Binomial(int i) { return i == 0 || i == kWindow - 1 ? 0.125F : 0.375F; }
};

// A biweight window with a sigma of 2.5, whose weights sum to about 1.
inline constexpr int kLocalReach = 6;

CUDASIFT_HD float LocalWindow(int offset) {
  constexpr float kRadius = 6.6F;
  return 15 / (16 * kRadius) * Squared(1 - Squared(static_cast<float>(offset) * (1 / kRadius)));
}

// The mean under it, along one axis. The cells past the view's edge count as not shown.
CUDASIFT_HD StructureCell LocalMean(const StructureCell* cell, int position, int length, int stride) {
  StructureCell mean{};
  CUDASIFT_UNROLL(13)
  for (int i = -kLocalReach; i <= kLocalReach; ++i) {
    const bool inside = position + i >= 0 && position + i < length;
    mean.Add(inside ? LocalWindow(i) : 0, cell[inside ? i * stride : 0]);
  }
  return mean;
}

// An item is a cell.
struct BlurCellRows : VectorisedStepOf<TeamKind::kThread, 8192> {
  Views views;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    if (views.Skips(item / views.Area())) return;
    views.blurred[item] = LocalMean(views.cells + item, item % views.width, views.width, 1);
  }
};

// The gradient magnitude under which a part of a view counts as blank, and is not amplified further. An item
// is a view.
struct FindFloors : StepOf<TeamKind::kWarp, kOneThread> {
  static constexpr float kShare = 0.2F;  // of the mean; less brings out fainter edges, and more noise
  static constexpr int kSamples = 509;
  static constexpr float kMinFloor = 1e-3F;  // in greys: rounding

  Views views;

  template <class Team>
  CUDASIFT_HD void operator()(int view, const Team& team) const {
    if (views.Skips(view)) return;
    float magnitude = 0;
    float shown = 0;
    for (int i = team.Rank(); i < kSamples; i += Team::kSize) {
      const StructureCell& cell = views.blurred[view * views.Area() + i * views.Area() / kSamples];
      magnitude += cell.at[StructureCell::kMagnitude];
      shown += cell.at[StructureCell::kShown];
    }
    const float mean = team.Sum(magnitude) / (team.Sum(shown) + 1);
    if (team.Rank() == 0) views.floors[view] = kShare * mean + kMinFloor;
  }
};

// Takes the local means from the channels, and divides them by the local contrast. An item is a cell.
struct NormaliseCells : VectorisedStepOf<TeamKind::kThread, 8192> {
  // Some of a harmonic's mean stays, since the direction of a texture says where a patch lies too.
  static constexpr float kCentring = 0.7F;
  // The fourth harmonic sees corners and crossings, but changes twice as fast with a wrong rotation.
  static constexpr float kFourthWeight = 0.7F;

  Views views;

  CUDASIFT_HD void operator()(int item, const Solo& /*team*/) const {
    const int view = item / views.Area();
    if (views.Skips(view)) return;
    StructureCell cell = views.cells[item];
    if (cell.at[StructureCell::kShown] == 0) return;
    const StructureCell mean =
        LocalMean(views.blurred + item, item % views.Area() / views.width, views.height, views.width);
    const float per_shown = FastDivide(1, mean.at[StructureCell::kShown]);
    const float gain = InverseSqrt(mean.at[StructureCell::kMagnitude] * per_shown + views.floors[view]);
    float energy = 0;
    CUDASIFT_UNROLLED
    for (int k = 0; k < kChannels; ++k) {
      const float centring = k == StructureCell::kStrength ? 1 : kCentring;
      const float weight = k / 2 == StructureCell::kFourthHarmonic / 2 ? kFourthWeight : 1;
      cell.at[k] =
          weight * gain * (cell.at[k] - centring * mean.at[k] * per_shown * cell.at[StructureCell::kShown]);
      energy += Squared(cell.at[k]);
    }
    cell.at[StructureCell::kEnergy] = energy;
    views.cells[item] = cell;
  }
};

}  // namespace cudasift::math::steps
