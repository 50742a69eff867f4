#include "common/pair_report.hpp"

#include <cstdio>
#include <nlohmann/json.hpp>

namespace samples {
namespace {

const char* NameOf(cudasift::Model model) {
  return model == cudasift::Model::kHomography ? "homography" : "fundamental";
}

}  // namespace

std::vector<Link> PairReport::Inliers() const {
  std::vector<Link> links;
  for (int i = 0; i < geometry.Size(); ++i) {
    if (geometry.Inliers()[i] == 0) continue;
    const cudasift::Keypoint& from = a.Keypoints()[matches.Pairs()[i].a];
    const cudasift::Keypoint& to = b.Keypoints()[matches.Pairs()[i].b];
    links.push_back({from.x, from.y, to.x, to.y});
  }
  return links;
}

void PairReport::Print() const {
  std::printf("device       %s\n", cudasift::QueryDevice(a.GetDevice()).name.c_str());
  std::printf("features     %d and %d\n", a.Size(), b.Size());
  std::printf("matches      %d\n", matches.Size());
  std::printf("inliers      %d\n", geometry.InlierCount());
  if (const auto matrix = geometry.Matrix()) {
    for (int row = 0; row < 3; ++row) {
      const double* values = matrix->data() + 3 * row;
      std::printf("%-12s %-15.8g %-15.8g %.8g\n", row == 0 ? NameOf(model) : "", values[0], values[1],
                  values[2]);
    }
  } else {
    std::printf("%-12s no model\n", NameOf(model));
  }
  for (const auto& [stage, seconds] : stage_seconds)
    std::printf("%-12s %.2f ms\n", stage.c_str(), 1e3 * seconds);
}

void PairReport::PrintJson() const {
  nlohmann::ordered_json json;
  json["device"] = cudasift::QueryDevice(a.GetDevice()).name;
  json["features"] = {a.Size(), b.Size()};
  json["matches"] = matches.Size();
  json["inliers"] = geometry.InlierCount();
  json["model_type"] = NameOf(model);
  json["model"] = nullptr;
  if (const auto matrix = geometry.Matrix()) json["model"] = *matrix;
  for (const auto& [stage, seconds] : stage_seconds) json["milliseconds"][stage] = 1e3 * seconds;
  std::puts(json.dump().c_str());
}

}  // namespace samples
