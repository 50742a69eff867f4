// One very large image, in overlapping strips: over several devices, or on one that it does not fit.
#pragma once

#include <cstdint>
#include <vector>

#include "cudasift/extractor.hpp"

namespace cudasift {

enum class Driver {
  kThreads = 0,  // a thread for each device
  kStreams = 1,  // the caller's thread queues a strip on each device's stream, and then waits for all
};

struct SplitOptions {
  int strips = 0;  // the devices take turns; 0 for one each. A device needs memory for one strip.
  // The largest sigma, in pixels, unless Options::max_scale is smaller. The strips overlap by 30 to 70 times
  // this at each side. 1 to 1000.
  float max_scale = 16;
  Driver driver = Driver::kThreads;
  std::uint32_t reserved[5] = {};  // room to grow; leave it 0
};

// The best features of the whole image up to that scale, on the CPU: those of Extract, but for the rounding
// of y. None is doubled or lost at a seam. A device may be listed more than once. A mask must lie in host
// memory. Resizing is refused, and so are Options::spread and distinctive, which look at the whole image.
CUDASIFT_API Features ExtractSplit(const ImageView& image, const std::vector<Device>& devices,
                                   const Options& options = {}, const SplitOptions& split = {});

}  // namespace cudasift
