// Tracker, on resident frames of a camera that sways, turns and zooms, with noise and a bar that sweeps
// across.
#include <algorithm>
#include <cmath>

#include "cases.hpp"

namespace bench {
namespace {

constexpr int kFrames = 12;  // they form a loop

cudasift::Matrix3 CameraAt(const support::Image& scene, int frame) {
  const double phase = 2 * M_PI * frame / kFrames;
  cudasift::Matrix3 view =
      support::ViewChange(scene.width, scene.height, 0.02 * std::sin(phase), 1.15 + 0.02 * std::cos(phase));
  view[2] += 40 * std::cos(phase);
  view[5] += 25 * std::sin(phase);
  return view;
}

Row TimeTracking(Bench& bench, const std::string& name) {
  const support::Image& scene = bench.frames.Get(name);
  const support::Image noise = support::Noise(scene.width, scene.height + kFrames);
  std::vector<support::Image> images;
  std::vector<Placed> frames;
  images.reserve(kFrames);
  for (int k = 0; k < kFrames; ++k) {
    const support::Image view = support::Warp(scene, CameraAt(scene, k));
    images.push_back(support::Paint(scene.width, scene.height, [&](int x, int y) {
      return (x * kFrames / scene.width == k ? 90 : view.At(x, y) * 15 / 16) + noise.At(x, y + k) / 32;
    }));
    frames.push_back(Resident(images.back(), bench.device));
  }

  cudasift::Tracker tracker({}, bench.device);
  int turn = 0;
  Row row = bench.Time([&] { tracker.Track(frames[turn++ % kFrames].view); });

  // After a whole loop each track must be where it was.
  const cudasift::Tracks first = tracker.Track(frames[turn++ % kFrames].view);
  cudasift::Tracks last;
  for (int k = 0; k < kFrames; ++k) last = tracker.Track(frames[turn++ % kFrames].view);
  row.count = last.Size();
  std::vector<double> errors;
  for (int i = 0; i < last.Size(); ++i) {
    const auto j = std::find(first.Ids(), first.Ids() + first.Size(), last.Ids()[i]) - first.Ids();
    if (j == first.Size()) continue;
    errors.push_back(std::hypot(last.Points()[2 * i] - first.Points()[2 * j],
                                last.Points()[2 * i + 1] - first.Points()[2 * j + 1]));
  }
  Require(2 * errors.size() > static_cast<std::size_t>(first.Size()), "most tracks last a loop");
  Require(Percentile(errors, 0.9) < 1, "90% of them come back to within a pixel");
  row.figures = {{"tracks_lasting", errors.size()}, {"p90_error_px", Percentile(errors, 0.9)}};
  return row;
}

}  // namespace

std::vector<Case> TrackingCases() {
  return {{"track/1080p", [](Bench& bench) { return TimeTracking(bench, "1080p"); }}};
}

}  // namespace bench
