#include "common/extraction.hpp"

#include <algorithm>
#include <iostream>
#include <sstream>

#include "cudasift/error.hpp"
#include "cudasift/limits.hpp"

namespace samples {

using cudasift::Device;

void ExtractionFlags::AddTo(CommandLine& command_line) {
  command_line.Add("--preset", preset, {"fast", "quality", "precise", "standard", "classic"}, "The recipe");
  command_line.Add("--max-features", max_features, 1, cudasift::kMaxFeatures, "The budget of an image");
  command_line.Add("--upright", upright, "Give every feature the angle 0");
  command_line.Add("--spread", spread, "Spread the features evenly over the image");
  command_line.Add("--distinctive", distinctive, "Rank down points that repeat within their image");
  command_line.Add("--min-scale", min_scale, 0, cudasift::kMaxSide, "The least sigma, in pixels");
  command_line.Add("--max-scale", max_scale, 0, cudasift::kMaxSide, "The largest; 0 for no limit");
  command_line.Add("--white", white, 0, 1e9F, "The sample value of full white; 0 to judge by each image");
}

cudasift::Options ExtractionFlags::ToOptions() const {
  if (max_scale != 0 && max_scale < min_scale) throw std::runtime_error("--max-scale is under --min-scale");
  cudasift::Options options = cudasift::PresetOptions(cudasift::ParsePreset(preset));
  options.max_features = max_features;
  options.upright = upright;
  options.spread = spread;
  options.distinctive = distinctive;
  options.min_scale = min_scale;
  options.max_scale = max_scale;
  return options;
}

Image ExtractionFlags::Read(const fs::path& file, const fs::path& mask) const {
  Image image = ReadImage(file);
  if (white != 0) image.view.white = white;
  if (!mask.empty()) ReadMask(mask, image);
  return image;
}

fs::path FindMask(const fs::path& folder, const std::string& image_name) {
  if (folder.empty()) return {};
  if (!fs::is_directory(folder)) throw std::runtime_error("--masks: " + folder.string() + " is not a folder");
  const fs::path mask = folder / (image_name + ".png");
  return fs::exists(mask) ? mask : fs::path();
}

Device ChooseDevice(const std::string& flag) {
  try {
    const Device device = Device::Parse(flag);
    if (flag == "auto" && !device.IsGpu()) std::cerr << "Using the CPU: " << cudasift::WhyNoGpu() << '\n';
    return device;
  } catch (const cudasift::Error& error) {
    throw std::runtime_error(std::string("--device: ") + error.what());
  }
}

std::vector<Device> ChooseDevices(const std::string& flag) {
  std::vector<Device> devices;
  if (flag == "all") {
    const int count = std::max(1, cudasift::GpuCount());  // without any, asking for the first says why
    for (int index = 0; index < count; ++index) devices.push_back(ChooseDevice(std::to_string(index)));
  } else {
    std::istringstream list(flag + ',');
    for (std::string name; std::getline(list >> std::ws, name, ',');) devices.push_back(ChooseDevice(name));
  }
  return devices;
}

std::string NameDevices(const std::vector<Device>& devices) {
  std::string names;
  for (const Device& device : devices)
    names += (names.empty() ? "" : ", ") + cudasift::QueryDevice(device).name;
  return names;
}

Extractors::Extractors(const cudasift::Options& options, const std::vector<Device>& devices) {
  for (const Device& device : devices) extractors_.emplace_back(options, device);
}

void Extractors::WarmUp() {
  constexpr int kSide = 64;
  const std::vector<std::uint8_t> black(kSide * kSide);
  for (Guarded& guarded : extractors_) {
    const std::lock_guard lock(guarded.mutex);
    guarded.extractor.Extract({black.data(), kSide, kSide});
  }
}

cudasift::Features Extractors::Extract(const fs::path& file, const Image& image, std::size_t turn) {
  Guarded& guarded = extractors_[turn % extractors_.size()];
  const std::lock_guard lock(guarded.mutex);
  try {
    return guarded.extractor.Extract(image.view);
  } catch (const cudasift::Error& error) {
    if (error.Code() == cudasift::ErrorCode::kLimitExceeded) throw FileError(file, error.what());
    throw std::runtime_error(file.string() + ": " + error.what());
  }
}

}  // namespace samples
