// Where the features of a job's photos come from: this process's devices, or the workers of a scheduler.
#pragma once

#include <functional>
#include <memory>

#include "collection/colmap/database.hpp"
#include "collection/job.hpp"
#include "collection/photo/extraction.hpp"
#include "collection/photo/inputs.hpp"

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

// Reads, shrinks and extracts one photo, on any thread. Throws FileError if the file is at fault.
Photo ExtractPhoto(const CollectionOptions& options, const PhotoReader& reader, const Input& input,
                   Extractors& extractors, std::size_t turn);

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

// Decodes on the job's threads, and extracts on its devices.
std::unique_ptr<PhotoSource> LocalPhotos(Job& job, PhotoWatcher watcher);

}  // namespace cudasift::collection
