// ImageMatcher, from pixels in host memory to points there.
#include <cmath>

#include "cases.hpp"

namespace bench {
namespace {

using cudasift::Effort;

Row TimeEffort(Bench& bench, Effort effort, const support::Image& a, const support::Image& b,
               const cudasift::Matrix3& truth) {
  const std::vector<Placed> first = Clip(a, bench.device, Pageable);
  const std::vector<Placed> second = Clip(b, bench.device, Pageable);
  cudasift::ImageMatcher matcher(bench.device);
  std::size_t calls = 0;
  Row row = bench.Time([&] {
    const std::size_t pair = calls++ % first.size();
    const cudasift::PointMatches found = matcher.Match(first[pair].view, second[pair].view, {effort});
    Require(found.PointsA() != nullptr && found.PointsB() != nullptr, "there are matches");
  });
  const cudasift::PointMatches found = matcher.Match(a.View(), b.View(), {effort});
  row.count = found.Size();
  std::vector<double> errors;
  for (int i = 0; i < found.Size(); ++i) {
    const support::Point to = support::Project(truth, found.PointsA()[2 * i], found.PointsA()[2 * i + 1]);
    errors.push_back(std::hypot(to.x - found.PointsB()[2 * i], to.y - found.PointsB()[2 * i + 1]));
  }
  Require(Percentile(errors, 0.9) < 3, "90% of the matches are within 3 pixels of the truth");
  row.figures = {{"median_error_px", Percentile(errors, 0.5)}};
  return row;
}

template <Effort kEffort>
Row TimeTwoViews(Bench& bench) {
  const support::Image& a = bench.frames.Get("left");
  return TimeEffort(bench, kEffort, a, bench.frames.SecondView("left"), SecondViewOf(a));
}

// The contrast is reversed, so no feature matches, and the pair is searched by its structure.
template <Effort kEffort>
Row TimeTwoSensors(Bench& bench) {
  constexpr int kSide = 500;
  const support::Image a = support::Fields(kSide, kSide, 1);
  const support::Image negative =
      support::Paint(kSide, kSide, [&](int x, int y) { return 255 - a.At(x, y); });
  const cudasift::Matrix3 truth = support::ViewChange(kSide, kSide, 1, 1.2, 0.05);
  return TimeEffort(bench, kEffort, a, support::Warp(negative, truth), truth);
}

}  // namespace

std::vector<Case> ImageMatchingCases() {
  return {
      {"images/fast", TimeTwoViews<Effort::kFast>},
      {"images/thorough", TimeTwoViews<Effort::kThorough>},
      {"images/extreme", TimeTwoViews<Effort::kExtreme>},
      {"images/thorough-searched", TimeTwoSensors<Effort::kThorough>},
      {"images/extreme-searched", TimeTwoSensors<Effort::kExtreme>},
  };
}

}  // namespace bench
