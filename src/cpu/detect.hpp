// Finds the extrema of the difference of Gaussians.
#pragma once

#include "cpu/pyramid.hpp"
#include "cpu/shortlist.hpp"
#include "math/pixels.hpp"
#include "math/recipe.hpp"

namespace cudasift::cpu {

// Adds every candidate that lies in the region to the shortlist.
void Detect(const math::Recipe& recipe, const Pyramid& pyramid, const math::Region& region, int threads,
            Shortlist& shortlist);

}  // namespace cudasift::cpu
