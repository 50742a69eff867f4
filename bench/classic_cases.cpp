#include <cudaSift.h>

#include <algorithm>
#include <numeric>

#include "cases.hpp"

namespace bench {
namespace {

// On the device alone, with room for as many points as CudaSift's own sample has.
struct Points : SiftData {
  explicit Points(int room = 32768, bool host = false) : SiftData() { InitSiftData(*this, room, host); }
  Points(const Points&) = delete;
  ~Points() { FreeSiftData(*this); }
};

struct Picture : CudaImage {
  explicit Picture(const support::Image& frame) {
    Allocate(frame.width, frame.height, iAlignUp(frame.width, 128), true);
    std::copy(frame.pixels.begin(), frame.pixels.end(), h_data);
    Download();
  }
};

Row TimeExtraction(Bench& bench, const std::string& frame, float threshold) {
  Picture picture(bench.frames.Get(frame));
  const std::unique_ptr<float, void (*)(float*)> arena(AllocSiftTempMemory(picture.width, picture.height, 5),
                                                       FreeSiftTempMemory);
  Points points;
  Row row = bench.Time([&] { ExtractSift(points, picture, 5, 1.0, threshold, 0, false, arena.get()); });
  row.count = points.numPts;
  cudasift::Options options = cudasift::PresetOptions(cudasift::Preset::kClassic);
  options.threshold = threshold;
  options.max_features = points.maxPts;
  const int expected =
      cudasift::Extractor(options, bench.device).Extract(bench.frames.Get(frame).View()).Size();
  Require(row.count > 0 && row.count == expected, "the count is the classic preset's");
  return row;
}

Row TimeMatching(Bench& bench) {
  constexpr int kCount = 8192;
  Picture first(bench.frames.Get("1080p"));
  Picture second(bench.frames.SecondView("1080p"));
  Points a(kCount, true);
  Points b(kCount, true);
  ExtractSift(a, first, 5, 1.0, 0.1F);
  ExtractSift(b, second, 5, 1.0, 0.1F);
  Require(a.numPts == kCount && b.numPts == kCount, "both views fill the budget");
  SiftData resident{kCount, kCount, nullptr, a.d_data};
  Row row = bench.Time([&] { MatchSiftData(resident, b); });
  row.count = kCount;

  MatchSiftData(a, b);
  for (int i = 0; i < kCount; i += 257) {
    const SiftPoint& point = a.h_data[i];
    const auto beats = [&](const SiftPoint& other) {
      return std::inner_product(point.data, point.data + 128, other.data, 0.0) > point.score + 1e-5;
    };
    Require(point.score < 1.001 && std::none_of(b.h_data, b.h_data + kCount, beats),
            "a sample of the matches is the best");
  }
  return row;
}

}  // namespace

std::vector<Case> ClassicCases() {
  return {
      {"classic/left", [](Bench& bench) { return TimeExtraction(bench, "left", 3); }, Runs::kOnGpu},
      {"classic/1080p", [](Bench& bench) { return TimeExtraction(bench, "1080p", 1.5); }, Runs::kOnGpu},
      {"classic/match", TimeMatching, Runs::kOnGpu},
  };
}

}  // namespace bench
