// What a photo's EXIF says about its camera.
#pragma once

#include "collection/colmap/exif.hpp"
#include "collection/files.hpp"

namespace cudasift::collection {

// For a raster of this size. A file without EXIF gives the defaults.
Exif ReadExif(const fs::path& file, int width, int height);

}  // namespace cudasift::collection
