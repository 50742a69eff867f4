// From a folder of photos to a COLMAP database, in one call. Link libcudasift_collection, which is CMake's
// cudasift::collection. It never exits, and prints nothing itself. But the image libraries behind
// DefaultReader may report a damaged file on stderr, and FFmpeg's log, of which a process has only one, is
// silent while a video is read. Its structs gain fields in minor releases, and each of those gives the
// library a new soname.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cudasift/cudasift_version.h"
#include "cudasift/features.hpp"
#include "cudasift/options.hpp"
#include "cudasift/photo_reader.hpp"

namespace cudasift {

// The pairs "exhaustive" and "similar" take time with the square of the photos, and refuse more than this.
inline constexpr std::size_t kMaxComparedPhotos = 200000;

// Each option is the flag of sift_colmap that has its name; docs/tools/colmap.md explains them.
struct PhotoOptions {
  std::string preset = "fast";
  int max_features = 8192;
  bool upright = false;
  bool spread = false;
  bool distinctive = false;
  float min_scale = 0;
  float max_scale = 0;  // 0 for no limit
  float white = 0;      // 0 to judge by each photo
  float black = 0;
};

struct CollectionOptions {
  // Video. With a folder for its frames, a video takes the place of the folder of photos.
  std::string frames;
  float frame_spacing = 0.08F;

  // Features.
  PhotoOptions photos = {""};  // without a preset, the one that fits the database; "precise" for a new one
  int max_image_size = 3200;
  std::string masks;
  std::string camera_mask;

  // What a run takes, and what it makes again.
  std::string image_list;
  std::string redo = "none";

  // Cameras.
  bool single_camera = false;
  bool camera_per_folder = false;
  bool camera_per_photo = false;
  std::string camera_model = "SIMPLE_RADIAL";
  std::string camera_params;  // numbers, with commas

  // Which pairs are matched.
  std::string pairs;  // empty for "exhaustive", or with a video for "sequential,similar"
  int overlap = 10;
  bool quadratic_overlap = false;
  int neighbours = 20;
  float max_gps_distance = 0;  // in metres; 0 for no limit

  // How a pair is matched and verified.
  float ratio = 0.8F;
  float max_distance = 0.7F;  // the angle between two descriptors
  float max_error = 4;        // in pixels
  int min_inliers = 15;
  bool guided = false;
  std::string effort = "auto";  // "fast", and then "thorough" for photos that this leaves weakly tied
  bool keep_stationary = false;
  bool refine = false;

  // Where the work runs.
  std::string device = "auto";  // "cpu", "all" GPUs, or a list such as "0,1"
  int threads = 0;              // 0 for one a core
  float gpu_memory = 0;         // in GB; 0 for half of what is free
};

// Each is optional, and runs on the caller's thread. To cancel the job, throw from one: the exception passes
// through, the database keeps whole photos and pairs, and another call goes on from there.
struct CollectionCallbacks {
  // `done` of `total` things are finished in this stage, which a plural such as "photos" or "pairs" names. It
  // is called with 0 as a stage begins, and then several times a second, also while `done` stands still.
  // A total of 0 is not known.
  std::function<void(const std::string& stage, std::size_t done, std::size_t total)> progress;

  // A photo is left out. The message names its file and the cause.
  std::function<void(const std::string& name, const std::string& message)> skipped;

  // A line for the user, such as what was guessed.
  std::function<void(const std::string& line)> note;
};

struct CollectionSummary {
  std::string devices;  // their names

  // Each photo is in one of these five.
  std::size_t photos_added = 0;
  std::size_t photos_kept = 0;           // were there already
  std::size_t photos_redone = 0;         // got new features in place of their old ones
  std::vector<std::string> featureless;  // the names of those that are in the database without a feature
  std::vector<std::string> skipped;      // the names of those that were left out
  double photo_seconds = 0;

  std::size_t pairs_added = 0;
  std::size_t pairs_verified = 0;    // of those
  std::size_t pairs_kept = 0;        // were there already
  std::size_t pairs_reverified = 0;  // of those, had matches and lacked a geometry
  std::size_t pairs_deleted = 0;     // by `redo`, or with the features of a photo that changed
  double pair_seconds = 0;
  double screening_seconds = 0;  // of those, to compare every photo with every other

  // The sizes of the groups that the database's verified pairs connect, the largest first, and the photos
  // that are in none. Both are empty with the pairs "none".
  std::vector<std::size_t> groups;
  std::vector<std::string> unmatched;

  // By `refine`.
  std::size_t photos_refined = 0;
  std::size_t keypoints_moved = 0;
  double refine_seconds = 0;
};

namespace collection {

// The reader of the programs, on libjpeg and OpenImageIO.
CUDASIFT_API PhotoReader DefaultReader();

}  // namespace collection

// Adds the photos in and below a folder to a database, with their cameras, features and verified pairs. It
// makes the file, or adds what that lacks. With an empty path for the photos it only matches those that the
// database has. The rows do not depend on the threads or on the GPU's memory. Throws Error for a wrong option
// or a device that fails, and std::runtime_error, naming the file, for a folder, list or database that cannot
// be used.
CUDASIFT_API CollectionSummary MakeColmapDatabase(const std::filesystem::path& photos,
                                                  const std::filesystem::path& database,
                                                  const collection::PhotoReader& reader,
                                                  const CollectionOptions& options = {},
                                                  const CollectionCallbacks& callbacks = {});

// The features of a COLMAP database, and those of new photos that fit them. Both are in this library's
// conventions and in the pixels of the file, however it was shrunk for extraction or is turned by EXIF. The
// database is only read, and is open only during a call. One thread uses the object at a time. Throws
// std::runtime_error, naming the file, for a database or photo that cannot be used.
class CUDASIFT_API ColmapFeatures {
 public:
  // The database says how its features were made, unless they are COLMAP's own or those of the first release.
  // Then new photos need `photos`, the folder of its images, on one of which the presets are tried.
  ColmapFeatures(const std::filesystem::path& database, const collection::PhotoReader& reader,
                 const std::filesystem::path& photos = {}, Device device = Device::Auto());
  ColmapFeatures(ColmapFeatures&&) noexcept;
  ColmapFeatures& operator=(ColmapFeatures&&) noexcept;
  ~ColmapFeatures();

  // Of the images that have keypoints, in sorted order.
  [[nodiscard]] const std::vector<std::string>& Names() const;

  // In the database's order, so that feature i is a model's point i of that image. The database holds no
  // response or rank. Throws Error for a name that is not among Names.
  [[nodiscard]] Features Read(const std::string& name) const;

  // Reads a photo, and extracts it as most of the database's were.
  Features Extract(const std::filesystem::path& photo);

  // For pixels of your own: the options, and the size to which longer sides were shrunk.
  Options GetOptions();
  int MaxImageSize();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cudasift
