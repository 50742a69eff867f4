// An image at the size that its view asks for.
#pragma once

#include <cstdint>
#include <vector>

#include "cpu/buffer.hpp"
#include "cudasift/image.hpp"

namespace cudasift::cpu {

class Resizer {
 public:
  // The view itself, or one of this object's memory that is good until the next call.
  ImageView Apply(const ImageView& image, int threads);

  [[nodiscard]] std::size_t Bytes() const { return pixels_.Bytes() + rows_.Bytes() + BytesOf(mask_); }

 private:
  FloatBuffer pixels_;
  FloatBuffer rows_;  // two for each thread
  std::vector<std::uint8_t> mask_;
};

}  // namespace cudasift::cpu
