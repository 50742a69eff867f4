// Defined in host/gpu, or by host/no_gpu.cpp in a build without CUDA.
#pragma once

#include <cstddef>

#include "cudasift/device.hpp"

namespace cudasift::gpu {

// Packs rows from any memory into the host's, behind the work on `stream`, and waits for them.
void FetchRows(Device device, Stream stream, const void* first, std::size_t stride, std::size_t row_bytes,
               std::size_t rows, void* to);

}  // namespace cudasift::gpu
