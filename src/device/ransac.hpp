// Geometric verification on the GPU.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "cudasift/geometry.hpp"
#include "math/arrays.hpp"

namespace cudasift::device {

std::size_t RansacScratchBytes(int capacity);

// The options are valid, with their threshold filled in. `scratch` may hold anything.
void LaunchRansac(const math::PointPairs& points, Model model, const RansacOptions& options, void* scratch,
                  const math::GeometryArrays& out, cudaStream_t stream);

}  // namespace cudasift::device
