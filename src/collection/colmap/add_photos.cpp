#include "collection/colmap/add_photos.hpp"

#include <algorithm>
#include <tuple>

namespace cudasift::collection {
namespace {

// Photos share a camera if their EXIF names the same body and focal length, and their sizes agree.
class Cameras {
 public:
  Cameras(const Job& job, const std::map<std::string, StoredImage>& stored) : options_(job.options) {
    for (const auto& [name, image] : stored) {
      if (!single_ || image.id < single_->id) single_ = image;
      if (options_.single_camera) continue;
      Exif exif;
      try {
        exif = ReadExif(ReadHeader(job.reader, job.folder / name));
      } catch (const FileError&) {
        continue;  // it is gone, so no new photo shares its camera
      }
      shared_.emplace(Key{exif.lens, exif.focal_length, image.width, image.height}, image.camera);
    }
  }

  // The camera that the photo must have, if there is one.
  [[nodiscard]] const StoredImage* Fixed() const {
    return options_.single_camera && single_ ? &*single_ : nullptr;
  }

  Id For(const Photo& photo, Database& database) {
    if (Fixed() != nullptr) return single_->camera;
    Id& id = shared_[{photo.exif.lens, photo.exif.focal_length, photo.width, photo.height}];
    if (id == 0 || photo.exif.lens.empty()) {
      id = database.AddCamera(
          MakeCamera(options_.camera_model, photo.width, photo.height, photo.exif.focal_length));
    }
    single_ = {0, id, photo.width, photo.height, true, true};
    return id;
  }

 private:
  using Key = std::tuple<std::string, double, int, int>;
  const CollectionOptions& options_;
  std::optional<StoredImage> single_;
  std::map<Key, Id> shared_;
};

void RequireSize(const fs::path& file, const Photo& photo, const StoredImage* camera) {
  if (camera == nullptr || (photo.width == camera->width && photo.height == camera->height)) return;
  throw FileError(file, "is " + SizeText(photo.width, photo.height) + ", but its camera is " +
                            SizeText(camera->width, camera->height));
}

}  // namespace

void AddPhotos(Job& job, const std::vector<Input>& inputs, PhotoSource& source, Database& database) {
  const std::map<std::string, StoredImage> stored = database.Images();
  std::vector<Input> missing;
  std::copy_if(inputs.begin(), inputs.end(), std::back_inserter(missing), [&](const Input& input) {
    return stored.count(input.name) == 0 || !stored.at(input.name).has_keypoints;
  });
  job.summary.photos_kept = inputs.size() - missing.size();
  if (missing.empty()) return;

  Cameras cameras(job, stored);
  source.Start(missing);
  job.Begin("photos", missing.size());
  for (const auto& [file, name, mask] : missing) {
    const StoredImage* listed = stored.count(name) > 0 ? &stored.at(name) : nullptr;
    if (!source.HasNext()) database.Commit();  // while there is time, so that little is left at the end
    std::optional<Photo> photo;
    try {
      Photo next = source.Next();
      RequireSize(file, next, listed != nullptr ? listed : cameras.Fixed());
      photo = std::move(next);
    } catch (const FileError& error) {
      job.Skip(name, error.what());
    }
    if (photo) {
      const Id image =
          listed != nullptr ? listed->id : database.AddImage(name, cameras.For(*photo, database));
      if (listed == nullptr && photo->exif.position) database.SetPosition(image, photo->exif.position);
      database.AddFeatures(image, photo->features);
      ++job.summary.photos_added;
    }
    job.Advance();
  }
  database.Commit();
}

}  // namespace cudasift::collection
