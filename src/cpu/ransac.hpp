// Geometric verification on the CPU.
#pragma once

#include "cudasift/geometry.hpp"
#include "math/arrays.hpp"

namespace cudasift::cpu {

// The options are valid, with their threshold filled in.
void Ransac(const math::PointPairs& points, Model model, const RansacOptions& options, int threads,
            const math::GeometryArrays& out);

}  // namespace cudasift::cpu
