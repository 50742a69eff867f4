// How the collection library gets at image files. A reader only decodes: the rules on bands, range, no-data,
// limits and orientation are the library's, so that every reader gives the same features.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cudasift/camera.hpp"
#include "cudasift/cudasift_version.h"
#include "cudasift/image.hpp"

namespace cudasift::collection {

// A metadata tag holds text or numbers. A rational of 0/0 is NaN.
struct Tag {
  std::string text;
  std::vector<double> numbers;
};

// By OpenImageIO's names, such as "Make", "Exif:FocalLength" and "GPS:Latitude". A TIFF's no-data value is
// the text of "GDAL_NODATA". "Orientation" refers to the raster that the reader gives.
using Tags = std::map<std::string, Tag>;

// The first image of a file.
struct PhotoHeader {
  std::string format;  // OpenImageIO's name for it: "jpeg", "tiff", "png"...
  int width = 0;
  int height = 0;
  int bands = 0;            // with alpha; a palette and CMYK count as the RGB that they are decoded to
  int alpha = -1;           // the band that the file calls alpha, if any
  std::string sample_type;  // "uint8", "int8", "uint16", "int16", "uint", "int", "half", "float", "double"...
  Tags tags;
};

// An open file, which one thread uses. Any std::exception is a fault of the file, and gives only the cause.
class PhotoFile {
 public:
  virtual ~PhotoFile() = default;

  [[nodiscard]] virtual const PhotoHeader& Header() const = 0;

  // The first `bands` bands, interleaved, in packed rows from the top. They keep the header's sample type,
  // except that half becomes float. Alpha is not multiplied in.
  virtual void ReadSamples(int bands, void* samples) = 0;

  // Only of a JPEG: its luma, a byte a pixel, or false where it has none. A decoder that goes on after pixels
  // were lost says so in `damage`, and the file is skipped.
  virtual bool ReadLuma(unsigned char* luma, std::vector<std::string>& damage) = 0;
};

// With square pixels.
struct VideoFrame {
  int width = 0;
  int height = 0;
  std::vector<unsigned char> bgr;  // in packed rows

  // What the library has yet to do before the frame is as it is shown.
  bool interlaced = false;
  int quarter_turns = 0;  // anticlockwise
};

class VideoFile {
 public:
  virtual ~VideoFile() = default;

  // As the container states or estimates it; 0 if it does neither. After the last frame it may be exact.
  [[nodiscard]] virtual std::size_t FrameCount() const = 0;

  // Has no pixels after the last frame.
  virtual VideoFrame Next() = 0;

  virtual std::string EncodeJpeg(const VideoFrame& frame) = 0;
};

struct PhotoReader {
  // Opens a file and reads its header, but no pixels. Many threads call it at once.
  std::function<std::unique_ptr<PhotoFile>(const std::filesystem::path& file)> open_photo;

  // Optional.
  std::function<std::unique_ptr<VideoFile>(const std::filesystem::path& file)> open_video = {};
};

struct PhotoRequest {
  float black = 0;  // as the programs' flags of these names
  float white = 0;
  std::filesystem::path mask = {};  // an image of the same size: no feature lies where that is black
  bool keep_colour = false;         // without it a JPEG gives only its grey, which is faster
  bool upright = false;             // turn the pixels as EXIF says
};

// Copies share the memory.
struct PhotoPixels {
  ImageView view;                           // grey or three colours, perhaps with a mask
  std::shared_ptr<const void> memory = {};  // what the view points to
  // From the view's coordinates to those of the raster as it is stored. Only `upright` makes them differ.
  Matrix3 to_stored = {1, 0, 0, 0, 1, 0, 0, 0, 1};
};

// One image file as the programs read it: docs/tools/photos.md has the rules. Throws std::runtime_error,
// which names the file and the cause.
CUDASIFT_API PhotoPixels ReadPhoto(const PhotoReader& reader, const std::filesystem::path& file,
                                   const PhotoRequest& request = {});

}  // namespace cudasift::collection
