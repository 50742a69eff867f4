// ImageMatcher, from pixels in host memory to points there.
#include <cmath>

#include "cases.hpp"

namespace bench {
namespace {

using cudasift::Effort;

Row TimeEffort(Bench& bench, Effort effort) {
  const support::Image& a = bench.frames.Get("left");
  const support::Image& b = bench.frames.SecondView("left");
  cudasift::ImageMatcher matcher(bench.device);
  cudasift::PointMatches found;
  Row row = bench.Time([&] {
    found = matcher.Match(a.View(), b.View(), {effort});
    Require(found.PointsA() != nullptr && found.PointsB() != nullptr, "there are matches");
  });
  row.count = found.Size();
  const cudasift::Matrix3 truth = SecondViewOf(a);
  std::vector<double> errors;
  for (int i = 0; i < found.Size(); ++i) {
    const support::Point to = support::Project(truth, found.PointsA()[2 * i], found.PointsA()[2 * i + 1]);
    errors.push_back(std::hypot(to.x - found.PointsB()[2 * i], to.y - found.PointsB()[2 * i + 1]));
  }
  Require(Percentile(errors, 0.9) < 3, "90% of the matches are within 3 pixels of the truth");
  row.figures = {{"median_error_px", Percentile(errors, 0.5)}};
  return row;
}

}  // namespace

std::vector<Case> ImageMatchingCases() {
  return {
      {"images/fast", [](Bench& bench) { return TimeEffort(bench, Effort::kFast); }},
      {"images/thorough", [](Bench& bench) { return TimeEffort(bench, Effort::kThorough); }},
      {"images/extreme", [](Bench& bench) { return TimeEffort(bench, Effort::kExtreme); }},
  };
}

}  // namespace bench
