// What a photo's EXIF says about its camera.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "collection/files.hpp"

namespace cudasift::collection {

struct Exif {
  std::string body;                               // make and model; empty if not known
  double focal_length = 0;                        // in pixels; 0 if not known
  std::optional<std::array<double, 3>> position;  // degrees north and east, and metres up
};

// For a raster of this size. A file without EXIF gives the defaults.
Exif ReadExif(const fs::path& file, int width, int height);

}  // namespace cudasift::collection
