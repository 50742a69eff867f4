// CUDA's kinds of memory, for the tests.
#pragma once

#include <cuda_runtime_api.h>

#include <catch2/catch.hpp>
#include <memory>
#include <vector>

namespace support {

enum class Place { kPinned, kMapped, kManaged, kDevice };

template <class T>
std::shared_ptr<T> CopyTo(Place place, const std::vector<T>& values) {
  const std::size_t bytes = values.size() * sizeof(T);
  void* memory = nullptr;
  if (place == Place::kPinned) REQUIRE(cudaMallocHost(&memory, bytes) == cudaSuccess);
  if (place == Place::kMapped) REQUIRE(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped) == cudaSuccess);
  if (place == Place::kManaged) REQUIRE(cudaMallocManaged(&memory, bytes) == cudaSuccess);
  if (place == Place::kDevice) REQUIRE(cudaMalloc(&memory, bytes) == cudaSuccess);
  REQUIRE(cudaMemcpy(memory, values.data(), bytes, cudaMemcpyDefault) == cudaSuccess);
  return {static_cast<T*>(memory), place < Place::kManaged ? cudaFreeHost : cudaFree};
}

template <class T>
std::vector<T> CopyBack(const T* values, std::size_t count) {
  std::vector<T> copy(count);
  REQUIRE(cudaMemcpy(copy.data(), values, count * sizeof(T), cudaMemcpyDefault) == cudaSuccess);
  return copy;
}

}  // namespace support
