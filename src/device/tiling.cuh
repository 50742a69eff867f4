// How the bases of some octaves are cut into pieces for detection, a piece for each block.
#pragma once

#include "device/workspace.hpp"

namespace cudasift::device {

// The pieces of all octaves are numbered in a row. They overlap, since the rim of a piece is not searched.
class Tiling {
 public:
  Tiling(const Workspace& work, const Octaves& octaves, int step_x, int step_y)
      : step_x_(step_x), step_y_(step_y) {
    for (int octave = 0; octave < math::kMaxOctaves; ++octave) {
      int pieces = 0;
      if (octave >= octaves.begin && octave < octaves.end) {
        const Plane& base = work.bases[octave];
        across_[octave] = math::DivideUp(math::Max(base.width - 2, 1), step_x);
        pieces = across_[octave] * math::DivideUp(math::Max(base.height - 2, 1), step_y);
      }
      first_[octave + 1] = first_[octave] + pieces;
    }
  }

  [[nodiscard]] CUDASIFT_HD int Pieces() const { return first_[math::kMaxOctaves]; }
  [[nodiscard]] CUDASIFT_HD int StepY() const { return step_y_; }

  // A piece's top left pixel.
  [[nodiscard]] __device__ __forceinline__ math::Site Corner(const Workspace& work, int number) const {
    int octave = 0;
    while (number >= first_[octave + 1]) ++octave;
    number -= first_[octave];
    const Plane& base = work.bases[octave];
    return {octave,     0,          number % across_[octave] * step_x_, number / across_[octave] * step_y_,
            base.width, base.height};
  }

 private:
  int step_x_;
  int step_y_;
  int first_[math::kMaxOctaves + 1] = {};
  int across_[math::kMaxOctaves] = {};
};

// From a pixel that passed the FP16 pre-filter to a candidate, if it is one.
template <class Dog, class Keep>
__device__ __forceinline__ void Examine(const Dog& dog, const Options& options, const math::Site& site,
                                        const math::Region& region, const Keep& keep) {
  math::Candidate candidate;
  if (math::IsExtremum(dog, options.threshold) && math::MakeCandidate(dog, options, site, candidate) &&
      math::Contains(region, candidate.x, candidate.y)) {
    keep(candidate);
  }
}

}  // namespace cudasift::device
