#include "collection/colmap/database.hpp"

namespace cudasift::collection {
namespace {

constexpr Id kIdLimit = 2147483647;
constexpr std::int64_t kFirstUnknownVersion = 5000000;

// COLMAP's numbers for the kinds of two-view geometry.
enum Configuration : std::int64_t { kUndefined = 0, kUncalibrated = 3, kPlanarOrPanoramic = 6 };

void CreateSchema(Sqlite& sql) {
  const std::string matrix = "rows INTEGER NOT NULL, cols INTEGER NOT NULL, data BLOB";
  const std::string of_image = " (image_id INTEGER PRIMARY KEY NOT NULL, " + matrix +
                               ", FOREIGN KEY(image_id) REFERENCES images(image_id) ON DELETE CASCADE)";
  const std::string of_pair = " (pair_id INTEGER PRIMARY KEY NOT NULL, " + matrix;
  sql.Run(
      "CREATE TABLE cameras (camera_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, model INTEGER NOT NULL, "
      "width INTEGER NOT NULL, height INTEGER NOT NULL, params BLOB, prior_focal_length INTEGER NOT NULL)");
  sql.Run(
      "CREATE TABLE images (image_id INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL, name TEXT NOT NULL UNIQUE, "
      "camera_id INTEGER NOT NULL, prior_qw REAL, prior_qx REAL, prior_qy REAL, prior_qz REAL, prior_tx "
      "REAL, "
      "prior_ty REAL, prior_tz REAL, CONSTRAINT image_id_check CHECK(image_id >= 0 AND image_id < "
      "2147483647), "
      "FOREIGN KEY(camera_id) REFERENCES cameras(camera_id))");
  sql.Run("CREATE UNIQUE INDEX index_name ON images(name)");
  sql.Run("CREATE TABLE keypoints" + of_image);
  sql.Run("CREATE TABLE descriptors" + of_image);
  sql.Run("CREATE TABLE matches" + of_pair + ")");
  sql.Run("CREATE TABLE two_view_geometries" + of_pair +
          ", config INTEGER NOT NULL, F BLOB, E BLOB, H BLOB, qvec BLOB, tvec BLOB)");
  sql.Run("PRAGMA user_version = 3800");
}

template <class Values>
Value CountOf(const Values& values) {
  return static_cast<std::int64_t>(values.size());
}

Value MatrixOf(const std::optional<Matrix3>& matrix) { return matrix ? Value(Blob::Of(*matrix)) : nullptr; }

}  // namespace

Database::Database(const fs::path& file) : sql_(file) {
  const bool fresh = sql_.Integer("SELECT count(*) FROM sqlite_master") == 0;
  fresh ? sql_.Run("PRAGMA page_size = 16384") : CheckSchema();
  // A new database keeps the rollback journal, which writes new rows once where a log writes them twice. Its
  // cache holds a transaction, so that readers are locked out only while that is committed.
  sql_.Run("PRAGMA cache_size = -65536");
  sql_.Run("PRAGMA synchronous = NORMAL");
  sql_.Run("BEGIN IMMEDIATE");
  if (fresh) CreateSchema(sql_);
  Commit();
}

bool Database::HasColumn(const char* table, const char* column) {
  return sql_.Integer("SELECT count(*) FROM pragma_table_info(?) WHERE name = ?",
                      {std::string_view(table), std::string_view(column)}) > 0;
}

void Database::CheckSchema() {
  const auto refuse = [&](const std::string& reason) {
    throw FileError(sql_.File(), "cannot be extended: " + reason);
  };
  if (sql_.Integer("PRAGMA user_version") >= kFirstUnknownVersion)
    refuse("it is from a COLMAP later than version 4");
  const std::map<std::string, std::vector<const char*>> needed = {
      {"cameras", {"camera_id", "model", "width", "height", "params", "prior_focal_length"}},
      {"images", {"image_id", "name", "camera_id"}},
      {"keypoints", {"image_id", "rows", "cols", "data"}},
      {"descriptors", {"image_id", "rows", "cols", "data"}},
      {"matches", {"pair_id", "rows", "cols", "data"}},
      {"two_view_geometries", {"pair_id", "rows", "cols", "data", "config", "F", "H"}}};
  for (const auto& [table, columns] : needed) {
    for (const char* column : columns) {
      if (!HasColumn(table.c_str(), column)) refuse("it lacks COLMAP's column " + table + "." + column);
    }
    const auto check_required = [&, &table = table, &columns = columns](const Row& row) {
      const std::string name = row.Text(0);
      const bool known =
          std::count(columns.begin(), columns.end(), name) > 0 || (table == "descriptors" && name == "type");
      if (!known) refuse(("it needs values for the unknown column " + table).append(".").append(name));
    };
    sql_.Run(R"(SELECT name FROM pragma_table_info(?) WHERE "notnull" AND dflt_value IS NULL)", {table},
             check_required);
  }
  const std::string other_type = HasColumn("descriptors", "type") ? " OR type != 0" : "";
  if (sql_.Integer("SELECT count(*) FROM descriptors WHERE rows > 0 AND (cols != 128" + other_type + ")") >
      0) {
    refuse("it holds descriptors that are not SIFT's");
  }
  if (sql_.Integer("SELECT count(*) FROM descriptors d LEFT JOIN keypoints k USING (image_id) WHERE k.rows "
                   "IS NOT d.rows "
                   "OR (d.rows > 0 AND (k.cols < 2 OR length(k.data) IS NOT 4 * k.rows * k.cols OR "
                   "length(d.data) IS NOT 128 * d.rows))") > 0) {
    refuse("its keypoints and descriptors do not fit each other");
  }
}

void Database::Commit() {
  sql_.Run("COMMIT");
  sql_.Run("BEGIN IMMEDIATE");
  since_commit_.Lap();
}

void Database::CommitNowAndThen() {
  if (since_commit_.Seconds() > 0.1) Commit();
}

std::map<std::string, StoredImage> Database::Images() {
  std::map<std::string, StoredImage> images;
  sql_.Run(
      "SELECT name, image_id, camera_id, width, height, image_id IN (SELECT image_id FROM keypoints), "
      "image_id IN (SELECT image_id FROM descriptors) FROM images LEFT JOIN cameras USING (camera_id)",
      {}, [&](const Row& row) {
        images[row.Text(0)] = {row.Integer(1),
                               row.Integer(2),
                               static_cast<int>(row.Integer(3)),
                               static_cast<int>(row.Integer(4)),
                               row.Integer(5) != 0,
                               row.Integer(6) != 0};
      });
  return images;
}

Id Database::AddCamera(const Camera& camera) {
  return sql_.Insert(
      "INSERT INTO cameras (model, width, height, params, prior_focal_length) VALUES (?, ?, ?, ?, ?)",
      {Id{camera.model}, Id{camera.width}, Id{camera.height}, Blob::Of(camera.parameters),
       Id{camera.knows_focal_length}});
}

// Once a database has rigs, COLMAP wants every image in a frame of one. Sensor type 0 is a camera.
void Database::AddFrame(Id image, Id camera) {
  if (!HasColumn("frames", "rig_id") || sql_.Integer("SELECT EXISTS (SELECT 1 FROM rigs)") == 0) return;
  Id rig = sql_.Integer(
      "SELECT rig_id FROM rigs WHERE ref_sensor_id = ?1 AND ref_sensor_type = 0 UNION "
      "SELECT rig_id FROM rig_sensors WHERE sensor_id = ?1 AND sensor_type = 0",
      {camera});
  if (rig == 0)
    rig = sql_.Insert("INSERT INTO rigs (ref_sensor_id, ref_sensor_type) VALUES (?, 0)", {camera});
  const Id frame = sql_.Insert("INSERT INTO frames (rig_id) VALUES (?)", {rig});
  sql_.Run("INSERT INTO frame_data (frame_id, data_id, sensor_id, sensor_type) VALUES (?, ?, ?, 0)",
           {frame, image, camera});
}

Id Database::AddImage(const std::string& name, Id camera, const Exif& exif) {
  const Id image = sql_.Insert("INSERT INTO images (name, camera_id) VALUES (?, ?)", {name, camera});
  if (exif.position && HasColumn("images", "prior_tx")) {
    const auto [north, east, up] = *exif.position;
    sql_.Run("UPDATE images SET prior_tx = ?, prior_ty = ?, prior_tz = ? WHERE image_id = ?",
             {north, east, up, image});
  }
  AddFrame(image, camera);
  return image;
}

void Database::AddFeatures(Id image, const FeatureRows& features) {
  const Value count = CountOf(features.keypoints);
  sql_.Run("INSERT INTO keypoints (image_id, rows, cols, data) VALUES (?, ?, 6, ?)",
           {image, count, Blob::Of(features.keypoints)});
  sql_.Run(HasColumn("descriptors", "type")
               ? "INSERT INTO descriptors (image_id, type, rows, cols, data) VALUES (?, 0, ?, 128, ?)"
               : "INSERT INTO descriptors (image_id, rows, cols, data) VALUES (?, ?, 128, ?)",
           {image, count, Blob::Of(features.descriptors)});
  CommitNowAndThen();
}

Features Database::ReadFeatures(Id image) {
  Features features;
  sql_.Run(
      "SELECT k.rows, k.cols, k.data, d.data FROM keypoints k JOIN descriptors d USING (image_id) WHERE "
      "image_id = ?",
      {image}, [&](const Row& row) {
        const std::vector<float> values = row.Bytes(2).As<float>();
        std::vector<Keypoint> points(row.Integer(0));
        const std::int64_t step = row.Integer(1);
        for (std::size_t i = 0; i < points.size(); ++i)
          points[i] = {values.at(i * step), values.at(i * step + 1)};
        features = {Device::Cpu(), static_cast<int>(points.size()), points.data(),
                    static_cast<const std::uint8_t*>(row.Bytes(3).data)};
      });
  return features;
}

Camera Database::ReadCamera(Id image) {
  Camera camera{};
  sql_.Run(
      "SELECT model, width, height, params, prior_focal_length FROM images JOIN cameras USING (camera_id) "
      "WHERE image_id = ?",
      {image}, [&](const Row& row) {
        camera = {static_cast<int>(row.Integer(0)), static_cast<int>(row.Integer(1)),
                  static_cast<int>(row.Integer(2)), row.Bytes(3).As<double>(), row.Integer(4) != 0};
      });
  return camera;
}

// Matches without a geometry, from another tool, count too: they are kept as they are.
bool Database::HasPair(Id first, Id second) {
  return sql_.Integer(
             "SELECT 1 FROM matches WHERE pair_id = ?1 UNION ALL SELECT 1 FROM two_view_geometries WHERE "
             "pair_id = ?1",
             {first * kIdLimit + second}) != 0;
}

void Database::AddPair(const PairRows& pair) {
  const Id id = pair.first * kIdLimit + pair.second;
  const std::int64_t kind = pair.inliers.empty() ? kUndefined
                            : pair.planar        ? kPlanarOrPanoramic
                                                 : kUncalibrated;
  sql_.Run("INSERT INTO matches (pair_id, rows, cols, data) VALUES (?, ?, 2, ?)",
           {id, CountOf(pair.matches), Blob::Of(pair.matches)});
  sql_.Run(
      "INSERT INTO two_view_geometries (pair_id, rows, cols, data, config, F, H) VALUES (?, ?, 2, ?, ?, ?, "
      "?)",
      {id, CountOf(pair.inliers), Blob::Of(pair.inliers), kind, MatrixOf(pair.fundamental),
       MatrixOf(pair.homography)});
  CommitNowAndThen();
}

}  // namespace cudasift::collection
