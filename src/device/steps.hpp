// The steps of image matching as kernels.
#pragma once

#include "device/kernel.hpp"
#include "device/match.hpp"
#include "math/pair/steps.hpp"

namespace cudasift::device {

// For one item or more. The kernel begins with FollowPreviousKernel.
Kernel StepKernel(const pair::Step& step, int items);

// Writes what a search found for each row. It begins likewise.
Kernel MergeNeighbours(const Search& search, math::Neighbours* out);

}  // namespace cudasift::device
