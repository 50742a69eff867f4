// COLMAP's cameras.
#pragma once

#include <string>
#include <vector>

#include "collection/photo/exif.hpp"

namespace cudasift::collection {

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

}  // namespace cudasift::collection
