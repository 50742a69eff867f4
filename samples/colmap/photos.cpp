#include "colmap/photos.hpp"

#include <cmath>
#include <tuple>

#include "common/pipeline.hpp"
#include "common/progress.hpp"

namespace samples::colmap {
namespace {

constexpr std::size_t kPhotosAhead = 96;  // only their features wait, while the database commits

struct Photo {
  int width = 0;
  int height = 0;
  Exif exif;
  FeatureRows features;
};

FeatureRows ToRows(const cudasift::Features& features, float zoom_x, float zoom_y) {
  FeatureRows rows;
  const cudasift::Keypoint* points = features.Keypoints();
  rows.keypoints.resize(features.Size());
  for (std::array<float, 6>& row : rows.keypoints) {
    const cudasift::Keypoint& point = *points++;
    const float c = point.scale * std::cos(point.angle);
    const float s = point.scale * std::sin(point.angle);
    const float* m = point.shape;
    row = {zoom_x * (point.x + 0.5F),      zoom_y * (point.y + 0.5F),      zoom_x * (m[0] * c + m[1] * s),
           zoom_x * (m[1] * c - m[0] * s), zoom_y * (m[2] * c + m[3] * s), zoom_y * (m[3] * c - m[2] * s)};
  }
  rows.descriptors.assign(features.Descriptors(),
                          features.Descriptors() + rows.keypoints.size() * cudasift::kDescriptorSize);
  return rows;
}

Photo Read(const PhotoFlags& flags, const Input& input, Extractors& extractors, std::size_t turn) {
  const fs::path& file = input.file;
  Image image = flags.extraction.Read(file, input.mask);
  cudasift::ImageView& view = image.view;
  std::tie(view.resized_width, view.resized_height) = FitWithin(view, flags.max_image_size);
  return {view.width, view.height, ReadExif(file, view.width, view.height),
          ToRows(extractors.Extract(file, image, turn), 1.0F * view.width / view.resized_width,
                 1.0F * view.height / view.resized_height)};
}

// Photos share a camera if their EXIF names the same body and focal length, and their sizes agree.
class Cameras {
 public:
  Cameras(const PhotoFlags& flags, const std::map<std::string, StoredImage>& stored) : flags_(flags) {
    for (const auto& [name, image] : stored) {
      if (!single_ || image.id < single_->id) single_ = image;
      if (flags.single_camera) continue;
      const Exif exif = ReadExif(fs::path(flags.folder) / name, image.width, image.height);
      shared_.emplace(Key{exif.body, exif.focal_length, image.width, image.height}, image.camera);
    }
  }

  // The camera that the photo must have, if there is one.
  [[nodiscard]] const StoredImage* Fixed() const {
    return flags_.single_camera && single_ ? &*single_ : nullptr;
  }

  Id For(const Photo& photo, Database& database) {
    if (Fixed() != nullptr) return single_->camera;
    Id& id = shared_[{photo.exif.body, photo.exif.focal_length, photo.width, photo.height}];
    if (id == 0 || photo.exif.body.empty()) {
      id = database.AddCamera(MakeCamera(flags_.camera_model, photo.width, photo.height, photo.exif));
    }
    single_ = {0, id, photo.width, photo.height, true, true};
    return id;
  }

 private:
  using Key = std::tuple<std::string, double, int, int>;
  const PhotoFlags& flags_;
  std::optional<StoredImage> single_;
  std::map<Key, Id> shared_;
};

void RequireSize(const fs::path& file, const Photo& photo, const StoredImage* camera) {
  if (camera == nullptr || (photo.width == camera->width && photo.height == camera->height)) return;
  throw FileError(file, "is " + SizeText(photo.width, photo.height) + ", but its camera is " +
                            SizeText(camera->width, camera->height));
}

}  // namespace

cudasift::Options PhotoFlags::ToOptions() const {
  cudasift::Options options = extraction.ToOptions();
  options.norm = cudasift::Norm::kRootSift;
  return options;
}

std::vector<cudasift::Device> TwiceEachGpu(const std::vector<cudasift::Device>& devices) {
  std::vector<cudasift::Device> twice = devices;
  std::copy_if(devices.begin(), devices.end(), std::back_inserter(twice),
               [](const cudasift::Device& device) { return device.IsGpu(); });
  return twice;
}

PhotoCounts AddPhotos(const PhotoFlags& flags, const std::vector<Input>& inputs, Extractors& extractors,
                      Database& database) {
  const std::map<std::string, StoredImage> stored = database.Images();
  std::vector<Input> missing;
  std::copy_if(inputs.begin(), inputs.end(), std::back_inserter(missing), [&](const Input& input) {
    return stored.count(input.name) == 0 || !stored.at(input.name).has_keypoints;
  });
  PhotoCounts counts;
  counts.kept = inputs.size() - missing.size();
  if (missing.empty()) return counts;

  Cameras cameras(flags, stored);
  Pipeline<Photo> pipeline(
      missing.size(), flags.devices.threads,
      [&](std::size_t i) { return Read(flags, missing[i], extractors, i); }, kPhotosAhead);
  extractors.WarmUp();  // while the first photos are decoded
  Progress progress("photos", missing.size());
  for (const auto& [file, name, mask] : missing) {
    const StoredImage* listed = stored.count(name) > 0 ? &stored.at(name) : nullptr;
    if (!pipeline.HasNext()) database.Commit();  // while there is time, so that little is left at the end
    std::optional<Photo> photo;
    try {
      Photo next = pipeline.Next();
      RequireSize(file, next, listed != nullptr ? listed : cameras.Fixed());
      photo = std::move(next);
    } catch (const FileError& error) {
      progress.Note(std::string("Skipped ") + error.what());
    }
    if (photo) {
      const Id image = listed != nullptr
                           ? listed->id
                           : database.AddImage(name, cameras.For(*photo, database), photo->exif);
      database.AddFeatures(image, photo->features);
    }
    ++(photo ? counts.added : counts.skipped);
    progress.Advance();
  }
  database.Commit();
  return counts;
}

}  // namespace samples::colmap
