// The result of matching two images, for people and for programs.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "common/picture.hpp"
#include "cudasift/matcher.hpp"

namespace samples {

struct PairReport {
  cudasift::Model model = cudasift::Model::kHomography;
  cudasift::Features a;
  cudasift::Features b;
  cudasift::Matches matches;
  cudasift::Geometry geometry;
  std::vector<std::pair<std::string, double>> stage_seconds;

  [[nodiscard]] std::vector<Link> Inliers() const;
  void Print() const;
  void PrintJson() const;
};

}  // namespace samples
