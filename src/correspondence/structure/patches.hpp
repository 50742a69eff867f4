// The operands of the structure search's matrix product: the patches of the first image on a lattice, and
// those of the second at every place.
#pragma once

#include "correspondence/structure/channels.hpp"

namespace cudasift::math::steps {

inline constexpr int kPatchCells = 5;  // to a side, so that a patch is as large as a SIFT descriptor
inline constexpr int kPatchStride = 4;
static_assert(kPatchCells * kPatchCells * kChannels <= kDescriptorSize);

// How a sweep looks at one image.
struct SweepFrames {
  static constexpr int kMaxViews = 7;

  Vec2 centre;
  Mat2 frames[kMaxViews];  // for each view, from cells to pixels
};

// An item is a row of samples.
struct SampleSweep : VectorisedStepOf<TeamKind::kWarp, 64> {
  SearchedImage image;
  SweepFrames frames;
  Views views;

  template <class Team>
  CUDASIFT_HD void operator()(int row, const Team& team) const {
    const Mat2 frame = frames.frames[row / views.SampleRows()];
    views.SampleRow(row, image, Magnification(frame), team,
                    [&](Vec2 cell) { return frames.centre + frame * (cell - views.Centre()); });
  }
};

// Patches of about unit length, as bytes. The products of two are their correlation, once both offsets are
// taken away.
struct PatchSet {
  static constexpr int kZero = 128;    // the byte for 0
  static constexpr float kUnit = 181;  // so that a correlation of 1 is a product of 2^15
  static constexpr int kScoreShift = 7;

  int count;
  std::uint8_t* bytes;
  int* offsets;
  float* energies;  // the squared lengths; 0 for a blank patch, whose bytes are all kZero

  // A correlation as a byte.
  static CUDASIFT_HD int ScoreOf(int product) { return Clamp(product >> kScoreShift, 0, 255); }
};

// A lattice of patches over each view, and then over the views turned by each quarter turn, if they are
// square. `margin` blank patches come before and after them all. An item is a patch.
struct CutPatches : StepOf<TeamKind::kWarp, 1024> {
  // Of a cell. Under the first a patch takes no part, and under the
  // second it is not amplified to unit length.
  static constexpr float kBlankEnergy = 0.01F;
  static constexpr float kQuietEnergy = 0.1F;

  Views views;
  int columns;
  int rows;
  int stride;
  int margin;
  PatchSet out;

  template <class Team>
  CUDASIFT_HD void operator()(int item, const Team& team) const {
    constexpr int kCells = kPatchCells * kPatchCells;
    const bool inside = item >= margin && item < out.count - margin;
    const int patch = inside ? item - margin : 0;
    const int lattice = patch / (columns * rows);
    const int quarters = lattice / views.count;
    const StructureCell* cells = views.cells + lattice % views.count * views.Area();
    const auto cell = [&](int i) -> const StructureCell& {
      int x = patch % columns * stride + i % kPatchCells;
      int y = patch / columns % rows * stride + i / kPatchCells;
      if (quarters >= 2) x = views.width - 1 - x;
      if (quarters >= 2) y = views.height - 1 - y;
      return cells[quarters % 2 == 0 ? y * views.width + x : (views.width - 1 - x) * views.width + y];
    };
    float energy = 0;
    for (int i = team.Rank(); i < kCells; i += Team::kSize) energy += cell(i).at[StructureCell::kEnergy];
    energy = team.Sum(energy);
    const bool blank = !inside || energy < kBlankEnergy * kCells;
    const float inverse = blank ? 0 : InverseSqrt(energy + kQuietEnergy * kCells);
    std::uint8_t* bytes = out.bytes + std::ptrdiff_t{item} * kDescriptorSize;
    int sum = 0;
    for (int i = team.Rank(); i < kCells; i += Team::kSize) {
      const StructureCell& own = cell(i);
      CUDASIFT_UNROLLED
      for (int k = 0; k < kChannels; ++k) {
        // A quarter turn reverses the second harmonic, and leaves the fourth.
        const float sign = k < StructureCell::kFourthHarmonic && quarters % 2 == 1 ? -1 : 1;
        const int byte = static_cast<int>(
            Clamp(sign * PatchSet::kUnit * inverse * own.at[k] + (PatchSet::kZero + 0.5F), 0.0F, 255.0F));
        bytes[k * kCells + i] = static_cast<std::uint8_t>(byte);
        sum += byte - PatchSet::kZero;
      }
    }
    sum = team.Sum(sum);
    if (team.Rank() != 0) return;
    for (int i = kCells * kChannels; i < kDescriptorSize; ++i) bytes[i] = PatchSet::kZero;
    out.offsets[item] = PatchSet::kZero * (sum + PatchSet::kZero * kDescriptorSize / 2);
    out.energies[item] = energy * Squared(inverse);
  }
};

// The matrix product of patches and places, with max pooling as its epilogue. A patch's map has a byte for
// every second place in either direction: its best score among the 3 x 3 places around that one. Each back
// end has its own code for this.
struct Correlation {
  static constexpr int kQuad = 4;  // the maps' width is a multiple of this

  PatchSet patches;
  PatchSet places;  // row by row
  int width;        // of a map
  int height;
  std::uint8_t* maps;

  [[nodiscard]] CUDASIFT_HD int PlaceColumns() const { return 2 * width + 1; }
  [[nodiscard]] CUDASIFT_HD int PlaceRows() const { return 2 * height + 1; }
  [[nodiscard]] CUDASIFT_HD int MapSize() const { return width * height; }
};

}  // namespace cudasift::math::steps
