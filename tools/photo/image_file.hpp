// From an image file to what the extractor takes, through any reader.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "collection/files.hpp"
#include "cudasift/image.hpp"
#include "cudasift/photo_reader.hpp"

namespace cudasift::collection {

// Grey or three colours, perhaps with a mask. Copies share the memory.
struct Image {
  ImageView view;
  std::shared_ptr<const void> pixels;
  std::shared_ptr<const void> mask;
  PhotoHeader header = {};
};

std::string SizeText(int width, int height);

// The view's width and height, shrunk alike until neither is over `longest`.
std::pair<int, int> FitWithin(const ImageView& view, int longest);

// A JPEG stores its grey apart from its colours, and decodes faster without them.
enum class Colour { kOptional, kKeep };

struct ReadOptions {
  float black = 0;
  float white = 0;     // 0 for 255 at 8 bits, and for the automatic range at more
  fs::path mask = {};  // a file of the same size: no keypoint lies where that is black
  Colour colour = Colour::kOptional;
  fs::path camera_mask = {};  // a second one
};

// Decodes no pixel. Like ReadImage, it throws FileError, also for a file past the limits.
PhotoHeader ReadHeader(const PhotoReader& reader, const fs::path& file);

// A byte for each pixel of an image of this size, which is 0 where either mask file is black. Null if both
// paths are empty.
std::shared_ptr<std::vector<std::uint8_t>> ReadMasks(const PhotoReader& reader, const fs::path& first,
                                                     const fs::path& second, int width, int height);

// The stored raster, whatever EXIF says, at its own depth. docs/tools/photos.md has the rules.
Image ReadImage(const PhotoReader& reader, const fs::path& file, const ReadOptions& options = {});

}  // namespace cudasift::collection
