// Keypoint detection: the scale-space extrema of the difference of Gaussians.
#pragma once

#include "cpu/pyramid.hpp"
#include "cpu/top_k.hpp"
#include "math/pixels.hpp"
#include "math/recipe.hpp"

namespace cudasift::cpu {

// Adds every candidate that lies in the region to the top-K selection.
void Detect(const math::Recipe& recipe, const Pyramid& pyramid, const math::Region& region, int threads,
            TopK& top_k);

}  // namespace cudasift::cpu
