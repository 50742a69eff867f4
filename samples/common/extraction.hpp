// What the programs that extract features share: their flags, and extractors that threads share.
#pragma once

#include <cstddef>
#include <deque>
#include <mutex>
#include <string>
#include <vector>

#include "common/command_line.hpp"
#include "common/image_file.hpp"
#include "cudasift/extractor.hpp"

namespace samples {

struct ExtractionFlags {
  std::string preset = "fast";
  int max_features = cudasift::Options().max_features;
  bool upright = false;
  bool spread = false;
  bool distinctive = false;
  float min_scale = 0;
  float max_scale = 0;
  float white = 0;

  // Strips need a limit on scale, and cannot compare points across the image.
  enum class Extent { kWhole, kStrips };
  void AddTo(CommandLine& command_line, Extent extent = Extent::kWhole);
  [[nodiscard]] cudasift::Options ToOptions() const;

  // An image file, under a mask file unless that path is empty.
  [[nodiscard]] Image Read(const fs::path& file, const fs::path& mask = {}) const;
};

// An extractor on each device, for any number of threads.
class Extractors {
 public:
  Extractors(const cudasift::Options& options, const std::vector<cudasift::Device>& devices);

  // Successive turns go to successive devices. An error names the file; it is a FileError if the file is at
  // fault.
  cudasift::Features Extract(const fs::path& file, const Image& image, std::size_t turn = 0);

  // Loads each device's code, which the first image would have to wait for.
  void WarmUp();

 private:
  struct Guarded {
    Guarded(const cudasift::Options& options, cudasift::Device device) : extractor(options, device) {}
    std::mutex mutex;
    cudasift::Extractor extractor;
  };
  std::deque<Guarded> extractors_;
};

}  // namespace samples
