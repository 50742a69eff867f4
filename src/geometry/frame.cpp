#include "geometry/frame.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "geometry/sample.hpp"

namespace cudasift::detail {
namespace {

constexpr int kMaxSampled = 127;  // a frame need not be exact

// 0 if there are none.
double Median(std::vector<double>& values) {
  if (values.empty()) return 0;
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace

Scatter ScatterOf(const double* points, int count, int dimensions) {
  std::vector<const double*> sample;
  for (int i = 0; i < count && sample.size() < kMaxSampled; ++i) {
    const double* point = points + std::ptrdiff_t{dimensions} * math::Scattered(i, count);
    if (std::all_of(point, point + dimensions, [](double x) { return std::isfinite(x); }))
      sample.push_back(point);
  }
  Scatter scatter{};
  std::vector<double> values;
  for (int axis = 0; axis < dimensions; ++axis) {
    values.clear();
    for (const double* point : sample) values.push_back(point[axis]);
    scatter.median.at(axis) = Median(values);
  }
  values.clear();
  for (const double* point : sample) {
    double distance = 0;
    for (int axis = 0; axis < dimensions; ++axis) {
      distance = std::max(distance, std::abs(point[axis] - scatter.median.at(axis)));
    }
    if (distance > 0) values.push_back(distance);
  }
  scatter.spread = Median(values);
  return scatter;
}

math::Frame FrameOf(const Scatter& scatter, double spread) {
  constexpr double kMaxOffset = 16;  // spreads: an origin so far away costs 4 of a float's 24 bits
  constexpr int kScaleBits = 4;      // scales are powers of 16, so spreads within 4 times count as equal
  math::Frame frame{{}, 1};
  for (int axis = 0; axis < 3; ++axis) {
    const double median = scatter.median.at(axis);
    if (std::abs(median) > kMaxOffset * scatter.spread) frame.origin[axis] = median;
  }
  const double ratio = spread / scatter.spread;
  if (std::isnormal(ratio)) frame.scale = std::exp2(kScaleBits * std::round(std::log2(ratio) / kScaleBits));
  return frame;
}

void PutInFrame(const math::Frame& frame, const double* points, int count, int dimensions, float* out,
                int stride) {
  static_assert(std::numeric_limits<float>::is_iec559, "so what is too large for a float becomes infinite");
  const auto [x, y, z] = frame.origin;
  const double scale = frame.scale;
  for (int i = 0; i < count; ++i, points += dimensions, out += stride) {
    out[0] = static_cast<float>((points[0] - x) * scale);
    out[1] = static_cast<float>((points[1] - y) * scale);
    if (dimensions == 3) out[2] = static_cast<float>((points[2] - z) * scale);
  }
}

}  // namespace cudasift::detail
