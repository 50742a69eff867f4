#include "cudasift/collection.hpp"

#include "collection/colmap/add_photos.hpp"
#include "collection/matching.hpp"
#include "collection/photo/video.hpp"

namespace cudasift {
namespace collection {
namespace {

void Run(Job& job, const fs::path& file) {
  // All that can be wrong is found before the database is touched.
  const CollectionOptions& options = job.options;
  std::unique_ptr<PhotoSource> source = LocalPhotos(job);
  std::vector<Input> inputs = ListImages(job.folder, [&](const std::string& line) { job.Note(line); });
  AssignMasks(options.masks, inputs, [&](const std::string& line) { job.Note(line); });
  std::optional<Database> database;
  if (fs::exists(file)) database.emplace(file);
  NamePairs listed;
  if (options.pairs != "exhaustive" && options.pairs != "sequential") {
    std::set<std::string> known;
    for (const Input& input : inputs) known.insert(input.name);
    for (const auto& [name, image] : database ? database->Images() : Pairs::Images()) known.insert(name);
    listed = ReadPairList(options.pairs, known);
  }
  if (!database) database.emplace(file);

  Stopwatch watch;
  AddPhotos(job, inputs, *source, *database);
  job.summary.photo_seconds = watch.Lap();
  source.reset();

  const Pairs::Images images = database->Images();
  const Pairs pairs = options.pairs == "exhaustive"   ? Pairs::Exhaustive(images)
                      : options.pairs == "sequential" ? Pairs::Sequential(images, options.overlap)
                                                      : Pairs::Listed(images, listed);
  AddPairs(job, pairs, *database);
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
