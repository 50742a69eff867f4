#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>

#include "cases.hpp"
#include "collection/stopwatch.hpp"
#include "support/random.hpp"

namespace bench {
namespace {

using cudasift::Extractor;
using cudasift::Features;
using cudasift::ImageView;
using cudasift::Options;

constexpr std::size_t kFeatureBytes = sizeof(cudasift::Keypoint) + cudasift::kDescriptorSize;

bool SameBytes(const Features& a, const Features& b) {
  const auto count = static_cast<std::size_t>(a.Size());
  return a.Size() == b.Size() &&
         std::memcmp(a.Keypoints(), b.Keypoints(), count * sizeof(cudasift::Keypoint)) == 0 &&
         std::memcmp(a.Descriptors(), b.Descriptors(), count * cudasift::kDescriptorSize) == 0;
}

std::vector<cudasift::StageTime> MedianStages(Extractor& extractor, const ImageView& view, int repeats) {
  std::vector<cudasift::StageTime> stages = extractor.Profile(view);
  std::vector<std::vector<double>> times(stages.size());
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const std::vector<cudasift::StageTime> profile = extractor.Profile(view);
    for (std::size_t i = 0; i < stages.size(); ++i) times[i].push_back(profile.at(i).microseconds);
  }
  for (std::size_t i = 0; i < stages.size(); ++i) stages[i].microseconds = Percentile(times[i], 0.5);
  return stages;
}

enum class Output { kResident, kOnHost };

Row TimeExtraction(const Bench& bench, const std::vector<Placed>& clip, const Options& options,
                   Output output = Output::kResident) {
  Extractor extractor(options, bench.device);
  Features features;
  ImageView view;
  std::size_t turn = 0;
  Row row = bench.Time([&] {
    view = clip[turn++ % clip.size()].view;
    features = extractor.Extract(view);
    if (output == Output::kOnHost)
      Require(features.Keypoints() && features.Descriptors(), "there are features");
  });
  row.count = Checked(features, extractor, view);
  const double pixels = 1.0 * view.width * view.height;
  row.figures = {{"us_per_megapixel", 1e6 * row.median_us / pixels},
                 {"bytes_per_pixel", static_cast<double>(extractor.ScratchBytes()) / pixels}};
  if (bench.stages) row.stages = MedianStages(extractor, view, std::min(row.repeats, 25));
  return row;
}

Case OneFrame(const std::string& name, const std::string& frame, const Options& options = {}) {
  return {name, [=](Bench& bench) {
            return TimeExtraction(bench, Clip(bench.frames.Get(frame), bench.device), options);
          }};
}

// Copies of the photo side by side, to show how time and memory grow.
Case Mosaic(const std::string& name, int width, int height) {
  const auto run = [=](Bench& bench) {
    const support::Image mosaic = support::Tiled(bench.frames.Get("12mp"), width, height);
    return TimeExtraction(bench, Clip(mosaic, bench.device), {});
  };
  return {name, run};
}

Row Resized(Bench& bench) {
  std::vector<Placed> clip = Clip(bench.frames.Get("12mp"), bench.device);
  for (Placed& photo : clip) {
    photo.view.resized_width = 3200;
    photo.view.resized_height = 2400;
  }
  return TimeExtraction(bench, clip, {});
}

// A thermal camera's narrow range in 16 bits, which extraction must find. `fill` columns are 0.
Row Deep(Bench& bench, int fill) {
  std::vector<Placed> clip = Clip(bench.frames.Get("1080p"), bench.device, Pageable);
  for (Placed& frame : clip) {
    const auto* bytes = static_cast<const std::uint8_t*>(frame.view.data);
    const int width = frame.view.width;
    const auto samples = std::make_shared<support::Raster<std::uint16_t>>(support::Paint<std::uint16_t>(
        width, frame.view.height,
        [&](int x, int y) { return x < fill ? 0 : 29000 + 4 * bytes[y * width + x]; }));
    frame.copy = bench.device.IsGpu() ? gpu::CopyToDevice(samples->pixels.data(), 2 * samples->pixels.size())
                                      : gpu::Buffer(samples, samples->pixels.data());
    frame.view.data = frame.copy.get();
    frame.view.type = cudasift::SampleType::kUint16;
  }
  return TimeExtraction(bench, clip, {});
}

// Tens of thousands of extrema, all of one rank.
Row Checkerboard(Bench& bench) {
  return TimeExtraction(bench, Clip(support::Checkerboard(1920, 1080, 6), bench.device), {});
}

Row Batch(Bench& bench) {
  constexpr int kBatch = 16;
  std::vector<Placed> frames;
  std::vector<ImageView> views;
  while (views.size() < kBatch) {
    for (const Placed& frame : Clip(bench.frames.Get("1080p"), bench.device))
      views.push_back(frames.emplace_back(frame).view);
  }
  Extractor extractor({}, bench.device);
  std::vector<Features> batch;
  const auto extract = [&] {
    std::rotate(views.begin(), views.begin() + 1, views.end());
    batch = extractor.Extract(views);
  };
  Row row = bench.Time(extract, kBatch);
  row.count = Checked(batch.back(), extractor, views.back());
  for (int i = 4; i < kBatch; ++i) Require(SameBytes(batch[i], batch[i - 4]), "equal frames agree");
  return row;
}

Row FromPinned(Bench& bench) {
  return TimeExtraction(bench, Clip(bench.frames.Get("1080p"), bench.device, Pinned), {}, Output::kOnHost);
}

Row FromPageable(Bench& bench) {
  return TimeExtraction(bench, Clip(bench.frames.Get("1080p"), bench.device, Pageable), {}, Output::kOnHost);
}

Row BareCopies(Bench& bench) {
  const int count = Options().max_features;
  Row row = bench.Time(gpu::BareCopies(bench.frames.Get("1080p").pixels.size(), count * kFeatureBytes));
  row.count = count;
  return row;
}

ImageView Crop(ImageView view, int width, int height) {
  view.stride = view.width;
  view.width = width;
  view.height = height;
  return view;
}

// A crop of any size from a quarter of each side to all of it.
ImageView RandomCrop(const ImageView& view, support::Random& random) {
  const int width = random.Int(view.width / 4, view.width);
  return Crop(view, width, random.Int(view.height / 4, view.height));
}

// As a folder from a few cameras, upright and on their side.
Row MixedSizes(Bench& bench) {
  const Placed photo = Resident(bench.frames.Get("12mp"), bench.device);
  std::vector<ImageView> views;
  double pixels = 0;
  for (const auto& [width, height] : {std::pair{1920, 1080},
                                      {4000, 3000},
                                      {640, 480},
                                      {1080, 1920},
                                      {3000, 2000},
                                      {1280, 960},
                                      {2000, 3000},
                                      {1600, 1200}}) {
    views.push_back(Crop(photo.view, width, height));
    pixels += width * height;
  }
  Extractor extractor({}, bench.device);
  Features features;
  const auto extract_all = [&] {
    for (const ImageView& view : views) features = extractor.Extract(view);
  };
  Row row = bench.Time(extract_all, static_cast<int>(views.size()));
  row.count = Checked(features, extractor, views.back());
  row.figures = {{"us_per_megapixel", 1e6 * row.median_us * static_cast<double>(views.size()) / pixels}};
  return row;
}

// As a folder of cropped photos, where a size hardly ever comes twice.
Row NewSizes(Bench& bench) {
  const Placed frame = Resident(bench.frames.Get("1080p"), bench.device);
  support::Random random(1);
  Extractor extractor({}, bench.device);
  ImageView view;
  Features features;
  Row row = bench.Time([&] {
    view = RandomCrop(frame.view, random);
    features = extractor.Extract(view);
  });
  row.count = Checked(features, extractor, view);
  return row;
}

double HostMegabytes() {
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / 1e6;
}

Row Soak(Bench& bench, int frames) {
  const ImageView whole = bench.frames.Get("1080p").View();
  Extractor extractor({}, bench.device);
  support::Random random(1);
  Features features = extractor.Extract(whole);
  Row row;
  const auto note_memory = [&](const std::string& when) {
    row.figures.emplace_back("host_mb_" + when, HostMegabytes());
    if (bench.device.IsGpu())
      row.figures.emplace_back("gpu_mb_" + when, static_cast<double>(gpu::UsedBytes()) / 1e6);
  };
  std::vector<double> times(frames);
  const int warm_up = frames / 100;
  for (int frame = -warm_up; frame < frames; ++frame) {
    if (frame == 0) note_memory("before");
    const ImageView view = RandomCrop(whole, random);
    const collection::Stopwatch watch;
    features = extractor.Extract(view);
    Require(features.Descriptors() != nullptr, "every frame has features");
    if (frame >= 0) times[frame] = 1e6 * watch.Seconds();
  }
  note_memory("after");
  row.first_us = times.front();
  row.median_us = Percentile(times, 0.5);
  row.p95_us = Percentile(times, 0.95);
  row.repeats = frames;
  row.count = Checked(extractor.Extract(whole), extractor, whole);
  return row;
}

}  // namespace

