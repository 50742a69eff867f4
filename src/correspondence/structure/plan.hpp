// What the structure search does for two sizes of image and an effort: the shapes of all its steps.
#pragma once

#include <array>
#include <vector>

#include "correspondence/structure/refine.hpp"
#include "correspondence/structure/sweep.hpp"
#include "cudasift/image_matcher.hpp"

namespace cudasift::detail {

// The hypotheses of one scale.
struct Sweep {
  int hypotheses;
  float prior;
  steps::SweepGeometry geometry;
  steps::SweepLayout layout;
  std::array<steps::Views, 2> views;

  [[nodiscard]] int Peaks() const { return hypotheses * layout.columns * layout.rows; }
};

// Of its pointers none is set.
struct SearchPlan {
  SearchPlan(const std::array<steps::SearchedImage, 2>& images, Effort effort);

  // The hypotheses that are about upright, and then those of all rotations. So many of the best of each kind
  // are followed.
  struct Kind {
    std::vector<Sweep> sweeps;
    int hypotheses = 0;
    int followed = 0;
  };
  std::array<Kind, 2> kinds;

  // The last rounds only make the points of the best hypothesis more exact, if that has the evidence.
  struct Round {
    steps::Refinement refinement;
    float min_evidence;  // with which it begins
    bool follows_another;
  };
  std::vector<Round> rounds;

  // Unrelated photos pass it about 3 times in 1000, and random blobs once in 100. Less finds a few more pairs
  // that differ in both light and viewpoint.
  static constexpr float kMinEvidence = 160;
};

// The side of a square with this area. A long image counts as larger, which bounds its turned views.
float NominalSide(int width, int height);

}  // namespace cudasift::detail
