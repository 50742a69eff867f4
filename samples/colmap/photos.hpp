// The first phase: photos -> cameras, images and features.
#pragma once

#include "colmap/database.hpp"
#include "common/devices.hpp"
#include "common/extraction.hpp"
#include "common/inputs.hpp"

namespace samples::colmap {

struct PhotoFlags {
  std::string folder;
  ExtractionFlags extraction = {"precise"};
  DeviceFlags devices;
  bool single_camera = false;
  std::string camera_model = "SIMPLE_RADIAL";
  int max_image_size = 3200;

  // With the RootSIFT that COLMAP has, whatever the preset.
  [[nodiscard]] cudasift::Options ToOptions() const;
};

// The devices for AddPhotos' extractors. A GPU gets two, so that it works on one photo while another arrives.
std::vector<cudasift::Device> TwiceEachGpu(const std::vector<cudasift::Device>& devices);

struct PhotoCounts {
  std::size_t added = 0;
  std::size_t kept = 0;  // were there already
  std::size_t skipped = 0;
};

// Adds those that have no features yet, in the order of their names, whatever the threads and devices.
PhotoCounts AddPhotos(const PhotoFlags& flags, const std::vector<Input>& inputs, Extractors& extractors,
                      Database& database);

}  // namespace samples::colmap
