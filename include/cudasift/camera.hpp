// Calibrated cameras: COLMAP's models, with its numbers, names and parameters.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "cudasift/cudasift_version.h"

namespace cudasift {

using Vector3 = std::array<double, 3>;
using Matrix3 = std::array<double, 9>;  // row by row

enum class CameraModel {
  kSimplePinhole = 0,
  kPinhole = 1,
  kSimpleRadial = 2,
  kRadial = 3,
  kOpenCv = 4,
  kOpenCvFisheye = 5,
  kFullOpenCv = 6,
  kFov = 7,
  kSimpleRadialFisheye = 8,
  kRadialFisheye = 9,
  kThinPrismFisheye = 10,
  kRadTanThinPrismFisheye = 11,
  kSimpleDivision = 12,
  kDivision = 13,
  kSimpleFisheye = 14,
  kFisheye = 15,
  kEucm = 16,
  kEquirectangular = 17,
};

struct CameraModelInfo {
  CameraModel model;
  const char* name;        // as "SIMPLE_RADIAL"
  const char* parameters;  // as "f, cx, cy, k"
  int parameter_count;
  int focal_lengths;  // 1 or 2, which lead the parameters, before cx and cy; 0 for a spherical camera
  bool perspective;   // a pinhole with distortion, rather than a fisheye or a spherical camera
};

// Every model, in the order of their numbers.
CUDASIFT_API const std::vector<CameraModelInfo>& CameraModels();

// Throws kInvalidArgument for an unknown name, and lists the known ones.
CUDASIFT_API const CameraModelInfo& FindCameraModel(const std::string& name);

// It looks along +z, with x to the right and y down.
struct CUDASIFT_API Camera {
  CameraModel model = CameraModel::kSimplePinhole;
  // As COLMAP stores them, so the first pixel's centre is (0.5, 0.5) in these.
  std::vector<double> parameters;
  // Where that centre lies in the points that the camera is used with: 0 for this library's keypoints and
  // OpenCV's, 0.5 for COLMAP's.
  double first_pixel_centre = 0;

  // With the principal point in the middle, and no distortion.
  static Camera Centred(CameraModel model, int width, int height, double focal_length);

  // A pinhole from K = (fx 0 cx, 0 fy cy, 0 0 1), or a multiple of it, in the coordinates of the points.
  static Camera FromMatrix(const Matrix3& k);

  // Throws kInvalidArgument unless the model has these many parameters, all finite, with positive focal
  // lengths. Whatever takes a camera checks the same.
  void Check() const;

  // The unit bearing vector of a point; empty where the lens shows nothing. A fisheye's may point backwards.
  [[nodiscard]] std::optional<Vector3> Bearing(double x, double y) const;
};

}  // namespace cudasift
