// Scratch memory.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "cudasift/error.hpp"

#include "cpu/simd.hpp"

namespace cudasift::cpu {

// Values that start on a cache line. It only grows, and then loses its values.
template <class T>
class Buffer {
 public:
  T* Reserve(std::size_t count) {
    if (count > count_) {
      values_.reset();
      count_ = 0;
      values_.reset(static_cast<T*>(::operator new(count * sizeof(T), kAlignment, std::nothrow)));
      if (!values_) {
        throw Error(ErrorCode::kOutOfMemory, "too little host memory: extraction needs " +
                                                 std::to_string(count * sizeof(T) / 1000000 + 1) +
                                                 " MB more");
      }
      count_ = count;
    }
    return values_.get();
  }

  [[nodiscard]] T* Data() const { return values_.get(); }
  [[nodiscard]] std::size_t Bytes() const { return count_ * sizeof(T); }

 private:
  static constexpr std::align_val_t kAlignment{kLanes * sizeof(float)};
  struct Release {
    void operator()(T* values) const { ::operator delete(values, kAlignment); }
  };

  std::unique_ptr<T, Release> values_;
  std::size_t count_ = 0;
};

using FloatBuffer = Buffer<float>;

template <class... Values>
std::size_t BytesOf(const std::vector<Values>&... vectors) {
  return ((vectors.capacity() * sizeof(Values)) + ...);
}

}  // namespace cudasift::cpu
