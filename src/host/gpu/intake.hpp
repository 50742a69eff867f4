// A GPU's intake: uploads, conversion, hole filling and resizing.
#pragma once

#include <array>
#include <vector>

#include "device/kernel.hpp"
#include "host/backend.hpp"
#include "host/gpu/staging.hpp"

namespace cudasift::gpu {

class Intake final : public detail::Intake {
 public:
  explicit Intake(int index) : index_(index), hardware_(device::QueryHardware()) {}

  // As Load, for at most kMaxImages jobs, on the current GPU. It leaves the images' outputs as they are. With
  // `overlap` the uploads do not wait for the stream, and so run beside the extraction of the call before.
  void LoadBatch(const detail::ExtractJob* jobs, int count, cudaStream_t stream, bool overlap,
                 device::ImageJob* images);

  void Expect(Stream stream) override;
  math::Source Load(const detail::Input& input, Stream stream, bool expected) override;
  math::Source AsGreys(const math::Source& loaded, Stream stream) override;

  [[nodiscard]] std::size_t Bytes() const {
    return uploaded_rows_[0].Bytes() + uploaded_rows_[1].Bytes() + planes_.Bytes();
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
  void MakeUploader();
  void UploadBeside(cudaStream_t stream);
  void Prepare(const detail::ExtractJob* jobs, int count, cudaStream_t stream, device::ImageJob* images);

  int index_;
  device::Hardware hardware_;
  Staging staging_;
  std::array<Buffer, 2> uploaded_rows_;  // double buffering, for uploads that overlap
  std::size_t turn_ = 0;
  OwnedStream uploader_;
  Event released_;  // the stream has read the buffer of the next turn
  Event uploaded_;
  Buffer planes_;  // converted and resized images
  std::vector<Upload> uploads_;
};

}  // namespace cudasift::gpu
