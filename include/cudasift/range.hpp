// Black and white for data that has no agreed range: thermal images, elevation, radiance, 12 bits in 16.
#pragma once

#include "cudasift/cudasift_version.h"
#include "cudasift/device.hpp"
#include "cudasift/image.hpp"

namespace cudasift {

// The same view, with its black and white set to the darkest and the brightest grey that are no outliers. An
// outlier lies beyond the 1st or the 99th percentile by more than half the distance between the two. Masked
// and NaN pixels do not count, nor do floats past 1e29. Where the data fills a third of 0 to 255, 1023, 4095,
// 16383, 65535 or, for floats, 1, that is the range, so a photo keeps its contrast. A constant image gets the
// defaults.
//
// It reads a grid of about 65000 pixels. If the pixels or the mask lie on a GPU, name it: the grid's rows are
// then copied behind the work on `stream`, and the call waits for them.
[[nodiscard]] CUDASIFT_API ImageView WithAutoRange(const ImageView& image, Device holder = Device::Cpu(),
                                                   Stream stream = nullptr);

}  // namespace cudasift
