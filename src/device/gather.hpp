// Copies many short ranges with one launch, where a cudaMemcpy for each would cost more than its bytes.
#pragma once

#include <cstddef>

#include "device/kernel.hpp"

namespace cudasift::device {

// The offset is a multiple of 16.
struct ByteRange {
  std::size_t offset;
  std::size_t length;
};

// Each range goes to the same offset in `to`. Any of the three may be pinned host memory.
Kernel GatherRanges(const ByteRange* ranges, int count, const std::byte* from, std::byte* to);

}  // namespace cudasift::device
