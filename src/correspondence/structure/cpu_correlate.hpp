// The structure search's matrix product, on the CPU.
#pragma once

#include "correspondence/structure/patches.hpp"

namespace cudasift::cpu {

void Correlate(const steps::Correlation& correlation, int threads);

}  // namespace cudasift::cpu
