#include "collection/photo/extraction.hpp"

#include "collection/options.hpp"
#include "cudasift/error.hpp"

namespace cudasift::collection {

Options ToOptions(const PhotoOptions& photos) {
  if (photos.max_scale != 0 && photos.max_scale < photos.min_scale)
    throw UsageError("--max-scale is under --min-scale");
  Options options = PresetOptions(ParsePreset(photos.preset));
  options.max_features = photos.max_features;
  options.upright = photos.upright;
  options.spread = photos.spread;
  options.distinctive = photos.distinctive;
  options.min_scale = photos.min_scale;
  options.max_scale = photos.max_scale;
  return options;
}

Image ReadPhoto(const PhotoOptions& photos, const fs::path& file, const fs::path& mask) {
  Image image = ReadImage(file);
  if (photos.white != 0) image.view.white = photos.white;
  if (!mask.empty()) ReadMask(mask, image);
  return image;
}

Extractors::Extractors(const Options& options, const std::vector<Device>& devices) {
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

Features Extractors::Extract(const fs::path& file, const Image& image, std::size_t turn) {
  Guarded& guarded = extractors_[turn % extractors_.size()];
  const std::lock_guard lock(guarded.mutex);
  try {
    return guarded.extractor.Extract(image.view);
  } catch (const Error& error) {
    if (error.Code() == ErrorCode::kLimitExceeded) throw FileError(file, error.what());
    throw std::runtime_error(file.string() + ": " + error.what());
  }
}

}  // namespace cudasift::collection
