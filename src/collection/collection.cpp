#include "cudasift/collection.hpp"

#include "collection/colmap/add_photos.hpp"
#include "collection/colmap/stored_pairs.hpp"
#include "collection/pair_step.hpp"
#include "collection/photo/video.hpp"

namespace cudasift {
namespace collection {
namespace {

void Run(Job& job, const fs::path& file) {
  // All that can be wrong is found before the database is touched.
  const CollectionOptions& options = job.options;
  const std::vector<Input> inputs = FindPhotos(job);
  std::optional<Database> database;
  if (fs::exists(file)) database.emplace(file);
  if (inputs.empty() && !database) throw SystemError(file, "read", ENOENT);
  PairStep pairs(job, inputs, database ? database->Images() : std::map<std::string, StoredImage>(),
                 LocalPairWorkers(options, job.devices));
  std::unique_ptr<PhotoSource> source = LocalPhotos(
      job, [&](const Input& input, const Photo& photo) { pairs.Offer(input.name, photo.features); });
  if (!database) database.emplace(file);

  Stopwatch watch;
  AddPhotos(job, inputs, *source, *database);
  job.summary.photo_seconds = watch.Lap();
  source.reset();

  ReviewPairs(job, *database);
  pairs.Run(*database);
  job.summary.pair_seconds = watch.Lap();
}

}  // namespace
}  // namespace collection

CollectionSummary MakeColmapDatabase(const std::filesystem::path& photos,
                                     const std::filesystem::path& database,
                                     const collection::PhotoReader& reader, const CollectionOptions& options,
                                     const CollectionCallbacks& callbacks) {
  collection::Job job(photos, options, reader, callbacks);
  collection::ExtractFrames(job);
  collection::Run(job, database);
  return job.summary;
}

}  // namespace cudasift
