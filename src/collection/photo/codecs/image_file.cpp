#include "collection/photo/image_file.hpp"

#include <tiffio.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>

#include "collection/photo/codecs/matrix.hpp"
#include "cudasift/error.hpp"
#include "cudasift/limits.hpp"

namespace cudasift::collection {
namespace {

std::string LimitsText() {
  return "the limits are " + std::to_string(kMaxSide) + " a side and " + std::to_string(kMaxPixels) +
         " pixels";
}

// OpenCV cannot tell a file's size without decoding it, but it allocates the raster first. This stands in for
// its allocator, and stops a raster past the library's limits there.
class RasterLimit : public cv::MatAllocator {
 public:
  RasterLimit() { cv::Mat::setDefaultAllocator(this); }
  ~RasterLimit() override { cv::Mat::setDefaultAllocator(cv::Mat::getStdAllocator()); }

  cv::UMatData* allocate(int dims, const int* sizes, int type, void* data, std::size_t* step,
                         cv::AccessFlag access, cv::UMatUsageFlags usage) const override {
    const int height = sizes[0];
    const int width = dims == 2 ? sizes[1] : 1;
    const bool raster = std::min(width, height) > 1;  // decoders keep their buffers in a row or a column
    if (raster && (std::int64_t{width} * height > kMaxPixels || std::max(width, height) > kMaxSide)) {
      throw Error(ErrorCode::kLimitExceeded,
                  "is too large at " + SizeText(width, height) + ": " + LimitsText());
    }
    return cv::Mat::getStdAllocator()->allocate(dims, sizes, type, data, step, access, usage);
  }
  bool allocate(cv::UMatData* data, cv::AccessFlag access, cv::UMatUsageFlags usage) const override {
    return cv::Mat::getStdAllocator()->allocate(data, access, usage);
  }
  void deallocate(cv::UMatData* data) const override { cv::Mat::getStdAllocator()->deallocate(data); }
};

enum class Format { kJpeg, kTiff, kOther };

// Throws unless the file is an image that OpenCV knows.
Format CheckFormat(const fs::path& file) {
  std::error_code error;
  const fs::file_status status = fs::status(file, error);
  if (error) throw SystemError(file, "read", error.value());
  if (fs::is_directory(status)) throw FileError(file, "is a folder, not an image");
  if (!fs::is_regular_file(status)) throw FileError(file, "is not a regular file");
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw SystemError(file, "read");
  const int first = stream.get();
  if (stream.eof()) throw FileError(file, "is empty");
  if (!cv::haveImageReader(file)) throw FileError(file, "is not an image in a known format");
  const int second = stream.get();
  if (first == 0xFF && second == 0xD8) return Format::kJpeg;
  return first == second && (first == 'I' || first == 'M') ? Format::kTiff : Format::kOther;
}

// OpenCV turns a TIFF as its tag says, whatever it is asked.
void TurnBack(const fs::path& file, cv::Mat& pixels) {
  const std::unique_ptr<TIFF, void (*)(TIFF*)> tiff(TIFFOpen(file.c_str(), "r"), TIFFClose);
  std::uint16_t orientation = ORIENTATION_TOPLEFT;
  if (tiff) TIFFGetField(tiff.get(), TIFFTAG_ORIENTATION, &orientation);
  const int mirror = (orientation - 1) % 4;  // none, left to right, both, top to bottom
  if (mirror > 0) cv::flip(pixels, pixels, mirror == 1 ? 1 : mirror == 2 ? -1 : 0);
  if (orientation >= ORIENTATION_LEFTTOP) cv::transpose(pixels, pixels);
}

// OpenCV fills the rest of a cut-off JPEG with grey and reports success. This walks to the end marker, past
// the segments, which may hold a thumbnail with its own.
bool ReachesEndMarker(std::string_view jpeg) {
  const auto byte = [&](std::size_t at) {
    return at < jpeg.size() ? static_cast<std::uint8_t>(jpeg[at]) : 0;
  };
  for (std::size_t at = jpeg.find('\xFF'); at != std::string_view::npos; at = jpeg.find('\xFF', at)) {
    const int marker = byte(++at);
    if (marker == 0xD9) return true;
    const bool has_length = marker >= 0xC0 && marker != 0xFF && (marker < 0xD0 || marker > 0xD8);
    if (has_length) at += 1 + byte(at + 1) * 256 + byte(at + 2);
  }
  return false;
}

cv::Mat Decode(const fs::path& file, Colour colour) {
  static const RasterLimit limit;
  const Format format = CheckFormat(file);
  const bool jpeg = format == Format::kJpeg;
  // Other decoders each make grey in their own way, so that is left to the library.
  const int channels = jpeg && colour == Colour::kOptional ? cv::IMREAD_GRAYSCALE : cv::IMREAD_ANYCOLOR;
  cv::Mat pixels;
  try {
    pixels = cv::imread(file, channels | cv::IMREAD_ANYDEPTH | cv::IMREAD_IGNORE_ORIENTATION);
  } catch (const Error& error) {
    throw FileError(file, error.what());
  } catch (const cv::Exception& error) {
    if (error.func == "validateInputImageSize") throw FileError(file, "is too large: " + LimitsText());
    throw FileError(file, "cannot be decoded: " + error.err);
  }
  if (jpeg && !ReachesEndMarker(ReadFile(file))) throw FileError(file, "is cut off: the JPEG has no end");
  if (pixels.empty()) throw FileError(file, "cannot be decoded: it is cut off or damaged");
  if (format == Format::kTiff) TurnBack(file, pixels);
  return pixels;
}

float GuessWhite(const cv::Mat& pixels) {
  if (pixels.depth() == CV_8U) return 255;
  const cv::Mat samples = pixels.reshape(1);
  double brightest = 0;
  if (pixels.depth() == CV_32F) {
    cv::minMaxLoc(samples, nullptr, &brightest, nullptr, nullptr,
                  samples <= std::numeric_limits<float>::max());
    return std::max(1.0F, static_cast<float>(brightest));
  }
  cv::minMaxLoc(samples, nullptr, &brightest);
  int levels = 256;
  while (levels <= brightest) levels *= 4;
  return static_cast<float>(levels - 1);
}

}  // namespace

std::string SizeText(int width, int height) { return std::to_string(width) + " x " + std::to_string(height); }

std::pair<int, int> FitWithin(const ImageView& view, int longest) {
  const double factor = std::min(1.0, 1.0 * longest / std::max(view.width, view.height));
  return {std::max(1, cvRound(view.width * factor)), std::max(1, cvRound(view.height * factor))};
}

Image ReadImage(const fs::path& file, Colour colour) {
  cv::Mat pixels = Decode(file, colour);
  if (pixels.depth() != CV_8U && pixels.depth() != CV_16U) pixels.convertTo(pixels, CV_32F);
  return ImageOf(pixels, GuessWhite(pixels));
}

void ReadMask(const fs::path& file, Image& image) {
  const cv::Mat pixels = Decode(file, Colour::kOptional);
  if (pixels.cols != image.view.width || pixels.rows != image.view.height) {
    throw FileError(file, "the mask is " + SizeText(pixels.cols, pixels.rows) + ", but its image is " +
                              SizeText(image.view.width, image.view.height));
  }
  cv::Mat black;
  cv::inRange(pixels, cv::Scalar::all(0), cv::Scalar::all(0), black);
  const auto mask = std::make_shared<const cv::Mat>(~black);
  image.mask = mask;
  image.view.mask = mask->data;
}

void RequireImageName(const fs::path& file) {
  if (!cv::haveImageWriter(file.extension())) {
    throw FileError(file, "cannot be written: the name must end in an image format, such as .png or .jpg");
  }
}

void WriteImage(const fs::path& file, const Image& image) {
  std::vector<std::uint8_t> bytes;
  try {
    if (!cv::imencode(file.extension(), PixelsOf(image), bytes)) throw FileError(file, "cannot be encoded");
  } catch (const cv::Exception& error) {
    throw FileError(file, "cannot be encoded: " + error.err);
  }
  WriteFile(file, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace cudasift::collection
