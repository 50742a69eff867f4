// How the collection library gets at image files. A reader only decodes: the rules on bands, range, no-data,
// limits and orientation are the library's, so that every reader gives the same features.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace cudasift::collection {

// A metadata tag holds text or numbers. A rational of 0/0 is NaN.
struct Tag {
  std::string text;
  std::vector<float> numbers;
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

  // Only of a JPEG: its luma, a byte a pixel, or false where it has none. `warnings` gains libjpeg's
  // messages.
  virtual bool ReadLuma(unsigned char* luma, std::vector<std::string>& warnings) = 0;
};

// As it is shown: turned as the video's rotation tag says.
struct VideoFrame {
  int width = 0;
  int height = 0;
  std::vector<unsigned char> bgr;  // in packed rows
};

class VideoFile {
 public:
  virtual ~VideoFile() = default;

  // As the container states or estimates it; 0 if it does neither.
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

}  // namespace cudasift::collection
