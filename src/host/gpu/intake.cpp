#include "host/gpu/intake.hpp"

#include <array>

#include "device/intake.hpp"
#include "host/carver.hpp"
#include "host/gpu/capture.hpp"

namespace cudasift::gpu {
namespace {

std::size_t Aligned(std::size_t bytes) { return math::RoundUp<std::size_t>(bytes, 256); }

// An image and its mask at a new size.
class Resized {
 public:
  void Allocate(const math::Source& image, int width, int height, Carver& carver) {
    plane_ = {nullptr, width, height, width};
    carver.Take(plane_.pixels, static_cast<std::size_t>(width) * height);
    if (image.region.mask != nullptr) carver.Take(mask_, static_cast<std::size_t>(width) * height);
  }

  [[nodiscard]] math::Source Make(const math::Source& image, cudaStream_t stream, bool early) const {
    device::Resize(image, plane_, mask_).Launch(stream, early);
    return math::SourceOf(plane_.pixels, {mask_, static_cast<std::size_t>(plane_.pitch), plane_.width,
                                          plane_.height, image.region.holes});
  }

 private:
  device::Plane plane_{};
  std::uint8_t* mask_ = nullptr;
};

// A deep image as greys without holes.
class Converted {
 public:
  void Allocate(const ImageView& view, Carver& carver) {
    carver.Take(state_, 1);
    filling_.Allocate(view.width, view.height, carver);
  }

  [[nodiscard]] math::Source Make(const detail::Input& input, const math::Source& image, cudaStream_t stream,
                                  const device::Hardware& hardware) const {
    device::FindRange(image, input.range, math::HolesOf(input.view, filling_), state_).Launch(stream);
    device::Convert(image, filling_.greys, state_).Launch(stream, hardware.starts_early);
    device::FillHoles(filling_, state_, hardware).Launch(stream, hardware.starts_early);
    math::Region region = image.region;
    region.holes = &state_->holes;
    return math::SourceOf(filling_.greys, region);
  }

 private:
  device::ConversionState* state_ = nullptr;
  math::HoleFilling filling_{};
};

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
  uploaded_rows_.at(turn_).Reserve(bytes);
  std::byte* to = uploaded_rows_.at(turn_).Data();
  for (const auto& [rows, stride, row_bytes, height] : uploads_) {
    staging_.Upload(to, row_bytes, *rows, *stride, row_bytes, height, stream);
    *rows = to;
    *stride = row_bytes;
    to += Aligned(row_bytes * height);
  }
}

// Like the extractor's own stream, the uploader waits for the legacy default stream.
void Intake::MakeUploader() {
  if (uploader_) return;
  released_ = MakeEvent();
  uploaded_ = MakeEvent();
  uploader_ = MakeStream(cudaStreamDefault);
}

void Intake::UploadBeside(cudaStream_t stream) {
  MakeUploader();
  turn_ = 1 - turn_;
  CUDASIFT_CHECK(cudaStreamWaitEvent(uploader_.get(), released_.get()));
  CUDASIFT_CHECK(cudaEventRecord(released_.get(), stream));
  UploadAll(uploader_.get());
  Order(uploader_.get(), stream, uploaded_);
}

void Intake::Prepare(const detail::ExtractJob* jobs, int count, cudaStream_t stream,
                     device::ImageJob* images) {
  std::vector<std::pair<Converted, Resized>> planes(count);
  CarveFrom(planes_, [&](Carver& carver) {
    for (int i = 0; i < count; ++i) {
      const ImageView& view = jobs[i].input.view;
      if (math::NeedsConversion(view)) planes[i].first.Allocate(view, carver);
      if (math::IsResized(view))
        planes[i].second.Allocate(images[i], view.resized_width, view.resized_height, carver);
    }
  });
  for (int i = 0; i < count; ++i) {
    const detail::Input& input = jobs[i].input;
    math::Source& image = images[i];
    if (math::NeedsConversion(input.view)) image = planes[i].first.Make(input, image, stream, hardware_);
    if (math::IsResized(input.view)) image = planes[i].second.Make(image, stream, false);
  }
}

void Intake::LoadBatch(const detail::ExtractJob* jobs, int count, cudaStream_t stream, bool overlap,
                       device::ImageJob* images) {
  std::array<const void*, device::kMaxImages> masks{};
  bool are_ready = true;
  uploads_.clear();
  for (int i = 0; i < count; ++i) {
    const ImageView& view = jobs[i].input.view;
    math::Source& image = images[i];
    image = math::SourceOf(view);
    const auto width = static_cast<std::size_t>(view.width);
    const auto height = static_cast<std::size_t>(view.height);
    Locate({&image.pixels, &image.stride, width * math::PixelBytes(view), height}, view.read_in_place);
    masks.at(i) = view.mask;
    if (view.mask != nullptr)
      Locate({&masks.at(i), &image.region.mask_stride, width, height}, view.read_in_place);
    are_ready = are_ready && !math::NeedsConversion(view) && !math::IsResized(view);
  }
  for (const Upload& upload : uploads_) {
    if (const Capture capture{stream}; capture && IsPageable(*upload.rows))
      capture.Refuse("pixels in pageable memory. Keep them on the GPU, or in pinned memory");
  }
  if (overlap && !uploads_.empty()) {
    UploadBeside(stream);
  } else {
    UploadAll(stream);
  }
  for (int i = 0; i < count; ++i) images[i].region.mask = static_cast<const std::uint8_t*>(masks.at(i));
  if (!are_ready) Prepare(jobs, count, stream, images);
}

void Intake::Expect(Stream stream) {
  const OnDevice here(index_);
  if (Capture(stream)) return;
  MakeUploader();
  CUDASIFT_CHECK(cudaEventRecord(released_.get(), stream));
}

math::Source Intake::Load(const detail::Input& input, Stream stream, bool expected) {
  const OnDevice here(index_);
  const detail::ExtractJob job{input, nullptr};
  device::ImageJob image{};
  const Capture capture(stream);
  capture.OwnOrNew(*this, index_).LoadBatch(&job, 1, stream, expected && !capture, &image);
  return static_cast<const math::Source&>(image);
}

// Whatever is in `planes_` is floats already.
math::Source Intake::AsGreys(const math::Source& loaded, Stream stream) {
  if (loaded.type == SampleType::kFloat32) return loaded;
  const OnDevice here(index_);
  Resized greys;
  CarveFrom(Capture(stream).OwnOrNew(planes_), [&](Carver& carver) {
    greys.Allocate(loaded, loaded.region.width, loaded.region.height, carver);
  });
  return greys.Make(loaded, stream, hardware_.starts_early);
}

std::unique_ptr<detail::Intake> MakeIntake(Device device) {
  const OnDevice here(device.Index());
  return std::make_unique<Intake>(device.Index());
}

void FetchRows(Device device, Stream stream, const void* first, std::size_t stride, std::size_t row_bytes,
               std::size_t rows, void* to) {
  const OnDevice here(device.Index());
  Capture(stream).Refuse("the search for a range on the host, which waits for the pixels");
  CUDASIFT_CHECK(cudaMemcpy2DAsync(to, row_bytes, first, stride, row_bytes, rows, cudaMemcpyDefault, stream));
  CUDASIFT_CHECK(cudaStreamSynchronize(stream));
}

}  // namespace cudasift::gpu
