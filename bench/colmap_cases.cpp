// sift_colmap's two phases, on views of the 12 MP photo that all overlap, in a temporary folder.
#include <unistd.h>

#include "cases.hpp"
#include "collection/colmap/add_photos.hpp"
#include "collection/matching.hpp"
#include "collection/photo/codecs/reader.hpp"
#include "collection/pipeline.hpp"
#include "common/picture.hpp"
#include "support/random.hpp"

namespace bench {
namespace {

namespace fs = collection::fs;

class Album {
 public:
  explicit Album(int count) : count_(count) {}
  Album(const Album&) = delete;
  ~Album() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  Row Decode(Bench& bench) {
    Make(bench);
    const collection::Stopwatch watch;
    InParallel(bench, [&](std::size_t i) { collection::ReadImage(photos_[i].file); });
    decode_seconds_ = watch.Seconds();
    return Once(decode_seconds_, count_);
  }

  Row Extract(Bench& bench) {
    if (photos_.empty()) Decode(bench);
    collection::Job job = MakeJob(bench);
    const auto source = collection::LocalPhotos(job);
    const collection::Stopwatch watch;
    collection::Database database(folder_ / "database.db");
    AddPhotos(job, photos_, *source, database);
    const double seconds = watch.Seconds();
    Require(job.summary.photos_added == photos_.size(), "every photo is added");
    Require(database.ReadFeatures(1).Size() == job.options.photos.max_features,
            "the features fill the budget");
    Row row = Once(seconds, count_);
    row.figures = {{"times_decoding", seconds / decode_seconds_}};
    return row;
  }

  Row Match(Bench& bench) {
    if (!fs::exists(folder_ / "database.db")) Extract(bench);
    const collection::Stopwatch watch;
    collection::Database database(folder_ / "database.db");
    collection::Job job = MakeJob(bench);
    AddPairs(job, collection::Pairs::Exhaustive(database.Images()), database);
    const double seconds = watch.Seconds();
    Require(job.summary.pairs_verified == photos_.size() * (photos_.size() - 1) / 2,
            "every pair is verified");
    Row row = Once(seconds, static_cast<int>(job.summary.pairs_added));
    row.figures = {{"pairs_per_second", row.count / seconds},
                   {"database_mb", static_cast<double>(fs::file_size(folder_ / "database.db")) / 1e6}};
    return row;
  }

 private:
  [[nodiscard]] collection::Job MakeJob(const Bench& bench) const {
    cudasift::CollectionOptions options;
    options.device = bench.device.IsGpu() ? std::to_string(bench.device.Index()) : "cpu";
    options.threads = bench.threads;
    return {folder_, options, cudasift::collection::DefaultReader(), {}};
  }

  static Row Once(double seconds, int items) {
    const double each = 1e6 * seconds / items;
    return {each, each, each, 1, items, {}, {}};
  }

  void InParallel(const Bench& bench, const std::function<void(std::size_t)>& work) const {
    collection::Pipeline<void> pipeline(count_, bench.threads, work);
    for (int i = 0; i < count_; ++i) pipeline.Next();
  }

  void Make(Bench& bench) {
    collection::MakeFolder(folder_);
    for (int i = 0; i < count_; ++i) {
      const std::string name = std::to_string(i) + ".jpg";
      photos_.push_back({folder_ / name, name});
    }
    const collection::Image photo = bench.frames.InColour("12mp");
    InParallel(bench, [&](std::size_t i) {
      support::Random random(i);
      const double angle = random.Real(-0.2F, 0.2F);
      const double zoom = random.Real(1, 1.4F);
      const auto view =
          support::ViewChange(photo.view.width, photo.view.height, angle, zoom, random.Real(-0.1F, 0.1F));
      collection::WriteImage(photos_[i].file, samples::Warp(photo, view));
    });
    sync();  // or the timed commits would wait for these files
  }

  int count_;
  fs::path folder_ = fs::temp_directory_path() / ("sift_bench." + std::to_string(getpid()));
  std::vector<collection::Input> photos_;
  double decode_seconds_ = 0;
};

}  // namespace

std::vector<Case> ColmapCases(int photos) {
  const auto album = std::make_shared<Album>(photos);
  return {{"colmap/decode", [=](Bench& bench) { return album->Decode(bench); }},
          {"colmap/extract", [=](Bench& bench) { return album->Extract(bench); }},
          {"colmap/pairs", [=](Bench& bench) { return album->Match(bench); }}};
}

}  // namespace bench
