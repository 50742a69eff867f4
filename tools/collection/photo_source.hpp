// Where the features of a job's photos come from: this process's devices, or the workers of a scheduler.
#pragma once

#include <functional>
#include <memory>

#include "collection/colmap/database.hpp"
#include "collection/job.hpp"
#include "photo/extraction.hpp"
#include "photo/inputs.hpp"

namespace cudasift::collection {

// All that the database needs of one photo.
struct Photo {
  int width = 0;
  int height = 0;
  Exif exif;
  FeatureRows features;
  Origin origin = {};  // its file and masks
};

// The options of a job's extractors, with the RootSIFT that COLMAP has, whatever the preset.
Options ExtractorOptions(const CollectionOptions& options);

// Reads, shrinks and extracts one photo, on any thread. Throws FileError if the file is at fault. `points`
// gets the whole keypoints, in the stored raster.
Photo ExtractPhoto(const CollectionOptions& options, const PhotoReader& reader, const Input& input,
                   Extractors& extractors, std::size_t turn, std::vector<Keypoint>* points = nullptr);

// Of a keypoint that was found in a copy of its photo, which is so many times smaller.
KeypointRows::value_type ToRow(const Keypoint& point, float zoom_x, float zoom_y);

// The same patch, with a symmetric shape.
Keypoint FromRow(const KeypointRows::value_type& row);

// The devices for Extractors. A GPU gets two, so that it works on one photo while another arrives.
std::vector<Device> TwiceEachGpu(const std::vector<Device>& devices);

class PhotoSource {
 public:
  virtual ~PhotoSource() = default;

  // Begins to work on these, ahead of Next.
  virtual void Start(const std::vector<Input>& inputs) = 0;

  // Whether Next would return without a wait.
  virtual bool HasNext() = 0;

  // The photos in the order of the inputs. Throws FileError for one that cannot be used, and then goes on.
  virtual Photo Next() = 0;
};

// Sees each photo early, on the thread that extracted it.
using PhotoWatcher = std::function<void(const Input&, const Photo&)>;

// Calls `make` with each input and its place, on so many threads. The watcher may be null.
using PhotoMaker = std::function<Photo(const Input&, std::size_t)>;
std::unique_ptr<PhotoSource> PhotosFrom(Job& job, int threads, PhotoMaker make, PhotoWatcher watcher);

// Decodes on the job's threads, and extracts on its devices.
std::unique_ptr<PhotoSource> LocalPhotos(Job& job, PhotoWatcher watcher);

}  // namespace cudasift::collection
