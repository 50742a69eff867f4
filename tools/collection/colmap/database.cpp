// Opening a Database, and its features. database_images.cpp and database_pairs.cpp have the rest.
#include "collection/colmap/database.hpp"

#include <cmath>

#include "collection/colmap/damage.hpp"

namespace cudasift::collection {
namespace {

// Looking for damage reads every byte, so a large file is spared that if its last run finished.
void Check(Sqlite& sql, Job* job, bool finished) {
  constexpr std::uintmax_t kQuicklyRead = 32 << 20;
  if (sql.Integer("SELECT count(*) FROM sqlite_master") == 0) return;
  const bool large = fs::file_size(sql.File()) > kQuicklyRead;
  if (!large || !finished) {
    if (large && job != nullptr) job->Begin("stored rows", 0);
    RequireUndamaged(sql, [&] {
      if (large && job != nullptr) job->Advance(0);
    });
  }
  CheckSchema(sql);
}

// Two columns are a position, and four add a scale and an angle.
KeypointRows ReadKeypointRows(Sqlite& sql, Id image) {
  KeypointRows points;
  sql.Run("SELECT rows, cols, data FROM keypoints WHERE image_id = ?", {image}, [&](const Row& row) {
    const std::vector<float> values = row.Bytes(2).As<float>();
    const std::int64_t columns = row.Integer(1);
    points.resize(row.Integer(0));
    for (std::size_t i = 0; i < points.size(); ++i) {
      const float* p = &values.at(i * columns);
      if (columns >= 6) {
        points[i] = {p[0], p[1], p[2], p[3], p[4], p[5]};
      } else {
        const float c = columns == 4 ? p[2] * std::cos(p[3]) : 1;
        const float s = columns == 4 ? p[2] * std::sin(p[3]) : 0;
        points[i] = {p[0], p[1], c, -s, s, c};
      }
    }
  });
  return points;
}

}  // namespace

const std::uint8_t* FeatureRows::Descriptors() const {
  static constexpr std::uint8_t kOfNoKeypoint = 0;
  if (keypoints.empty()) return &kOfNoKeypoint;
  return descriptors.size() == keypoints.size() * kDescriptorSize ? descriptors.data() : nullptr;
}

FeatureRows ReadFeatureRows(Sqlite& sql, Id image) {
  FeatureRows rows{ReadKeypointRows(sql, image), {}};
  sql.Run("SELECT data FROM descriptors WHERE image_id = ?", {image},
          [&](const Row& row) { rows.descriptors = row.Bytes(0).As<std::uint8_t>(); });
  return rows;
}

Features ToFeatures(const KeypointRows& rows, const std::uint8_t* descriptors) {
  std::vector<Keypoint> points;
  points.reserve(rows.size());
  for (const auto& [x, y, a, b, c, d] : rows) {
    const float scale = std::sqrt(std::abs(a * d - b * c));
    const float inverse = 1 / scale;
    points.push_back(std::isnormal(scale)
                         ? Keypoint{x, y, scale, 0, 0, {a * inverse, b * inverse, c * inverse, d * inverse}}
                         : Keypoint{x, y});
  }
  return {Device::Cpu(), static_cast<int>(points.size()), points.data(), descriptors};
}

Database::Database(const fs::path& file, Job* job)
    : sql_(file),
      transactions_(sql_, job, [&](bool finished) { Check(sql_, job, finished); }),
      schema_(CompleteSchema(sql_)) {
  GetRecord().Open();
  CompleteFrames();
  transactions_.before_commit = [this] {
    if (former_cameras_.empty()) return;
    DeleteFormerCameras();
    CompleteFrames();
  };
}

void Database::AddFeatures(Id image, const FeatureRows& features, const Origin& origin) {
  const Value count = CountOf(features.keypoints);
  sql_.Run("REPLACE INTO keypoints (image_id, rows, cols, data) VALUES (?, ?, 6, ?)",
           {image, count, Blob::Of(features.keypoints)});
  sql_.Run(schema_.descriptor_types
               ? "REPLACE INTO descriptors (image_id, type, rows, cols, data) VALUES (?, 0, ?, 128, ?)"
               : "REPLACE INTO descriptors (image_id, rows, cols, data) VALUES (?, ?, 128, ?)",
           {image, count, Blob::Of(features.descriptors)});
  GetRecord().SetOrigin(image, origin);
  transactions_.CommitIfDue(Blob::Of(features.keypoints).bytes + features.descriptors.size());
}

Features Database::ReadFeatures(Id image) {
  const FeatureRows rows = ReadFeatureRows(sql_, image);
  return ToFeatures(rows.keypoints, rows.Descriptors());
}

KeypointRows Database::ReadKeypoints(Id image) { return ReadKeypointRows(sql_, image); }

void Database::UpdateKeypoints(Id image, const KeypointRows& keypoints) {
  sql_.Run("UPDATE keypoints SET cols = 6, data = ? WHERE image_id = ?", {Blob::Of(keypoints), image});
  GetRecord().MarkRefined(image);
}

}  // namespace cudasift::collection
