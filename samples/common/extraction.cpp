#include "common/extraction.hpp"

#include "cudasift/error.hpp"
#include "cudasift/limits.hpp"
#include "cudasift/split.hpp"

namespace samples {

using cudasift::Device;

void ExtractionFlags::AddTo(CommandLine& command_line, Extent extent) {
  command_line.Add("--preset", preset, {"fast", "quality", "precise", "standard", "classic"}, "The recipe");
  command_line.Add("--max-features", max_features, 1, cudasift::kMaxFeatures, "The budget of an image");
  command_line.Add("--upright", upright, "Give every feature the angle 0");
  command_line.Add("--white", white, 0, 1e9F, "The sample value of full white; 0 to judge by each image");
  command_line.Add("--min-scale", min_scale, 0, cudasift::kMaxSide, "The least sigma, in pixels");
  if (extent == Extent::kStrips) {
    max_scale = cudasift::SplitOptions().max_scale;
    command_line.Add("--max-scale", max_scale, 1, 1000, "The largest; the strips' overlap grows with it");
    return;
  }
  command_line.Add("--max-scale", max_scale, 0, cudasift::kMaxSide, "The largest; 0 for no limit");
  command_line.Add("--spread", spread, "Spread the features evenly over the image");
  command_line.Add("--distinctive", distinctive, "Rank down points that repeat within their image");
}

cudasift::Options ExtractionFlags::ToOptions() const {
  if (max_scale != 0 && max_scale < min_scale) throw UsageError("--max-scale is under --min-scale");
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
