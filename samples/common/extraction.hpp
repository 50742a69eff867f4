// What the programs that extract features share: their flags, their devices and their errors.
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

  void AddTo(CommandLine& command_line);
  [[nodiscard]] cudasift::Options ToOptions() const;

  // An image file, under a mask file unless that path is empty.
  [[nodiscard]] Image Read(const fs::path& file, const fs::path& mask = {}) const;
};

// COLMAP's rule: the mask of a/b.jpg is FOLDER/a/b.jpg.png. Empty without a folder or without that file.
fs::path FindMask(const fs::path& folder, const std::string& image_name);

inline constexpr const char* kDeviceHelp = "auto, cpu, or a GPU's index";
inline constexpr const char* kDevicesHelp = "auto, cpu, all (GPUs), or a list such as 0,1";
inline constexpr const char* kMasksHelp =
    "A folder with NAME.png for an image NAME; no feature lies where it is black";
inline constexpr const char* kThreadsHelp = "How many images are decoded at once";

// What --device names. Where auto takes the CPU, they print why.
cudasift::Device ChooseDevice(const std::string& flag);
std::vector<cudasift::Device> ChooseDevices(const std::string& flag);

std::string NameDevices(const std::vector<cudasift::Device>& devices);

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
