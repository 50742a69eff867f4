// Structs that lead with their size. They grow at the end, so a program that was compiled against an earlier
// release has shorter ones. Only these functions touch a caller's struct, and never a byte past its size.
#pragma once

#include <cstddef>
#include <cstring>
#include <string>
#include <vector>

#include "cudasift/c_api.h"
#include "cudasift/error.hpp"

namespace cudasift::c {

// The size in the first release that had the struct, which is the least that a caller may give. List each
// below.
template <class T>
inline constexpr size_t kFirstSize = sizeof(T);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define CUDASIFT_FIRST_ENDED_WITH(type, field) \
  template <>                                  \
  inline constexpr size_t kFirstSize<type> =   \
      (offsetof(type, field) + sizeof(type::field) + alignof(type) - 1) / alignof(type) * alignof(type)
// NOLINTEND(bugprone-macro-parentheses)
CUDASIFT_FIRST_ENDED_WITH(cudasift_device_info, why_no_gpu);
CUDASIFT_FIRST_ENDED_WITH(cudasift_options, memory);
CUDASIFT_FIRST_ENDED_WITH(cudasift_image, resized_height);
CUDASIFT_FIRST_ENDED_WITH(cudasift_feature_arrays, device);
CUDASIFT_FIRST_ENDED_WITH(cudasift_worker_info, device);
CUDASIFT_FIRST_ENDED_WITH(cudasift_split_options, driver);
CUDASIFT_FIRST_ENDED_WITH(cudasift_match_options, mutual);
CUDASIFT_FIRST_ENDED_WITH(cudasift_guide, threshold);
CUDASIFT_FIRST_ENDED_WITH(cudasift_match_arrays, device);
CUDASIFT_FIRST_ENDED_WITH(cudasift_ransac_options, seed);
CUDASIFT_FIRST_ENDED_WITH(cudasift_geometry_arrays, device);
CUDASIFT_FIRST_ENDED_WITH(cudasift_search_window, max_disparity);
CUDASIFT_FIRST_ENDED_WITH(cudasift_camera, parameter_count);
CUDASIFT_FIRST_ENDED_WITH(cudasift_image_match_options, max_features);
CUDASIFT_FIRST_ENDED_WITH(cudasift_point_arrays, device);
#undef CUDASIFT_FIRST_ENDED_WITH

template <class T>
T& Require(T* pointer, const char* name) {
  if (pointer == nullptr) throw Error(ErrorCode::kInvalidArgument, std::string(name) + " is null");
  return *pointer;
}

// The size that the caller's struct states. One of a later release is refused: its options would be ignored.
template <class T>
size_t CheckedSize(const T* pointer, const char* name) {
  size_t size = 0;
  std::memcpy(&size, &Require(pointer, name), sizeof size);
  if (size >= kFirstSize<T> && size <= sizeof(T) && size % alignof(T) == 0) return size;
  throw Error(ErrorCode::kInvalidArgument, std::string("the size of ") + name + " is " +
                                               std::to_string(size) + ", but must be its sizeof, " +
                                               std::to_string(sizeof(T)) +
                                               " in this release of the library, or that in an earlier one");
}

// A whole copy of the caller's struct, in which the fields that it lacks are 0.
template <class T>
T Read(const T* pointer, const char* name) {
  T whole{};
  std::memcpy(&whole, pointer, CheckedSize(pointer, name));
  return whole;
}

// The same for an array, whose stride is the size that its elements state.
template <class T>
std::vector<T> ReadArray(const T* first, int count, const char* name) {
  std::vector<T> wholes(count);
  const size_t stride = count > 0 ? CheckedSize(first, name) : 0;
  for (int i = 0; i < count; ++i) {
    std::memcpy(&wholes[i], reinterpret_cast<const char*>(first) + i * stride, stride);
    if (wholes[i].size == stride) continue;
    throw Error(ErrorCode::kInvalidArgument, std::string("the size of ") + name + "[" + std::to_string(i) +
                                                 "] is " + std::to_string(wholes[i].size) +
                                                 ", but that of the first is " + std::to_string(stride));
  }
  return wholes;
}

// Gives the caller's struct those fields of `whole` that it has. It keeps its own size.
template <class T>
void Write(T* pointer, const char* name, T whole) {
  whole.size = CheckedSize(pointer, name);
  std::memcpy(pointer, &whole, whole.size);
}

}  // namespace cudasift::c
