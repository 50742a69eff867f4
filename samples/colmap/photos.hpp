// The first phase: photos -> cameras, images and features.
#pragma once

#include "colmap/database.hpp"
#include "common/extraction.hpp"
#include "common/pipeline.hpp"

namespace samples::colmap {

struct PhotoFlags {
  std::string folder;
  ExtractionFlags extraction = {"precise"};
  bool single_camera = false;
  std::string camera_model = "SIMPLE_RADIAL";
  int max_image_size = 3200;
  std::string masks;
  int threads = CoreCount();

  // With the RootSIFT that COLMAP has, whatever the preset.
  [[nodiscard]] cudasift::Options ToOptions() const;
};

struct PhotoCounts {
  std::size_t added = 0;
  std::size_t kept = 0;  // were there already
  std::size_t skipped = 0;
};

// Adds those that have no features yet, in the order of their names, whatever the threads and devices.
PhotoCounts AddPhotos(const PhotoFlags& flags, const std::vector<std::string>& names, Extractors& extractors,
                      Database& database);

}  // namespace samples::colmap
