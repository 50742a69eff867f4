// Brings the caller's pixels and masks to where a GPU reads them, at the size that their views ask for.
#pragma once

#include <array>
#include <vector>

#include "host/backend.hpp"
#include "host/gpu/resources.hpp"

namespace cudasift::gpu {

class Intake {
 public:
  explicit Intake(int index) : index_(index) {}

  // Queues the copies and the resizing, and fills an input for each job, but for its output. The inputs are
  // good for what the stream runs before the next call. There are at most kMaxImages. With `overlap` the
  // uploads do not wait for the stream, and so run beside the extraction of the call before.
  void Bring(const detail::ExtractJob* jobs, int count, cudaStream_t stream, bool overlap,
             device::ImageJob* inputs);

  [[nodiscard]] std::size_t Bytes() const {
    return staging_[0].Bytes() + staging_[1].Bytes() + resized_.Bytes();
  }

 private:
  // Rows of pixels or of a mask, and the pointer and stride through which a kernel will read them.
  struct Upload {
    const void** rows;
    std::size_t* stride;
    std::size_t row_bytes;
    std::size_t height;
  };

  void Locate(const Upload& rows, bool read_in_place);
  void UploadAll(cudaStream_t stream);
  void UploadBeside(cudaStream_t stream);
  void ResizeAll(const detail::ExtractJob* jobs, int count, cudaStream_t stream, device::ImageJob* inputs);

  int index_;
  std::array<Buffer, 2> staging_;  // double buffering, for uploads that overlap
  std::size_t turn_ = 0;
  OwnedStream uploader_;
  Event released_;  // the stream has read the buffer of the next turn
  Event uploaded_;
  Buffer resized_;
  std::vector<Upload> uploads_;
};

}  // namespace cudasift::gpu
