// Extraction on a GPU: forms batches, and keeps a plan for each recent size.
#include <algorithm>
#include <array>
#include <list>

#include "host/backend.hpp"
#include "host/columns.hpp"
#include "host/gpu/intake.hpp"
#include "host/gpu/plan.hpp"
#include "host/gpu/table.hpp"
#include "host/gpu/work_stream.hpp"

namespace cudasift::gpu {
namespace {

using detail::ExtractJob;
using device::ImageJob;

constexpr std::size_t kMaxPlans = 64;

// The memory that extraction works in, and a plan in it for each recent size.
class Scratch {
 public:
  Scratch(const math::Recipe& recipe, int index)
      : recipe_(recipe), hardware_(device::QueryHardware()), intake_(index) {}

  Plan& PlanFor(const BatchShape& shape, cudaStream_t stream) {
    const auto found =
        std::find_if(plans_.begin(), plans_.end(), [&](const auto& entry) { return entry.first == shape; });
    if (found != plans_.end()) {
      plans_.splice(plans_.begin(), plans_, found);
      return found->second;
    }
    const Layout sizes(recipe_.options, shape, hardware_);
    const std::size_t bytes = sizes.pyramid_bytes + sizes.list_bytes;
    DropPlans(bytes > arena_.Bytes() ? 0 : kMaxPlans - 1, stream);
    arena_.Reserve(bytes);
    const Layout layout(recipe_.options, shape, hardware_, arena_.Data() + sizes.list_bytes, arena_.Data());
    return plans_.emplace_front(shape, Plan(recipe_, layout, hardware_)).second;
  }

  // Fills `images` from jobs of one size.
  Plan& Prepare(const ExtractJob* jobs, int count, cudaStream_t stream, bool overlap, ImageJob* images) {
    Plan& plan =
        PlanFor({jobs[0].input.view.resized_width, jobs[0].input.view.resized_height, count}, stream);
    intake_.LoadBatch(jobs, count, stream, overlap, images);
    for (int i = 0; i < count; ++i)
      images[i] = {images[i], detail::FeatureArraysOf(*jobs[i].out, jobs[i].out->Shape().capacity)};
    return plan;
  }

  [[nodiscard]] std::size_t Bytes() const { return arena_.Bytes() + intake_.Bytes(); }

 private:
  // A texture must outlive the kernels that read it.
  void DropPlans(std::size_t kept, cudaStream_t stream) {
    if (plans_.size() <= kept) return;
    CUDASIFT_CHECK(cudaStreamSynchronize(stream));
    while (plans_.size() > kept) plans_.pop_back();
  }

  math::Recipe recipe_;
  device::Hardware hardware_;
  Intake intake_;
  std::list<std::pair<BatchShape, Plan>> plans_;  // the most recent first
  Buffer arena_;                                  // the first to go, since freeing it waits for the kernels
};

class GpuExtractor final : public detail::ExtractBackend {
 public:
  GpuExtractor(const math::Recipe& recipe, int index)
      : recipe_(recipe), index_(index), scratch_(recipe, index) {}

  void Extract(const ExtractJob* jobs, int count, bool wait) override {
    const OnDevice here(index_);
    stream_.Queue([&](const Capture& capture) {
      const bool waits = wait && !capture;
      const bool overlap = !wait && !capture && !stream_is_shared_;
      for (int first = 0; first < count;) {
        const int images = BatchSize(jobs + first, count - first);
        Plan& plan = capture.OwnOrNew(scratch_, recipe_, index_)
                         .Prepare(jobs + first, images, stream_.Get(), overlap, inputs_.data());
        for (int i = 0; i < images && waits; ++i) {
          GpuTable::Of(*jobs[first + i].out).AwaitCount();
          inputs_.at(i).awaited_count = &std::exchange(inputs_.at(i).out.summary.host, nullptr)->rows;
        }
        plan.Extract(inputs_.data(), stream_.Get());
        for (int i = 0; i < images; ++i) {
          GpuTable& table = GpuTable::Of(*jobs[first + i].out);
          table.MarkQueued(stream_.Get());
          if (!waits) table.DownloadAhead();
        }
        first += images;
      }
      for (int i = 0; i < count && waits; ++i) static_cast<void>(jobs[i].out->GetSummary());
    });
  }

  void ExtractLoaded(const math::Source& image, detail::Table& out) override {
    const OnDevice here(index_);
    stream_.Queue([&](const Capture& capture) {
      const ImageJob job{image, detail::FeatureArraysOf(out, out.Shape().capacity)};
      capture.OwnOrNew(scratch_, recipe_, index_)
          .PlanFor({image.region.width, image.region.height, 1}, stream_.Get())
          .Extract(&job, stream_.Get());
      GpuTable::Of(out).MarkQueued(stream_.Get());
    });
  }

  void Describe(const ExtractJob& job, const Keypoint* keypoints, int count, Frames frames) override {
    const OnDevice here(index_);
    stream_.Queue([&](const Capture& capture) {
      capture.Refuse("the description of given keypoints, which come from the host");
      job.out->Fill(count, {keypoints}, stream_.Get());
      if (count == 0) return;
      Prepare(job).Describe(inputs_[0], frames, stream_.Get());
      CUDASIFT_CHECK(cudaStreamSynchronize(stream_.Get()));
    });
  }

  std::vector<StageTime> Profile(const ExtractJob& job) override {
    const OnDevice here(index_);
    std::vector<StageTime> times;
    stream_.Queue([&](const Capture& capture) {
      capture.Refuse("a profile, which waits for its times");
      times = Prepare(job).Profile(inputs_[0], stream_.Get());
    });
    return times;
  }

  [[nodiscard]] std::size_t ScratchBytes() const override { return scratch_.Bytes(); }

  void SetStream(Stream stream) override {
    const OnDevice here(index_);
    stream_.Set(stream);
    stream_is_shared_ = true;
  }
  [[nodiscard]] Stream GetStream() const override {
    stream_is_shared_ = true;
    return stream_.Get();
  }

 private:
  int BatchSize(const ExtractJob* jobs, int count) const {
    if (count == 1) return 1;
    const ImageView& first = jobs[0].input.view;
    const int most = std::min(count, MaxImages(recipe_.options, first.resized_width, first.resized_height));
    // A batch's uploads lie on the GPU together, so the stored size counts too.
    const auto joins = [&](const ExtractJob& job) {
      const ImageView& image = job.input.view;
      return image.resized_width == first.resized_width && image.resized_height == first.resized_height &&
             MaxImages(recipe_.options, image.width, image.height) >= most;
    };
    return std::max(1, static_cast<int>(std::find_if_not(jobs, jobs + most, joins) - jobs));
  }

  Plan& Prepare(const ExtractJob& job) {
    return scratch_.Prepare(&job, 1, stream_.Get(), false, inputs_.data());
  }

  math::Recipe recipe_;
  int index_;
  WorkStream stream_;
  // The caller's work on it may write the pixels, so uploads wait for it.
  mutable bool stream_is_shared_ = false;
  Scratch scratch_;
  std::array<ImageJob, device::kMaxImages> inputs_{};
};

}  // namespace

std::unique_ptr<detail::ExtractBackend> MakeExtractor(const math::Recipe& recipe, Device device) {
  const OnDevice here(device.Index());
  return std::make_unique<GpuExtractor>(recipe, device.Index());
}

}  // namespace cudasift::gpu
