// The steps of image matching as kernels.
#pragma once

#include "correspondence/steps/steps.hpp"
#include "device/kernel.hpp"
#include "device/match.hpp"

namespace cudasift::device {

// For one item or more. The kernel begins with FollowPreviousKernel.
Kernel StepKernel(const steps::Step& step, int items);

// Writes what a search found for each row. It begins likewise.
Kernel MergeNeighbours(const Search (&searches)[2], math::Neighbours* first, math::Neighbours* second);

// It begins likewise.
Kernel Correlate(const steps::Correlation& correlation);

}  // namespace cudasift::device
