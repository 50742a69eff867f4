// COLMAP's database. A new one has the schema of COLMAP 3.8, which every later version opens; one of 3.8 to 4
// can be extended. Rows reach the file in whole images and pairs, several times a second.
#pragma once

#include <map>
#include <optional>

#include "collection/colmap/camera.hpp"
#include "collection/colmap/sqlite.hpp"
#include "collection/stopwatch.hpp"
#include "cudasift/sift.hpp"

namespace cudasift::collection {

using Id = std::int64_t;

struct StoredImage {
  Id id;
  Id camera;
  int width;
  int height;
  bool has_keypoints;
  bool has_descriptors;
};

// The first pixel's centre is (0.5, 0.5), in these and in the matrices.
struct FeatureRows {
  std::vector<std::array<float, 6>> keypoints;  // x, y, and the patch's axes row by row
  std::vector<std::uint8_t> descriptors;
};

// `first` is the lower id, and the `a` of the matches.
struct PairRows {
  Id first;
  Id second;
  std::vector<Match> matches;
  std::vector<Match> inliers;
  bool planar = false;
  std::optional<Matrix3> fundamental;
  std::optional<Matrix3> homography;
};

class Database {
 public:
  // Throws FileError, and leaves the file as it is, if that cannot be extended.
  explicit Database(const fs::path& file);

  std::map<std::string, StoredImage> Images();  // by name
  Id AddCamera(const Camera& camera);
  Id AddImage(const std::string& name, Id camera, const Exif& exif);
  void AddFeatures(Id image, const FeatureRows& features);

  // Of the keypoints only the positions, on the CPU.
  Features ReadFeatures(Id image);
  Camera ReadCamera(Id image);

  bool HasPair(Id first, Id second);
  void AddPair(const PairRows& pair);

  // What was added after the last commit is lost without this.
  void Commit();

 private:
  bool HasColumn(const char* table, const char* column);
  void CheckSchema();
  void AddFrame(Id image, Id camera);
  void CommitNowAndThen();

  Sqlite sql_;
  Stopwatch since_commit_;
};

}  // namespace cudasift::collection
