// The models that RANSAC fits. A new one is an estimator, a value of Model, and a line in WithEstimator.
//
// An estimator is made from the problem and a threshold, and has:
//
//   Pair, Model                    a correspondence and a model
//   Solve(pairs, solutions)        the minimal solver, from kMinimalPairs to at most kMaxSolutions.
//                                  kSolvesSlowly if it takes far longer than scoring its models
//   SquaredError(model, pair)      (error / threshold)^2, so under 1 for an inlier
//   Tolerance(model, pair)         how far, in pixels, the second point of an inlier may lie from a point, or
//                                  from a line if kErrorDimensions is 1
//   AddPair(model, pair, w, sums)  its terms of the normal equations, in kParameters unknowns
//   Improved(model, sums)          the Gauss-Newton step. Local optimisation takes kLocalSteps, and the
//                                  winner kFinalSteps more; a pose ends with robust.hpp instead
//   IsPossible(model)              false for what no two views give
//   Report(problem, model, out)    the model as the public interface has it
//   InPixels, NormalisationOf      where repeated and collinear points are looked for; a line is kLineWidth
//                                  thresholds wide on either side
//   Simpler, FromParallax          the estimator of its degenerate case, or void: see degeneracy.hpp. That
//                                  one's threshold is kSimplerThresholds times its own
//   kDefaultThreshold
#pragma once

#include "geometry/absolute_pose.hpp"
#include "geometry/affine.hpp"
#include "geometry/essential.hpp"
#include "geometry/fundamental.hpp"
#include "geometry/homography.hpp"

namespace cudasift::math {

template <class T>
struct TypeTag {
  using Type = T;
};

// Calls visit(TypeTag<Estimator>()). False if there is no such model.
template <class Visit>
bool WithEstimator(Model model, const Visit& visit) {
  const auto with = [&](auto tag) {
    visit(tag);
    return true;
  };
  switch (model) {
    case Model::kHomography:
      return with(TypeTag<Homography>());
    case Model::kFundamental:
      return with(TypeTag<Fundamental>());
    case Model::kSimilarity:
      return with(TypeTag<Similarity>());
    case Model::kAffine:
      return with(TypeTag<Affine>());
    case Model::kEssential:
      return with(TypeTag<Essential>());
    case Model::kAbsolutePose:
      return with(TypeTag<AbsolutePose>());
  }
  return false;
}

}  // namespace cudasift::math
