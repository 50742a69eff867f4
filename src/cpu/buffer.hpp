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

// Floats that start on a cache line. It only grows, and then loses its values.
class FloatBuffer {
 public:
  float* Reserve(std::size_t count) {
    if (count > count_) {
      values_.reset();
      count_ = 0;
      values_.reset(static_cast<float*>(::operator new(count * sizeof(float), kAlignment, std::nothrow)));
      if (!values_) {
        throw Error(ErrorCode::kOutOfMemory, "too little host memory: extraction needs " +
                                                 std::to_string(count * sizeof(float) / 1000000 + 1) +
                                                 " MB more");
      }
      count_ = count;
    }
    return values_.get();
  }

  [[nodiscard]] std::size_t Bytes() const { return count_ * sizeof(float); }

 private:
  static constexpr std::align_val_t kAlignment{kLanes * sizeof(float)};
  struct Release {
    void operator()(float* values) const { ::operator delete(values, kAlignment); }
  };

  std::unique_ptr<float, Release> values_;
  std::size_t count_ = 0;
};

template <class... Values>
std::size_t BytesOf(const std::vector<Values>&... vectors) {
  return ((vectors.capacity() * sizeof(Values)) + ...);
}

}  // namespace cudasift::cpu
