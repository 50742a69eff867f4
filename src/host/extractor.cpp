#include "cudasift/extractor.hpp"

#include "cudasift/limits.hpp"
#include "host/backend.hpp"
#include "host/columns.hpp"
#include "host/validate.hpp"

namespace cudasift {

struct Extractor::State {
  State(const Options& checked, Device where)
      : options(checked),
        device(where),
        backend(where.IsGpu() ? gpu::MakeExtractor(math::MakeRecipe(checked), where)
                              : detail::MakeCpuExtractor(math::MakeRecipe(checked), where)),
        pool(where) {}

  Features NewFeatures(const ImageView& image) {
    const int most = math::MostFeatures(
        options, math::MakePyramidShape(options, image.resized_width, image.resized_height));
    return detail::Access::Wrap<Features>(
        pool.Acquire(detail::FeatureShape(math::Min(options.max_features, most), options)));
  }

  Features Extract(const ImageView& image, bool wait) {
    const ImageView checked = detail::Checked(image, options);
    Features features = NewFeatures(checked);
    const detail::ExtractJob job{checked, detail::Access::TableOf(features).get()};
    backend->Extract(&job, 1, wait);
    return features;
  }

  std::vector<Features> Extract(const std::vector<ImageView>& images, bool wait) {
    detail::RequireCount("the number of images", static_cast<std::ptrdiff_t>(images.size()), kMaxBatch);
    std::vector<detail::ExtractJob> jobs;
    jobs.reserve(images.size());
    for (const ImageView& image : images) jobs.push_back({detail::Checked(image, options), nullptr});
    std::vector<Features> features;
    features.reserve(jobs.size());
    for (detail::ExtractJob& job : jobs) {
      job.out = detail::Access::TableOf(features.emplace_back(NewFeatures(job.image))).get();
    }
    backend->Extract(jobs.data(), static_cast<int>(jobs.size()), wait);
    return features;
  }

  Options options;
  Device device;
  std::unique_ptr<detail::ExtractBackend> backend;
  detail::TablePool pool;
};

Extractor::Extractor(const Options& options, Device device)
    : state_(std::make_unique<State>(detail::Checked(options), device)) {}
Extractor::Extractor(Extractor&&) noexcept = default;
Extractor& Extractor::operator=(Extractor&&) noexcept = default;
Extractor::~Extractor() = default;

Features Extractor::Extract(const ImageView& image) { return state_->Extract(image, true); }
Features Extractor::ExtractAsync(const ImageView& image) { return state_->Extract(image, false); }

std::vector<Features> Extractor::Extract(const std::vector<ImageView>& images) {
  return state_->Extract(images, true);
}

std::vector<Features> Extractor::ExtractAsync(const std::vector<ImageView>& images) {
  return state_->Extract(images, false);
}

Features Extractor::Describe(const ImageView& image, const Keypoint* keypoints, int count, Frames frames) {
  const ImageView checked = detail::Checked(image, state_->options);
  detail::CheckKeypoints(keypoints, count);
  detail::RequireEnum("frames", frames, Frames::kEstimate);
  auto table = state_->pool.Acquire(detail::FeatureShape(detail::Roomy(count), state_->options));
  state_->backend->Describe({checked, table.get()}, keypoints, count, frames);
  return detail::Access::Wrap<Features>(std::move(table));
}

std::vector<StageTime> Extractor::Profile(const ImageView& image) {
  const ImageView checked = detail::Checked(image, state_->options);
  const Features features = state_->NewFeatures(checked);
  return state_->backend->Profile({checked, detail::Access::TableOf(features).get()});
}

void Extractor::SetStream(Stream stream) { state_->backend->SetStream(stream); }
Stream Extractor::GetStream() const { return state_->backend->GetStream(); }
Device Extractor::GetDevice() const { return state_->device; }
const Options& Extractor::GetOptions() const { return state_->options; }
std::size_t Extractor::ScratchBytes() const { return state_->backend->ScratchBytes(); }

}  // namespace cudasift
