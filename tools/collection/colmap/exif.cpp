#include "collection/colmap/exif.hpp"

#include <cctype>
#include <cmath>
#include <limits>
#include <locale>
#include <sstream>

#include "collection/colmap/focal_length.hpp"
#include "photo/metadata/tags.hpp"

namespace cudasift::collection {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr const char* kSpherical = "spherical: ";  // what such a lens begins with

bool BeginsWith(const Tags& tags, const std::string& name, char capital) {
  return std::toupper(static_cast<unsigned char>(TextOf(tags, name)[0])) == capital;
}

bool IsEquirectangular(const Tags& tags) { return TextOf(tags, "GPano:ProjectionType") == "equirectangular"; }

// A part of a panorama is in the same projection, but does not fit the spherical camera.
bool IsWholeSphere(const PhotoHeader& header) {
  const double whole = NumberOf(header.tags, "GPano:FullPanoWidthPixels", 0);
  return IsEquirectangular(header.tags) && std::abs(header.width - 2 * header.height) <= 2 &&
         NumberOf(header.tags, "GPano:CroppedAreaImageWidthPixels", whole) >= 0.99 * whole;
}

std::string Lens(const Tags& tags, double focal_length) {
  std::ostringstream details;
  details.imbue(std::locale::classic());
  for (const char* name : {"Exif:BodySerialNumber", "Exif:LensModel", "XMP:Band", "XMP:RigCameraIndex"}) {
    if (tags.count(name) > 0) details << ", " << name << ' ' << TextOf(tags, name);
  }
  const std::string body = TextOf(tags, "Make") + ' ' + TextOf(tags, "Model");
  if (body == " " && tags.count("Exif:BodySerialNumber") == 0) return "";
  details << ", " << NumberOf(tags, "Exif:FocalLength", 0) << " mm, " << focal_length << " px";
  if (focal_length == 0) details << ", as " << NumberOf(tags, "Exif:FocalLengthIn35mmFilm", 0) << " mm";
  if (DigitalZoom(tags) > 1) details << ", zoom " << DigitalZoom(tags);
  return body + details.str();
}

// Some writers give decimal degrees or minutes, and then 0/0 or nothing for the finer parts. Others round
// 59.999 up, or add an offset to the seconds and do not carry. More than 60 minutes are a damaged tag.
double Degrees(const Tags& tags, const std::string& name, bool negative) {
  const double whole = NumberOf(tags, name, kNaN);
  const auto part = [&](std::size_t index) {
    const double value = std::abs(NumberOf(tags, name, 0, index));
    return std::isnan(value) ? 0 : value;
  };
  const double degrees = part(1) > 60 ? kNaN : std::abs(whole) + part(1) / 60 + part(2) / 3600;
  return negative || whole < 0 ? -degrees : degrees;
}

// A receiver without a fix writes zeros or 0/0.
bool IsOnEarth(double north, double east) {
  return std::abs(north) <= 90 && std::abs(east) <= 180 && (north != 0 || east != 0);
}

// From the deepest sea to above a space station. A negative one that was stored without its sign is 4000 km.
double Altitude(const Tags& tags, const std::string& name) {
  const double stated = NumberOf(tags, name, kNaN);
  const bool below = NumberOf(tags, name + "Ref", 0) == 1 || BeginsWith(tags, name + "Ref", '1');
  const double metres = below ? -std::abs(stated) : stated;
  return metres >= -11000 && metres <= 1e6 ? metres : kNaN;
}

std::optional<Position> ReadPosition(const Tags& tags) {
  if (BeginsWith(tags, "GPS:Status", 'V')) return std::nullopt;  // void
  double north = Degrees(tags, "GPS:Latitude", BeginsWith(tags, "GPS:LatitudeRef", 'S'));
  double east = Degrees(tags, "GPS:Longitude", BeginsWith(tags, "GPS:LongitudeRef", 'W'));
  double up = Altitude(tags, "GPS:Altitude");
  if (!IsOnEarth(north, east)) {
    north = Degrees(tags, "XMP:Latitude", TextOf(tags, "XMP:Latitude").find('S') != std::string::npos);
    east = Degrees(tags, "XMP:Longitude", TextOf(tags, "XMP:Longitude").find('W') != std::string::npos);
    up = kNaN;
  }
  if (!IsOnEarth(north, east)) return std::nullopt;
  return Position{north, east, std::isnan(up) ? Altitude(tags, "XMP:Altitude") : up};
}

}  // namespace

Exif ReadExif(const PhotoHeader& header) {
  const Tags& tags = header.tags;
  const double focal_length = IsEquirectangular(tags) ? 0 : KnownFocalLength(header);
  return {(IsWholeSphere(header) ? kSpherical : "") + Lens(tags, focal_length), focal_length,
          ReadPosition(tags), tags.count("GPS:Latitude") > 0};
}

bool IsSpherical(const std::string& lens) { return lens.rfind(kSpherical, 0) == 0; }

}  // namespace cudasift::collection
