// How the bases of some octaves are cut into tiles for detection.
#pragma once

#include "device/workspace.hpp"

namespace cudasift::device {

// Division by multiplication, since a division would hold up a tile's first load. It is exact while the
// dividend times the divisor is under 2^40.
struct Divisor {
  Divisor() = default;
  explicit Divisor(int divisor) : reciprocal((std::uint64_t{1} << 40U) / divisor + 1), value(divisor) {}

  // Leaves the remainder.
  __device__ __forceinline__ int Divide(int& dividend) const {
    const auto quotient = static_cast<int>(static_cast<unsigned>(dividend) * reciprocal >> 40U);
    dividend -= quotient * value;
    return quotient;
  }

  std::uint64_t reciprocal = 0;
  int value = 0;
};

// The tiles are numbered by octave, image, row and column. They overlap, since a tile's rim is not searched.
class Tiling {
 public:
  Tiling(const Workspace& work, int images, const Octaves& octaves, int step_x, int step_y)
      : step_x_(step_x), step_y_(step_y) {
    for (int octave = 0; octave < math::kMaxOctaves; ++octave) {
      if (octave >= octaves.begin && octave < octaves.end) {
        across_[octave] = Divisor(math::DivideUp(math::Max(work.bases[octave].width - 2, 1), step_x));
        down_[octave] = Divisor(math::DivideUp(math::Max(work.bases[octave].height - 2, 1), step_y));
      }
      first_[octave + 1] = first_[octave] + images * across_[octave].value * down_[octave].value;
    }
  }

  [[nodiscard]] CUDASIFT_HD int Tiles() const { return first_[math::kMaxOctaves]; }

  struct Place {
    int image;
    math::Site corner;  // the top left pixel
  };

  [[nodiscard]] __device__ __forceinline__ Place PlaceOf(const Workspace& work, int number) const {
    int octave = 0;
    while (number >= first_[octave + 1]) ++octave;
    int column = number - first_[octave];
    int row = across_[octave].Divide(column);
    const int image = down_[octave].Divide(row);
    const Plane& base = work.bases[octave];
    return {image, {octave, 0, column * step_x_, row * step_y_, base.width, base.height}};
  }

 private:
  int step_x_;
  int step_y_;
  int first_[math::kMaxOctaves + 1] = {};
  Divisor across_[math::kMaxOctaves];
  Divisor down_[math::kMaxOctaves];
};

}  // namespace cudasift::device
