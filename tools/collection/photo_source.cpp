#include "collection/photo_source.hpp"

#include <cmath>
#include <tuple>

#include "collection/options.hpp"
#include "collection/pipeline.hpp"
#include "math/common.hpp"

namespace cudasift::collection {
namespace {

constexpr std::size_t kPhotosAhead = 96;  // only their features wait, while the database commits

Keypoint Zoomed(Keypoint point, float zoom_x, float zoom_y) {
  if (zoom_x == 1 && zoom_y == 1) return point;
  const float mean = std::sqrt(zoom_x * zoom_y);
  point.x = zoom_x * (point.x + 0.5F) - 0.5F;
  point.y = zoom_y * (point.y + 0.5F) - 0.5F;
  point.scale *= mean;
  for (int i = 0; i < 4; ++i) point.shape[i] *= (i < 2 ? zoom_x : zoom_y) / mean;
  return point;
}

class Threaded : public PhotoSource {
 public:
  Threaded(Job& job, int threads, PhotoMaker make, PhotoWatcher watcher)
      : job_(job), threads_(threads), make_(std::move(make)), watcher_(std::move(watcher)) {}

  void Start(const std::vector<Input>& inputs) override {
    const auto make = [this, inputs](std::size_t i) {
      Photo photo = make_(inputs[i], i);
      if (watcher_) watcher_(inputs[i], photo);
      return photo;
    };
    pipeline_.emplace(inputs.size(), threads_, make, kPhotosAhead);
  }

  bool HasNext() override { return pipeline_->HasNext(); }
  Photo Next() override {
    return pipeline_->Next([&] { job_.Advance(0); });
  }

 private:
  Job& job_;
  int threads_;
  PhotoMaker make_;
  PhotoWatcher watcher_;
  std::optional<Pipeline<Photo>> pipeline_;
};

class LocalSource : public PhotoSource {
 public:
  LocalSource(Job& job, PhotoWatcher watcher)
      : job_(job),
        photos_(
            job, job.options.threads,
            [this](const Input& input, std::size_t turn) {
              return ExtractPhoto(job_.options, job_.reader, input, *extractors_, turn);
            },
            std::move(watcher)) {}

  void Start(const std::vector<Input>& inputs) override {
    extractors_.emplace(ExtractorOptions(job_.options), TwiceEachGpu(job_.devices));
    photos_.Start(inputs);
    extractors_->WarmUp();  // while the first photos are decoded
  }

  bool HasNext() override { return photos_.HasNext(); }
  Photo Next() override { return photos_.Next(); }

 private:
  Job& job_;
  std::optional<Extractors> extractors_;
  Threaded photos_;
};

}  // namespace

KeypointRows::value_type ToRow(const Keypoint& point, float zoom_x, float zoom_y) {
  const float c = point.scale * std::cos(point.angle);
  const float s = point.scale * std::sin(point.angle);
  const float* m = point.shape;
  return {zoom_x * (point.x + 0.5F),      zoom_y * (point.y + 0.5F),      zoom_x * (m[0] * c + m[1] * s),
          zoom_x * (m[1] * c - m[0] * s), zoom_y * (m[2] * c + m[3] * s), zoom_y * (m[3] * c - m[2] * s)};
}

Keypoint FromRow(const KeypointRows::value_type& row) {
  const auto [x, y, a, b, c, d] = row;
  Keypoint point{x - 0.5F, y - 0.5F};
  const float scale = std::sqrt(std::abs(a * d - b * c));
  if (!std::isnormal(scale)) return point;
  const float angle = std::atan2(c - b, a + d);
  const float cosine = std::cos(angle) / scale;
  const float sine = std::sin(angle) / scale;
  return {
      point.x, point.y,
      scale,   std::fmod(angle + math::kTau, math::kTau),
      0,       {a * cosine - b * sine, a * sine + b * cosine, c * cosine - d * sine, c * sine + d * cosine}};
}

std::vector<Device> TwiceEachGpu(const std::vector<Device>& devices) {
  std::vector<Device> twice = devices;
  std::copy_if(devices.begin(), devices.end(), std::back_inserter(twice),
               [](const Device& device) { return device.IsGpu(); });
  return twice;
}

Options ExtractorOptions(const CollectionOptions& options) {
  PhotoOptions photos = options.photos;
  if (photos.preset.empty()) photos.preset = kDefaultPreset;
  Options extraction = ToOptions(photos);
  extraction.norm = Norm::kRootSift;
  return extraction;
}

Photo ExtractPhoto(const CollectionOptions& options, const PhotoReader& reader, const Input& input,
                   Extractors& extractors, std::size_t turn, std::vector<Keypoint>* points) {
  const fs::path& file = input.file;
  const std::string stamp = StampOf(file);
  Image image = ReadPhoto(reader, options.photos, file, input.mask, options.camera_mask);
  Origin origin;
  origin.file = FingerprintOf(file, stamp);
  origin.pixels = DigestOf(image.view);
  origin.mask = DigestOf(input.mask);
  origin.camera_mask = DigestOf(options.camera_mask);
  ImageView& view = image.view;
  std::tie(view.resized_width, view.resized_height) = FitWithin(view, options.max_image_size);
  const Features features = extractors.Extract(file, image, turn);
  const float zoom_x = 1.0F * view.width / view.resized_width;
  const float zoom_y = 1.0F * view.height / view.resized_height;
  FeatureRows rows{KeypointRows(features.Size()), {}};
  const Keypoint* point = features.Keypoints();
  for (auto& row : rows.keypoints) {
    if (points != nullptr) points->push_back(Zoomed(*point, zoom_x, zoom_y));
    row = ToRow(*point++, zoom_x, zoom_y);
  }
  rows.descriptors.assign(features.Descriptors(),
                          features.Descriptors() + rows.keypoints.size() * kDescriptorSize);
  return {view.width, view.height, ReadExif(image.header), std::move(rows), origin};
}

std::unique_ptr<PhotoSource> PhotosFrom(Job& job, int threads, PhotoMaker make, PhotoWatcher watcher) {
  return std::make_unique<Threaded>(job, threads, std::move(make), std::move(watcher));
}

std::unique_ptr<PhotoSource> LocalPhotos(Job& job, PhotoWatcher watcher) {
  return std::make_unique<LocalSource>(job, std::move(watcher));
}

}  // namespace cudasift::collection
