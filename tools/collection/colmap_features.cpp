// ColmapFeatures of collection.hpp.
#include <algorithm>

#include "collection/colmap/recipe.hpp"
#include "collection/options.hpp"
#include "collection/photo_source.hpp"
#include "cudasift/collection.hpp"

namespace cudasift {

using namespace collection;

struct ColmapFeatures::State {
  // The job's options become those of the stored features.
  Extractors& Fitted() {
    if (!extractors) {
      Sqlite sql(database, Sqlite::Use::kRead);
      AdoptRecipe(job, sql);
      extractors.emplace(ExtractorOptions(job.options), job.devices);
    }
    return *extractors;
  }

  fs::path database;
  Job job;
  std::vector<std::string> names = {};
  std::optional<Extractors> extractors = {};
};

ColmapFeatures::ColmapFeatures(const fs::path& database, const PhotoReader& reader, const fs::path& photos,
                               Device device) {
  CollectionOptions options;
  options.device = "cpu";
  state_ = std::make_unique<State>(State{fs::absolute(database), Job(photos, options, reader, {})});
  state_->job.devices = {device};
  Sqlite sql(database, Sqlite::Use::kRead);
  if (!sql.HasTable("keypoints")) throw FileError(database, "is no COLMAP database");
  CheckSchema(sql);
  sql.Run("SELECT name FROM images JOIN keypoints USING (image_id) ORDER BY name", {},
          [&](const Row& row) { state_->names.push_back(row.Text(0)); });
}

ColmapFeatures::ColmapFeatures(ColmapFeatures&&) noexcept = default;
ColmapFeatures& ColmapFeatures::operator=(ColmapFeatures&&) noexcept = default;
ColmapFeatures::~ColmapFeatures() = default;

const std::vector<std::string>& ColmapFeatures::Names() const { return state_->names; }

Features ColmapFeatures::Read(const std::string& name) const {
  Sqlite sql(state_->database, Sqlite::Use::kRead);
  const Id image =
      sql.Integer("SELECT image_id FROM images JOIN keypoints USING (image_id) WHERE name = ?", {name});
  if (image == 0) throw UsageError(state_->database.string() + " has no keypoints of " + name);
  const FeatureRows rows = ReadFeatureRows(sql, image);
  std::vector<Keypoint> points(rows.keypoints.size());
  std::transform(rows.keypoints.begin(), rows.keypoints.end(), points.begin(), FromRow);
  return {state_->job.devices[0], static_cast<int>(points.size()), points.data(), rows.Descriptors()};
}

Features ColmapFeatures::Extract(const fs::path& photo) {
  Extractors& extractors = state_->Fitted();
  const Job& job = state_->job;
  std::vector<Keypoint> points;
  const FeatureRows rows =
      ExtractPhoto(job.options, job.reader, {photo, ""}, extractors, 0, &points).features;
  return {job.devices[0], static_cast<int>(points.size()), points.data(), rows.Descriptors()};
}

Options ColmapFeatures::GetOptions() {
  state_->Fitted();
  return ExtractorOptions(state_->job.options);
}

int ColmapFeatures::MaxImageSize() {
  state_->Fitted();
  return state_->job.options.max_image_size;
}

}  // namespace cudasift
