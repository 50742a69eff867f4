// COLMAP's database. A new one opens in every version from 3.8 on, and one of 3.8 to 4 can be extended. Rows
// reach the file in whole images and pairs, several times a second.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "collection/colmap/camera.hpp"
#include "collection/colmap/exif.hpp"
#include "collection/colmap/record.hpp"
#include "collection/colmap/schema.hpp"
#include "collection/colmap/transactions.hpp"
#include "cudasift/sift.hpp"

namespace cudasift::collection {

struct StoredImage {
  Id id = 0;
  Id camera = 0;
  int width = 0;
  int height = 0;
  bool has_keypoints = false;
  bool has_descriptors = false;
  int features = 0;
  std::optional<Position> position = {};  // unless the database says that it is not in degrees
  bool has_prior = false;                 // a position in any system
};

// The first pixel's centre is (0.5, 0.5), in these and in the matrices.
using KeypointRows = std::vector<std::array<float, 6>>;  // x, y, and the patch's axes row by row

struct FeatureRows {
  KeypointRows keypoints;
  std::vector<std::uint8_t> descriptors;

  // Null where there are keypoints alone.
  [[nodiscard]] const std::uint8_t* Descriptors() const;
};

// The keypoints have six columns, whichever of COLMAP's forms they are stored in.
FeatureRows ReadFeatureRows(Sqlite& sql, Id image);

// On the CPU. A keypoint's angle is part of its shape. The descriptors may be null.
Features ToFeatures(const KeypointRows& rows, const std::uint8_t* descriptors);

// COLMAP's kinds of two-view geometry, with its numbers.
enum class Configuration {
  kUndefined = 0,
  kDegenerate = 1,
  kCalibrated = 2,
  kUncalibrated = 3,
  kPlanar = 4,
  kPanoramic = 5,
  kPlanarOrPanoramic = 6,
  kWatermark = 7,
  kMultiple = 8,
};

// `first` is the lower id, and the `a` of the matches.
struct PairRows {
  Id first = 0;
  Id second = 0;
  std::vector<Match> matches = {};
  std::vector<Match> inliers = {};
  Configuration configuration = Configuration::kUndefined;
  std::optional<Matrix3> fundamental = {};
  std::optional<Matrix3> essential = {};
  std::optional<Matrix3> homography = {};
  // The second camera from the first, both or neither: a quaternion as w, x, y, z, and a translation.
  std::optional<std::array<double, 4>> rotation = {};
  std::optional<Vector3> translation = {};

  // The rest is not stored.
  int scene_matches = 0;      // those outside an overlay, however few
  bool has_overlay = false;   // its matches are no inliers
  bool may_be_still = false;  // nothing else verified, and it may be the scene of a camera that stood still
};

using IdPair = std::pair<Id, Id>;  // the lower first

class Database {
 public:
  // Becomes the file's only writer, adds the tables that it lacks, and gives each image a frame, as COLMAP
  // wants from 3.12 on. Throws FileError, and leaves the file as it is, if that is locked, damaged or cannot
  // be extended. A job hears of long waits.
  explicit Database(const fs::path& file, Job* job = nullptr);

  // Images and their cameras.

  std::map<std::string, StoredImage> Images();  // by name
  std::map<Id, Id> Frames();                    // by image; those that a rig took at one moment share theirs
  StoredCamera ReadCamera(Id image);
  Id AddCamera(const StoredCamera& camera);
  Id AddImage(const std::string& name, Id camera);
  void SetCamera(Id image, Id camera);  // the former one, which is in no rig, goes with its last image
  void SetPosition(Id image, const std::optional<Position>& position);

  // Whether any of the places where COLMAP's versions keep the image's position holds one that is not this.
  bool HasOtherPosition(Id image, const std::optional<Position>& position);

  // Those that the user has joined with others in a rig.
  std::set<Id> RigCameras();

  // Features.

  // In place of any that the image has, whose pairs the caller deletes.
  void AddFeatures(Id image, const FeatureRows& features, const Origin& origin = {});

  // As ToFeatures gives them, without descriptors where the database has none.
  Features ReadFeatures(Id image);

  // In six columns, whichever of COLMAP's forms they are stored in.
  KeypointRows ReadKeypoints(Id image);

  // As many as the image has. They are recorded as refined.
  void UpdateKeypoints(Id image, const KeypointRows& keypoints);

  // Pairs. Their visitors must not write.

  bool HasPairs();
  void ForEachPair(const std::function<void(Id first, Id second)>& visit);
  std::vector<IdPair> UnverifiedPairs();  // those with matches, and no row of geometry
  std::vector<Match> ReadMatches(Id first, Id second);

  // Those with inliers, but for watermarks.
  void ForEachVerifiedPair(const std::function<void(Id first, Id second, int inliers,
                                                    const std::optional<Matrix3>& homography)>& visit);
  std::vector<Match> ReadInliers(Id first, Id second);

  void AddPair(const PairRows& pair);                 // in place of any rows that it has
  void AddPairs(const std::vector<PairRows>& pairs);  // the same, with no commit between them
  void DeleteGeometry(Id first, Id second);           // unless there are no matches to make another from

  // False if it had no rows. Nothing is committed from then on until a pair is added or the run finishes, so
  // a run that fails to choose its pairs has deleted none.
  bool DeletePair(Id first, Id second);

  // These are recorded with the next pair that is added.
  void SetMatchingFlags(const std::string& flags) { matching_flags_ = flags; }

  Record GetRecord() { return Record(sql_); }
  [[nodiscard]] const fs::path& File() const { return sql_.File(); }

  // As in Transactions. What was added after the last commit is lost without Finish.
  void Commit() { transactions_.Commit(); }
  void MakeAtomic() { transactions_.MakeAtomic(); }
  void Finish() { transactions_.Finish(); }

 private:
  [[nodiscard]] std::string WherePriorOf() const;  // the image in the first parameter
  void AddFrame(Id image, Id camera);
  void CompleteFrames();
  void InsertPair(const PairRows& pair);
  void DeleteFormerCameras();

  Sqlite sql_;
  Transactions transactions_;
  Schema schema_;
  std::set<Id> former_cameras_;  // of the images that SetCamera has moved since the last commit
  std::optional<std::string> matching_flags_;
};

}  // namespace cudasift::collection
