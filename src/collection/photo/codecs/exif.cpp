#include "collection/photo/exif.hpp"

#include <libexif/exif-data.h>

#include <algorithm>
#include <cmath>
#include <memory>

namespace cudasift::collection {
namespace {

class ExifTags {
 public:
  explicit ExifTags(const fs::path& file) : data_(exif_data_new_from_file(file.c_str()), exif_data_unref) {}

  [[nodiscard]] std::string Text(ExifIfd folder, int tag) const {
    const ExifEntry* entry = Find(folder, tag, 0);
    return entry == nullptr ? ""
                            : std::string(entry->data, std::find(entry->data, entry->data + entry->size, 0));
  }

  // 0 where there is none.
  [[nodiscard]] double Number(ExifIfd folder, int tag, std::size_t index = 0) const {
    const ExifEntry* entry = Find(folder, tag, index);
    if (entry == nullptr) return 0;
    const unsigned char* bytes = entry->data + index * exif_format_get_size(entry->format);
    const ExifByteOrder order = exif_data_get_byte_order(data_.get());
    if (entry->format == EXIF_FORMAT_BYTE) return *bytes;
    if (entry->format == EXIF_FORMAT_SHORT) return exif_get_short(bytes, order);
    if (entry->format == EXIF_FORMAT_LONG) return exif_get_long(bytes, order);
    if (entry->format != EXIF_FORMAT_RATIONAL && entry->format != EXIF_FORMAT_SRATIONAL) return 0;
    const ExifRational ratio = exif_get_rational(bytes, order);
    return ratio.denominator == 0 ? 0 : 1.0 * ratio.numerator / ratio.denominator;
  }

 private:
  [[nodiscard]] const ExifEntry* Find(ExifIfd folder, int tag, std::size_t index) const {
    const ExifEntry* entry =
        data_ ? exif_content_get_entry(data_->ifd[folder], static_cast<ExifTag>(tag)) : nullptr;
    return entry != nullptr && entry->size >= (index + 1) * exif_format_get_size(entry->format) ? entry
                                                                                                : nullptr;
  }

  std::unique_ptr<ExifData, void (*)(ExifData*)> data_;
};

// The raster may have been resized or turned since the camera wrote the tags.
double FocalLength(const ExifTags& tags, int width, int height) {
  const auto number = [&](ExifTag tag) { return tags.Number(EXIF_IFD_EXIF, tag); };
  const double on_film = number(EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM);
  if (on_film > 0) return on_film * std::hypot(width, height) / std::hypot(36, 24);

  const double unit = number(EXIF_TAG_FOCAL_PLANE_RESOLUTION_UNIT);
  const double millimetres = unit == 3 ? 10 : unit == 4 ? 1 : 25.4;
  const double written = std::max(number(EXIF_TAG_PIXEL_X_DIMENSION), number(EXIF_TAG_PIXEL_Y_DIMENSION));
  const double zoom = written > 0 ? std::max(width, height) / written : 1;
  return number(EXIF_TAG_FOCAL_LENGTH) * number(EXIF_TAG_FOCAL_PLANE_X_RESOLUTION) / millimetres * zoom;
}

std::optional<std::array<double, 3>> GpsPosition(const ExifTags& tags) {
  const auto degrees = [&](int tag, int side, const char* negative) {
    const auto part = [&](int i) { return tags.Number(EXIF_IFD_GPS, tag, i); };
    return (part(0) + part(1) / 60 + part(2) / 3600) * (tags.Text(EXIF_IFD_GPS, side) == negative ? -1 : 1);
  };
  const double north = degrees(EXIF_TAG_GPS_LATITUDE, EXIF_TAG_GPS_LATITUDE_REF, "S");
  const double east = degrees(EXIF_TAG_GPS_LONGITUDE, EXIF_TAG_GPS_LONGITUDE_REF, "W");
  const double up = tags.Number(EXIF_IFD_GPS, EXIF_TAG_GPS_ALTITUDE);
  if (north == 0 && east == 0) return std::nullopt;
  return std::array{north, east, tags.Number(EXIF_IFD_GPS, EXIF_TAG_GPS_ALTITUDE_REF) == 1 ? -up : up};
}

}  // namespace

Exif ReadExif(const fs::path& file, int width, int height) {
  const ExifTags tags(file);
  return {tags.Text(EXIF_IFD_0, EXIF_TAG_MAKE) + tags.Text(EXIF_IFD_0, EXIF_TAG_MODEL),
          FocalLength(tags, width, height), GpsPosition(tags)};
}

}  // namespace cudasift::collection
