// Reads and writes image files.
#pragma once

#include <memory>
#include <utility>

#include "collection/files.hpp"
#include "cudasift/image.hpp"

namespace cudasift::collection {

// Grey or BGR pixels, perhaps with a mask. Copies share them.
struct Image {
  ImageView view;
  std::shared_ptr<const void> pixels;
  std::shared_ptr<const void> mask;
};

std::string SizeText(int width, int height);

// The view's width and height, shrunk alike until neither is over `longest`.
std::pair<int, int> FitWithin(const ImageView& view, int longest);

// A JPEG stores its grey apart from its colours, and decodes faster without them.
enum class Colour { kOptional, kKeep };

// The stored raster, whatever EXIF says, at its own depth. White is that of 8, 10, 12, 14 or 16 bits, the
// least that holds the brightest sample; for floats it is 1, or the brightest sample if that is more. Throws
// FileError.
Image ReadImage(const fs::path& file, Colour colour = Colour::kOptional);

// Gives the image the mask in a file of its size: no keypoint lies where that is black.
void ReadMask(const fs::path& file, Image& image);

// Throws unless the name ends as a format does that WriteImage knows.
void RequireImageName(const fs::path& file);

void WriteImage(const fs::path& file, const Image& image);

}  // namespace cudasift::collection
