// The blur that the stages take an octave's base to have.
#pragma once

#include "math/recipe.hpp"

namespace cudasift::classic {

// The finest octave's number, and the blur of its base.
struct Octaves {
  int count = 5;
  double blur = 0;

  [[nodiscard]] math::LevelTaps TapsOf(int octave) const;
};

// As the calling thread's last PrepareLaplaceKernels was told.
Octaves PreparedOctaves();

}  // namespace cudasift::classic
