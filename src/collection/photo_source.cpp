#include "collection/photo_source.hpp"

#include <cmath>
#include <tuple>

#include "collection/options.hpp"
#include "collection/pipeline.hpp"

namespace cudasift::collection {
namespace {

constexpr std::size_t kPhotosAhead = 96;  // only their features wait, while the database commits

FeatureRows ToRows(const Features& features, float zoom_x, float zoom_y) {
  FeatureRows rows;
  const Keypoint* points = features.Keypoints();
  rows.keypoints.resize(features.Size());
  for (std::array<float, 6>& row : rows.keypoints) {
    const Keypoint& point = *points++;
    const float c = point.scale * std::cos(point.angle);
    const float s = point.scale * std::sin(point.angle);
    const float* m = point.shape;
    row = {zoom_x * (point.x + 0.5F),      zoom_y * (point.y + 0.5F),      zoom_x * (m[0] * c + m[1] * s),
           zoom_x * (m[1] * c - m[0] * s), zoom_y * (m[2] * c + m[3] * s), zoom_y * (m[3] * c - m[2] * s)};
  }
  rows.descriptors.assign(features.Descriptors(),
                          features.Descriptors() + rows.keypoints.size() * kDescriptorSize);
  return rows;
}

// A GPU gets two extractors, so that it works on one photo while another arrives.
std::vector<Device> TwiceEachGpu(const std::vector<Device>& devices) {
  std::vector<Device> twice = devices;
  std::copy_if(devices.begin(), devices.end(), std::back_inserter(twice),
               [](const Device& device) { return device.IsGpu(); });
  return twice;
}

class Local : public PhotoSource {
 public:
  Local(Job& job, PhotoWatcher watcher) : job_(job), watcher_(std::move(watcher)) {}

  void Start(const std::vector<Input>& inputs) override {
    extractors_.emplace(ExtractorOptions(job_.options), TwiceEachGpu(job_.devices));
    const auto extract = [this, inputs](std::size_t i) {
      Photo photo = ExtractPhoto(job_.options, job_.reader, inputs[i], *extractors_, i);
      watcher_(inputs[i], photo);
      return photo;
    };
    pipeline_.emplace(inputs.size(), job_.options.threads, extract, kPhotosAhead);
    extractors_->WarmUp();  // while the first photos are decoded
  }

  bool HasNext() override { return pipeline_->HasNext(); }
  Photo Next() override {
    return pipeline_->Next([&] { job_.Advance(0); });
  }

 private:
  Job& job_;
  PhotoWatcher watcher_;
  std::optional<Extractors> extractors_;
  std::optional<Pipeline<Photo>> pipeline_;
};

}  // namespace

Options ExtractorOptions(const CollectionOptions& options) {
  PhotoOptions photos = options.photos;
  if (photos.preset.empty()) photos.preset = kDefaultPreset;
  Options extraction = ToOptions(photos);
  extraction.norm = Norm::kRootSift;
  return extraction;
}

Photo ExtractPhoto(const CollectionOptions& options, const PhotoReader& reader, const Input& input,
                   Extractors& extractors, std::size_t turn) {
  const fs::path& file = input.file;
  const std::string stamp = StampOf(file);
  Image image = ReadPhoto(reader, options.photos, file, input.mask, options.camera_mask);
  Origin origin;
  origin.file = FingerprintOf(file, stamp);
  origin.mask = DigestOf(input.mask);
  origin.camera_mask = DigestOf(options.camera_mask);
  ImageView& view = image.view;
  std::tie(view.resized_width, view.resized_height) = FitWithin(view, options.max_image_size);
  return {view.width, view.height, ReadExif(image.header),
          ToRows(extractors.Extract(file, image, turn), 1.0F * view.width / view.resized_width,
                 1.0F * view.height / view.resized_height),
          origin};
}

std::unique_ptr<PhotoSource> LocalPhotos(Job& job, PhotoWatcher watcher) {
  return std::make_unique<Local>(job, std::move(watcher));
}

}  // namespace cudasift::collection
