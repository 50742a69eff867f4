#include "host/gpu/intake.hpp"

#include <array>

#include "device/stages.hpp"
#include "math/resize.hpp"

namespace cudasift::gpu {
namespace {

std::size_t Aligned(std::size_t bytes) { return math::RoundUp<std::size_t>(bytes, 256); }

// Floats, and then the mask.
std::size_t ResizedBytes(const ImageView& image) {
  const std::size_t each = sizeof(float) + (image.mask == nullptr ? 0 : 1);
  return math::IsResized(image) ? Aligned(each * image.resized_width * image.resized_height) : 0;
}

}  // namespace

// Leaves rows that this GPU should read where they are, and notes the others for an upload.
void Intake::Locate(const Upload& rows, bool read_in_place) {
  cudaPointerAttributes where{};
  CUDASIFT_CHECK(cudaPointerGetAttributes(&where, *rows.rows));
  if (where.type == cudaMemoryTypeManaged || (where.type == cudaMemoryTypeDevice && where.device == index_))
    return;
  if (read_in_place && where.type == cudaMemoryTypeHost && where.devicePointer != nullptr) {
    *rows.rows = where.devicePointer;
  } else {
    uploads_.push_back(rows);
  }
}

void Intake::UploadAll(cudaStream_t stream) {
  std::size_t bytes = 0;
  for (const Upload& upload : uploads_) bytes += Aligned(upload.row_bytes * upload.height);
  staging_.at(turn_).Reserve(bytes);
  std::byte* to = staging_.at(turn_).Data();
  for (const auto& [rows, stride, row_bytes, height] : uploads_) {
    if (*stride == row_bytes) {
      CUDASIFT_CHECK(cudaMemcpyAsync(to, *rows, row_bytes * height, cudaMemcpyDefault, stream));
    } else {
      CUDASIFT_CHECK(
          cudaMemcpy2DAsync(to, row_bytes, *rows, *stride, row_bytes, height, cudaMemcpyDefault, stream));
    }
    *rows = to;
    *stride = row_bytes;
    to += Aligned(row_bytes * height);
  }
}

// Like the extractor's own stream, the uploader waits for the legacy default stream.
void Intake::UploadBeside(cudaStream_t stream) {
  if (!uploader_) {
    released_ = MakeEvent();
    uploaded_ = MakeEvent();
    uploader_ = MakeStream(cudaStreamDefault);
  }
  turn_ = 1 - turn_;
  CUDASIFT_CHECK(cudaStreamWaitEvent(uploader_.get(), released_.get()));
  CUDASIFT_CHECK(cudaEventRecord(released_.get(), stream));
  UploadAll(uploader_.get());
  CUDASIFT_CHECK(cudaEventRecord(uploaded_.get(), uploader_.get()));
  CUDASIFT_CHECK(cudaStreamWaitEvent(stream, uploaded_.get()));
}

void Intake::ResizeAll(const detail::ExtractJob* jobs, int count, cudaStream_t stream,
                       device::ImageJob* inputs) {
  std::size_t bytes = 0;
  for (int i = 0; i < count; ++i) bytes += ResizedBytes(jobs[i].image);
  resized_.Reserve(bytes);
  std::byte* to = resized_.Data();
  for (int i = 0; i < count; ++i) {
    const ImageView& image = jobs[i].image;
    if (!math::IsResized(image)) continue;
    const std::size_t width = image.resized_width;
    const device::Plane plane{reinterpret_cast<float*>(to), image.resized_width, image.resized_height,
                              image.resized_width};
    auto* mask = image.mask == nullptr ? nullptr
                                       : reinterpret_cast<std::uint8_t*>(plane.pixels + width * plane.height);
    device::Resize(inputs[i], plane, mask).Launch(stream);
    inputs[i] = device::ImageJobOf(plane);
    inputs[i].region = {mask, width, plane.width, plane.height};
    to += ResizedBytes(image);
  }
}

void Intake::Bring(const detail::ExtractJob* jobs, int count, cudaStream_t stream, bool overlap,
                   device::ImageJob* inputs) {
  std::array<const void*, device::kMaxImages> masks{};
  uploads_.clear();
  for (int i = 0; i < count; ++i) {
    const ImageView& image = jobs[i].image;
    device::ImageJob& input = inputs[i];
    input = {image.data, image.stride,   math::GainOf(image.white, image.black),
             image.type, image.channels, {nullptr, image.mask_stride, image.width, image.height},
             {}};
    const auto width = static_cast<std::size_t>(image.width);
    const auto height = static_cast<std::size_t>(image.height);
    Locate({&input.pixels, &input.stride, width * math::PixelBytes(image), height}, image.read_in_place);
    masks.at(i) = image.mask;
    if (image.mask != nullptr)
      Locate({&masks.at(i), &input.region.mask_stride, width, height}, image.read_in_place);
  }
  if (overlap && !uploads_.empty()) {
    UploadBeside(stream);
  } else {
    UploadAll(stream);
  }
  for (int i = 0; i < count; ++i) inputs[i].region.mask = static_cast<const std::uint8_t*>(masks.at(i));
  ResizeAll(jobs, count, stream, inputs);
}

}  // namespace cudasift::gpu
