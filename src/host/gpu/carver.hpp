// A bump allocator over an arena. With a null arena it only sizes one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "math/common.hpp"

namespace cudasift::gpu {

class Carver {
 public:
  explicit Carver(std::byte* arena) : start_(reinterpret_cast<std::uintptr_t>(arena)) {}

  template <class T>
  void Take(T*& pointer, std::size_t count) {
    pointer = reinterpret_cast<T*>(start_ + used_);
    used_ += math::RoundUp(count * sizeof(T), kTextureAlignment);
  }
  [[nodiscard]] std::size_t Used() const { return used_; }

 private:
  static constexpr std::size_t kTextureAlignment = 512;

  std::uintptr_t start_;
  std::size_t used_ = 0;
};

}  // namespace cudasift::gpu
