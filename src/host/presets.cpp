#include <array>
#include <string>

#include "cudasift/options.hpp"
#include "host/validate.hpp"

namespace cudasift {
namespace {

Options Quality() {
  Options options;
  options.upscale = true;
  options.base_sigma = 1.6F;
  options.affine_shape = true;
  options.cell_width = 4;
  options.pool_sizes = true;
  return options;
}

Options Precise() {
  Options options = Quality();
  options.edge_ratio = 10;
  options.scale_power = 0;
  options.roundness_gain = 1;
  return options;
}

Options Standard() {
  Options options;
  options.upscale = true;
  options.base_sigma = 1.6F;
  options.input_blur = 0.5F;
  options.threshold = 3.4F;
  options.edge_ratio = 10;
  options.scale_power = 0;
  options.roundness_gain = 0;
  options.border_reach = 0;
  options.max_orientations = 4;
  options.orientation_window = 1.5F;
  options.cell_width = 3;
  options.source_blur = 0.7F;
  options.norm = Norm::kL2;
  return options;
}

Options Classic() {
  Options options = Standard();
  options.method = Method::kClassic;
  options.upscale = false;
  options.input_blur = 1;
  options.max_octaves = 5;
  options.threshold = 3;
  options.edge_ratio = 7.8729833F;  // trace^2 / determinant under 10
  options.max_orientations = 2;
  return options;
}

}  // namespace

Options PresetOptions(Preset preset) {
  switch (preset) {
    case Preset::kFast:
      return {};
    case Preset::kQuality:
      return Quality();
    case Preset::kPrecise:
      return Precise();
    case Preset::kStandard:
      return Standard();
    case Preset::kClassic:
      return Classic();
  }
  detail::Reject("unknown preset " + std::to_string(static_cast<int>(preset)));
}

Preset ParsePreset(std::string_view name) {
  constexpr std::array<std::string_view, 5> kNames = {"fast", "quality", "precise", "standard", "classic"};
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (name == kNames.at(i)) return static_cast<Preset>(i);
  }
  detail::Reject("unknown preset '" + std::string(name) +
                 "': expected fast, quality, precise, standard or classic");
}

}  // namespace cudasift
