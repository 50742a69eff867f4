// Writes to a file, which another thread carries out in their order. Filling the page cache takes longer than
// making the rows, and so it is done beside that.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "collection/pipeline.hpp"

namespace cudasift::collection {

// These all return 0, or the errno of a failure.
int WriteAt(int descriptor, const char* bytes, std::size_t count, std::int64_t offset);

// Once a write has failed, no later one reaches the file, and each call fails.
class WriteBehind {
 public:
  explicit WriteBehind(int descriptor) : descriptor_(descriptor) {}

  int Write(const char* bytes, std::size_t count, std::int64_t offset) noexcept;

  // Waits until all is in the file.
  int Flush() noexcept;

  // The same, if any of these bytes is not there yet.
  int FlushFor(std::size_t count, std::int64_t offset) noexcept;

 private:
  struct Run {
    std::int64_t offset;
    std::int64_t end;
  };

  struct Batch {
    std::vector<Run> runs;
    std::vector<char> bytes;  // of one run after another
  };

  // Waits for the batch that is being written, and starts on the other.
  int Turn() noexcept;

  int descriptor_;
  int error_ = 0;
  Batch filling_;
  Batch writing_;
  Pipeline<int> writer_{1};  // last, so that its task ends before the batch goes
};

}  // namespace cudasift::collection
