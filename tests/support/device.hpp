#pragma once

#include "cudasift/sift.hpp"

// The device of this run. Each behaviour test is written once, for it. A case that means nothing on the CPU
// has the tag [gpu], and CTest leaves it out of the CPU's run.
cudasift::Device TestDevice();
