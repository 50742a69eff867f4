#include "collection/colmap/write_behind.hpp"

#include <unistd.h>

#include <cerrno>

namespace cudasift::collection {

int WriteAt(int descriptor, const char* bytes, std::size_t count, std::int64_t offset) {
  for (std::size_t done = 0; done < count;) {
    const ssize_t step = TEMP_FAILURE_RETRY(pwrite64(descriptor, bytes + done, count - done, offset + done));
    if (step <= 0) return step == 0 ? ENOSPC : errno;
    done += step;
  }
  return 0;
}

int WriteBehind::Write(const char* bytes, std::size_t count, std::int64_t offset) noexcept {
  constexpr std::size_t kBatchBytes = 2
                                      << 20;  // more leave the processor's cache, and fewer wake it too often
  try {
    if (filling_.runs.empty() || filling_.runs.back().end != offset)
      filling_.runs.push_back({offset, offset});
    filling_.bytes.insert(filling_.bytes.end(), bytes, bytes + count);
    filling_.runs.back().end += static_cast<std::int64_t>(count);
  } catch (const std::bad_alloc&) {
    error_ = ENOMEM;
  }
  return filling_.bytes.size() < kBatchBytes ? error_ : Turn();
}

int WriteBehind::Flush() noexcept {
  Turn();
  return Turn();
}

int WriteBehind::FlushFor(std::size_t count, std::int64_t offset) noexcept {
  for (const Batch* batch : {&filling_, &writing_}) {
    for (const Run& run : batch->runs) {
      if (offset < run.end && run.offset < offset + static_cast<std::int64_t>(count)) return Flush();
    }
  }
  return error_;
}

int WriteBehind::Turn() noexcept {
  try {
    if (const int failure = writer_.Pending() > 0 ? writer_.Next() : 0; failure != 0) error_ = failure;
    std::swap(filling_, writing_);
    filling_.runs.clear();
    filling_.bytes.clear();
    if (error_ != 0 || writing_.runs.empty()) return error_;
    writer_.Push([this] {
      const char* bytes = writing_.bytes.data();
      for (const auto& [offset, end] : writing_.runs) {
        if (const int failure = WriteAt(descriptor_, bytes, end - offset, offset)) return failure;
        bytes += end - offset;
      }
      return 0;
    });
  } catch (const std::bad_alloc&) {
    error_ = ENOMEM;
  }
  return error_;
}

}  // namespace cudasift::collection
