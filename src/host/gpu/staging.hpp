// Uploads of pixels from pageable memory.
#pragma once

#include <array>
#include <cstddef>

#include "host/gpu/resources.hpp"

namespace cudasift::gpu {

// The driver copies pageable memory to pinned memory on one thread, which is slower than the bus. This
// does it on a few, and uploads each part while the next is copied.
class Staging {
 public:
  // As cudaMemcpy2DAsync, from any memory to the current GPU's. Pageable rows are read before it returns.
  void Upload(void* to, std::size_t pitch, const void* from, std::size_t stride, std::size_t row_bytes,
              std::size_t rows, cudaStream_t stream);

 private:
  struct Slot {
    PinnedMemory memory;
    std::size_t bytes = 0;
    Event uploaded;
  };

  // Waits until the next slot's last upload has ended.
  Slot& NextSlot(std::size_t bytes);

  std::array<Slot, 2> slots_;
  std::size_t turn_ = 0;
};

}  // namespace cudasift::gpu
