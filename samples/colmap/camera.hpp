// COLMAP's cameras, and what a photo's EXIF says about its own.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "common/files.hpp"

namespace samples::colmap {

struct Exif {
  std::string body;                               // make and model; empty if not known
  double focal_length = 0;                        // in pixels; 0 if not known
  std::optional<std::array<double, 3>> position;  // degrees north and east, and metres up
};

// For a raster of this size. A file without EXIF gives the defaults.
Exif ReadExif(const fs::path& file, int width, int height);

struct Camera {
  int model;
  int width;
  int height;
  std::vector<double> parameters;
  bool knows_focal_length;
};

// In the order of COLMAP's numbers.
std::vector<std::string> CameraModelNames();

// Centred and without distortion.
Camera MakeCamera(const std::string& model, int width, int height, const Exif& exif);

}  // namespace samples::colmap
