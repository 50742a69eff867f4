// The automatic range, and whether the default one leaves an image nearly flat.
#include <algorithm>

#include "binding.hpp"

namespace cudasift::python {
namespace {

using BlackAndWhite = std::pair<float, float>;

BlackAndWhite AutoRange(const ImageView& image, int gpu, Address stream) {
  const ImageView ranged = WithAutoRange(image, gpu < 0 ? Device::Cpu() : Device::Gpu(gpu), ToStream(stream));
  return {ranged.black, ranged.white};
}

// The automatic range, if it is under an eighth of the default one. On the host, a glance at 16 short runs of
// pixels clears most images in microseconds.
std::optional<BlackAndWhite> NarrowRange(const ImageView& image, int gpu, Address stream) {
  const float least = (image.type == SampleType::kFloat32 ? 1.0F : 65535.0F) / 8;
  if (gpu < 0) {
    const int step = std::max(1, image.height / 16);
    const ImageView glance{image.data,          std::min(image.width, 32),
                           image.height / step, image.stride * step,
                           image.type,          image.channels};
    const auto [black, white] = AutoRange(glance, gpu, stream);
    if (white - black >= least) return std::nullopt;
  }
  const auto [black, white] = AutoRange(image, gpu, stream);
  if (white == 0 || white - black >= least) return std::nullopt;
  return BlackAndWhite(black, white);
}

}  // namespace

void BindRange(nb::module_& module) {
  module.def("auto_range", AutoRange, Unlocked());
  module.def("narrow_range", NarrowRange, Unlocked());
}

}  // namespace cudasift::python