int Checked(const Features& features, const Extractor& extractor, const ImageView& view) {
  const int count = features.Size();
  Require(count > 0 && count <= extractor.GetOptions().max_features, "there are features, within the budget");
  const bool resized = view.resized_width > 0;
  const auto width = static_cast<float>(resized ? view.resized_width : view.width);
  const auto height = static_cast<float>(resized ? view.resized_height : view.height);
  const auto inside = [&](const cudasift::Keypoint& point) {
    return point.x >= 0 && point.x <= width - 1 && point.y >= 0 && point.y <= height - 1 && point.scale > 0;
  };
  Require(std::all_of(features.Keypoints(), features.Keypoints() + count, inside), "all lie in the image");
  Require(SameBytes(features, Extractor(extractor.GetOptions(), extractor.GetDevice()).Extract(view)),
          "a new extractor gives the same bytes");
  return count;
}

std::vector<Case> ExtractionCases() {
  Options small_budget;
  small_budget.max_features = 2048;
  Options upscaled;
  upscaled.upscale = true;
  Options spread;
  spread.spread = true;
  spread.threshold = 0;
  return {
      {"graph/empty", [](Bench& bench) { return bench.Time(gpu::EmptyGraph()); }, Runs::kOnGpu},
      {"copy/1080p", BareCopies, Runs::kOnGpu},
      OneFrame("extract/1080p", "1080p"),
      {"extract/1080p-batch16", Batch},
      {"extract/1080p-16bit", [](Bench& bench) { return Deep(bench, 0); }},
      {"extract/1080p-16bit-holes", [](Bench& bench) { return Deep(bench, 200); }},
      {"extract/1080p-host", FromPinned, Runs::kOnGpu},
      {"extract/1080p-pageable", FromPageable, Runs::kOnGpu},
      OneFrame("extract/1080p-quality", "1080p", cudasift::PresetOptions(cudasift::Preset::kQuality)),
      OneFrame("extract/1080p-standard", "1080p", cudasift::PresetOptions(cudasift::Preset::kStandard)),
      OneFrame("extract/1080p-spread", "1080p", spread),
      {"extract/1080p-checkerboard", Checkerboard},
      OneFrame("extract/vga", "vga", small_budget),
      OneFrame("extract/12mp", "12mp"),
      OneFrame("extract/12mp-upscaled", "12mp", upscaled),
      OneFrame("extract/12mp-precise", "12mp", cudasift::PresetOptions(cudasift::Preset::kPrecise)),
      {"extract/12mp-resized", Resized},
      Mosaic("extract/48mp", 8000, 6000),
      Mosaic("extract/120mp", 12000, 10000),
      {"stream/mixed-sizes", MixedSizes},
      {"stream/new-sizes", NewSizes},
  };
}

Case SoakCase(int frames) {
  return {"soak", [=](Bench& bench) { return Soak(bench, frames); }};
}

}  // namespace bench
