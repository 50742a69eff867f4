// Extraction on a GPU: brings the pixels there, and keeps a plan for each recent size.
#include <algorithm>
#include <array>
#include <list>

#include "host/backend.hpp"
#include "host/columns.hpp"
#include "host/gpu/plan.hpp"
#include "host/gpu/table.hpp"

namespace cudasift::gpu {
namespace {

using detail::ExtractJob;
using device::Frame;

constexpr std::size_t kMostPlans = 64;

// Rows of pixels or of a mask, and the pointer and stride through which a kernel will read them.
struct Upload {
  const void** rows;
  std::size_t* stride;
  std::size_t row_bytes;
  std::size_t height;

  [[nodiscard]] std::size_t Bytes() const { return math::RoundUp<std::size_t>(row_bytes * height, 256); }
};

class GpuExtractor final : public detail::ExtractBackend {
 public:
  GpuExtractor(const math::Recipe& recipe, int index)
      : recipe_(recipe), index_(index), hardware_(device::QueryHardware()) {}
  GpuExtractor(const GpuExtractor&) = delete;
  GpuExtractor& operator=(const GpuExtractor&) = delete;
  ~GpuExtractor() override {
    try {
      const OnDevice here(index_);
      DropPlans();
    } catch (const Error&) {
      plans_.clear();  // a broken device runs nothing
    }
  }

  void Extract(const ExtractJob* jobs, int count, bool wait) override {
    const OnDevice here(index_);
    stream_.Queue([&] {
      for (int first = 0; first < count;) {
        const int frames = BatchSize(jobs + first, count - first);
        Prepare(jobs + first, frames).Extract(frames_.data(), stream_.Get());
        for (int i = 0; i < frames && !wait; ++i)
          GpuTable::Of(*jobs[first + i].out).MarkQueued(stream_.Get());
        first += frames;
      }
      if (wait) Finish(jobs, count);
    });
  }

  void Describe(const ExtractJob& job, Frames frames) override {
    const OnDevice here(index_);
    stream_.Queue([&] {
      Prepare(&job, 1).Describe(frames_[0], frames, stream_.Get());
      Finish(&job, 1);
    });
  }

  std::vector<StageTime> Profile(const ExtractJob& job) override {
    const OnDevice here(index_);
    std::vector<StageTime> times;
    stream_.Queue([&] { times = Prepare(&job, 1).Profile(frames_[0], stream_.Get()); });
    return times;
  }

  [[nodiscard]] std::size_t ScratchBytes() const override { return arena_.Bytes() + staging_.Bytes(); }

  void SetStream(Stream stream) override {
    const OnDevice here(index_);
    stream_.Set(stream);
  }
  [[nodiscard]] Stream GetStream() const override { return stream_.Get(); }

 private:
  int BatchSize(const ExtractJob* jobs, int count) const {
    if (count == 1) return 1;
    const ImageView& first = jobs[0].image;
    const ExtractJob* end = jobs + std::min(count, MostFrames(recipe_.options, first.width, first.height));
    const auto differs = [&](const ExtractJob& job) {
      return job.image.width != first.width || job.image.height != first.height;
    };
    return static_cast<int>(std::find_if(jobs, end, differs) - jobs);
  }

  void Finish(const ExtractJob* jobs, int count) const {
    CUDASIFT_CHECK(cudaStreamSynchronize(stream_.Get()));
    for (int i = 0; i < count; ++i) GpuTable::Of(*jobs[i].out).MarkComplete();
  }

  // A texture must outlive the kernels that read it.
  void DropPlans(std::size_t kept = 0) {
    if (plans_.size() <= kept) return;
    CUDASIFT_CHECK(cudaStreamSynchronize(stream_.Get()));
    while (plans_.size() > kept) plans_.pop_back();
  }

  Plan& PlanFor(const BatchShape& shape) {
    const auto found =
        std::find_if(plans_.begin(), plans_.end(), [&](const auto& entry) { return entry.first == shape; });
    if (found != plans_.end()) {
      plans_.splice(plans_.begin(), plans_, found);
      return found->second;
    }
    const Layout sizes(recipe_.options, shape, hardware_);
    const std::size_t bytes = sizes.pyramid_bytes + sizes.list_bytes;
    DropPlans(bytes > arena_.Bytes() ? 0 : kMostPlans - 1);
    arena_.Reserve(bytes);
    const Layout layout(recipe_.options, shape, hardware_, arena_.Data(),
                        arena_.Data() + sizes.pyramid_bytes);
    return plans_.emplace_front(shape, Plan(recipe_, layout, hardware_)).second;
  }

  // Leaves rows that this GPU should read where they are, and notes the others for an upload.
  void Locate(const Upload& rows, bool read_in_place) {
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

  void UploadAll() {
    std::size_t bytes = 0;
    for (const Upload& upload : uploads_) bytes += upload.Bytes();
    staging_.Reserve(bytes);
    std::byte* to = staging_.Data();
    for (const Upload& upload : uploads_) {
      if (*upload.stride == upload.row_bytes) {
        CUDASIFT_CHECK(cudaMemcpyAsync(to, *upload.rows, upload.row_bytes * upload.height, cudaMemcpyDefault,
                                       stream_.Get()));
      } else {
        CUDASIFT_CHECK(cudaMemcpy2DAsync(to, upload.row_bytes, *upload.rows, *upload.stride, upload.row_bytes,
                                         upload.height, cudaMemcpyDefault, stream_.Get()));
      }
      *upload.rows = to;
      *upload.stride = upload.row_bytes;
      to += upload.Bytes();
    }
  }

  // Fills frames_ from jobs of one size.
  Plan& Prepare(const ExtractJob* jobs, int count) {
    Plan& plan = PlanFor({jobs[0].image.width, jobs[0].image.height, count});
    std::array<const void*, device::kMaxFrames> masks{};
    uploads_.clear();
    for (int i = 0; i < count; ++i) {
      const ImageView& image = jobs[i].image;
      Frame& frame = frames_.at(i);
      frame = {image.data,
               image.stride,
               math::GainOf(image.white),
               image.type,
               image.channels,
               {nullptr, image.mask_stride, image.width, image.height},
               detail::FeatureArraysOf(*jobs[i].out, jobs[i].out->Shape().capacity),
               nullptr};
      const auto width = static_cast<std::size_t>(image.width);
      const auto height = static_cast<std::size_t>(image.height);
      Locate({&frame.pixels, &frame.stride, width * math::PixelBytes(image), height}, image.read_in_place);
      masks.at(i) = image.mask;
      if (image.mask != nullptr)
        Locate({&masks.at(i), &frame.region.mask_stride, width, height}, image.read_in_place);
    }
    UploadAll();
    for (int i = 0; i < count; ++i) frames_.at(i).region.mask = static_cast<const std::uint8_t*>(masks.at(i));
    return plan;
  }

  math::Recipe recipe_;
  int index_;
  device::Hardware hardware_;
  WorkStream stream_;
  Buffer arena_;
  Buffer staging_;
  std::list<std::pair<BatchShape, Plan>> plans_;  // the most recent first
  std::array<Frame, device::kMaxFrames> frames_{};
  std::vector<Upload> uploads_;
};

}  // namespace

std::unique_ptr<detail::ExtractBackend> MakeExtractor(const math::Recipe& recipe, Device device) {
  const OnDevice here(device.Index());
  return std::make_unique<GpuExtractor>(recipe, device.Index());
}

}  // namespace cudasift::gpu
