// What the structure search finds: hypotheses, each with a lattice of matches.
#pragma once

#include "correspondence/steps/correspondence.hpp"

namespace cudasift::math::steps {

// A place on a lattice in the first image, and the place in the second that correlates best with it.
struct alignas(8) Peak {
  Vec2 at[2];
  float correlation;
  float weight;    // grows with the square of its lead over the best other place; 0 where there is no peak
  float trust[2];  // the weight, less if it disagrees with its neighbours. Passes alternate between the two
  float support;   // how thickly trusted peaks lie around it, where chance gives about 1; 0 if not trusted
};

struct PeakLattice {
  Peak* peaks;
  int columns;
  int rows;

  [[nodiscard]] CUDASIFT_HD int Count() const { return columns * rows; }
};

// A scale and a rotation between the images, and the peaks that they led to.
struct Hypothesis {
  PeakLattice lattice;
  Mat2 map;         // from steps in the first image to steps in the second
  float cell_size;  // in the first image's pixels
  float prior;      // a factor on its merit
  float merit;      // by which the hypotheses of one stage are compared; 0 for one that was given up
  float evidence;   // that the images show one scene
  float rival;      // the most merit, without the prior, that a quite different one has had beside it
};

struct Hypotheses {
  Hypothesis* each;
  int count;
};

}  // namespace cudasift::math::steps
