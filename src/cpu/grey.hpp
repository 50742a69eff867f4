// The caller's pixels as grey floats, a row at a time.
#pragma once

#include "math/pixels.hpp"

namespace cudasift::cpu {

// The last row stands for those after it.
void ReadRow(const math::Source& image, int y, float* grey);

}  // namespace cudasift::cpu
