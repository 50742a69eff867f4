#include "collection/colmap/camera.hpp"

#include <algorithm>

namespace cudasift::collection {
namespace {

struct Model {
  const char* name;
  int focal_lengths;
  int distortions;
};

constexpr Model kModels[] = {{"SIMPLE_PINHOLE", 1, 0},
                             {"PINHOLE", 2, 0},
                             {"SIMPLE_RADIAL", 1, 1},
                             {"RADIAL", 1, 2},
                             {"OPENCV", 2, 4},
                             {"OPENCV_FISHEYE", 2, 4},
                             {"FULL_OPENCV", 2, 8},
                             {"FOV", 2, 1},
                             {"SIMPLE_RADIAL_FISHEYE", 1, 1},
                             {"RADIAL_FISHEYE", 1, 2},
                             {"THIN_PRISM_FISHEYE", 2, 8}};

}  // namespace

std::vector<std::string> CameraModelNames() {
  std::vector<std::string> names;
  for (const Model& model : kModels) names.emplace_back(model.name);
  return names;
}

Camera MakeCamera(const std::string& model, int width, int height, const Exif& exif) {
  const Model* found = std::find_if(std::begin(kModels), std::end(kModels),
                                    [&](const Model& one) { return one.name == model; });
  const bool known = exif.focal_length > 0;
  std::vector<double> parameters(found->focal_lengths,
                                 known ? exif.focal_length : 1.2 * std::max(width, height));
  parameters.insert(parameters.end(), {width / 2.0, height / 2.0});
  parameters.insert(parameters.end(), found->distortions, model == "FOV" ? 0.01 : 0);  // FOV's 0 is singular
  return {static_cast<int>(found - kModels), width, height, parameters, known};
}

}  // namespace cudasift::collection
