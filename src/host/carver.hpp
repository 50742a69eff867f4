// A bump allocator over an arena. With a null arena it only sizes one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "math/common.hpp"

namespace cudasift {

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

// Calls carve(carver) once to size its arrays, and once more to place them in what reserve(bytes) returns.
template <class Reserve, class Carve>
void CarveArena(const Reserve& reserve, const Carve& carve) {
  Carver sizes(nullptr);
  carve(sizes);
  Carver places(reserve(sizes.Used()));
  carve(places);
}

// The same in a buffer of bytes that only grows.
template <class Buffer, class Carve>
void CarveFrom(Buffer& buffer, const Carve& carve) {
  const auto reserve = [&](std::size_t bytes) {
    buffer.Reserve(bytes);
    return buffer.Data();
  };
  CarveArena(reserve, carve);
}

}  // namespace cudasift
