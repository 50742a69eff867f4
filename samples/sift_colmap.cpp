// From a folder of photos to a database that `colmap mapper` reads.
#include <cstdio>

#include "colmap/matching.hpp"
#include "colmap/photos.hpp"

namespace samples::colmap {
namespace {

struct Flags {
  PhotoFlags photos;
  std::string database;
  std::string masks;
  std::string pairs = "exhaustive";
  int overlap = 10;
};

int Run(const Flags& flags) {
  // All that can be wrong is found before the database is touched.
  const cudasift::Options options = flags.photos.ToOptions();
  std::vector<Input> inputs = ListImages(flags.photos.folder);
  AssignMasks(flags.masks, inputs);
  const std::vector<cudasift::Device> devices = flags.photos.devices.Several();
  auto extractors = std::make_unique<Extractors>(options, TwiceEachGpu(devices));
  std::optional<Database> database;
  if (fs::exists(flags.database)) database.emplace(flags.database);
  NamePairs listed;
  if (flags.pairs != "exhaustive" && flags.pairs != "sequential") {
    std::set<std::string> known;
    for (const Input& input : inputs) known.insert(input.name);
    for (const auto& [name, image] : database ? database->Images() : Pairs::Images()) known.insert(name);
    listed = ReadPairList(flags.pairs, known);
  }
  if (!database) database.emplace(flags.database);
  std::printf("device: %s\n", NameDevices(devices).c_str());

  Stopwatch watch;
  const PhotoCounts photos = AddPhotos(flags.photos, inputs, *extractors, *database);
  const double photo_seconds = watch.Lap();
  extractors.reset();

  const Pairs::Images images = database->Images();
  const Pairs pairs = flags.pairs == "exhaustive"   ? Pairs::Exhaustive(images)
                      : flags.pairs == "sequential" ? Pairs::Sequential(images, flags.overlap)
                                                    : Pairs::Listed(images, listed);
  const PairCounts matched = AddPairs(pairs, devices, *database);
  std::printf("photos: %zu added in %.1f s, %zu there already, %zu skipped\n", photos.added, photo_seconds,
              photos.kept, photos.skipped);
  std::printf("pairs: %zu matched in %.1f s, %zu of them verified, %zu there already\n", matched.added,
              watch.Lap(), matched.verified, matched.kept);
  if (photos.skipped == inputs.size())
    throw FileError(flags.photos.folder, "holds no image that can be used");
  return 0;
}

}  // namespace
}  // namespace samples::colmap

int main(int argc, char** argv) {
  samples::colmap::Flags flags;
  samples::colmap::PhotoFlags& photos = flags.photos;
  samples::CommandLine command_line("sift_colmap",
                                    "Makes a COLMAP database from a folder of photos, or adds to one.");
  command_line.Add("IMAGE_DIR", photos.folder, "The photos, in it and below it");
  command_line.Add("DATABASE", flags.database, "The file to make or to extend");
  photos.extraction.AddTo(command_line);
  photos.devices.AddTo(command_line, samples::DeviceFlags::Count::kSeveral);
  command_line.Add("--single-camera", photos.single_camera, "All photos share one camera");
  command_line.Add("--camera-model", photos.camera_model, samples::colmap::CameraModelNames(),
                   "COLMAP's name");
  command_line.Add("--max-image-size", photos.max_image_size, 1, cudasift::kMaxSide,
                   "Longer sides are shrunk to this");
  command_line.Add("--masks", flags.masks, samples::kMasksHelp);
  command_line.Add("--pairs", flags.pairs, "exhaustive, sequential, or a file with two names a line");
  command_line.Add("--overlap", flags.overlap, 1, 100000,
                   "How many later photos sequential matches each with");
  return command_line.Run(argc, argv, [&] { return samples::colmap::Run(flags); });
}
