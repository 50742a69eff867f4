// Alone in its file, so that a program that links statically may define its own. It reads only the first
// pointer of a SiftData, which is the host's in both forms.
#include <algorithm>
#include <array>

#include "host/classic/homography.hpp"
#include "host/validate.hpp"

namespace {

constexpr int kUnknowns = 8;
using Row = std::array<double, kUnknowns + 1>;  // the right-hand side comes last
using Equations = std::array<Row, kUnknowns>;

void Add(const Row& row, Equations& normal) {
  for (int i = 0; i < kUnknowns; ++i) {
    for (int j = 0; j <= kUnknowns; ++j) normal[i][j] += row[i] * row[j];
  }
}

// Leaves the homography as it is if the points do not determine one.
void Solve(Equations normal, float* homography) {
  const Equations original = normal;
  for (int pivot = 0; pivot < kUnknowns; ++pivot) {
    if (!(normal[pivot][pivot] > 1e-12 * original[pivot][pivot])) return;
    for (int i = 0; i < kUnknowns; ++i) {
      const double factor = i == pivot ? 0 : normal[i][pivot] / normal[pivot][pivot];
      for (int j = 0; j <= kUnknowns; ++j) normal[i][j] -= factor * normal[pivot][j];
    }
  }
  for (int i = 0; i < kUnknowns; ++i) homography[i] = static_cast<float>(normal[i].back() / normal[i][i]);
  homography[kUnknowns] = 1;
}

}  // namespace

int ImproveHomography(SiftData& data, float* homography, int numLoops, float minScore, float maxAmbiguity,
                      float thresh) {
  using namespace cudasift::classic;
  if (homography == nullptr) cudasift::detail::Reject("the homography is null");
  if (data.numPts <= 0) return 0;
  if (data.h_data == nullptr) cudasift::detail::Reject("ImproveHomography needs the points on the host");
  SiftPoint* const end = data.h_data + data.numPts;
  for (int loop = 0; loop < numLoops; ++loop) {
    Equations normal{};
    std::for_each(data.h_data, end, [&](const SiftPoint& point) {
      if (!IsTrusted(point, minScore, maxAmbiguity) || !(TransferError(homography, point) < thresh)) return;
      const double x = point.xpos;
      const double y = point.ypos;
      Add({x, y, 1, 0, 0, 0, -x * point.match_xpos, -y * point.match_xpos, point.match_xpos}, normal);
      Add({0, 0, 0, x, y, 1, -x * point.match_ypos, -y * point.match_ypos, point.match_ypos}, normal);
    });
    Solve(normal, homography);
  }
  std::for_each(data.h_data, end,
                [&](SiftPoint& point) { point.match_error = TransferError(homography, point); });
  return static_cast<int>(
      std::count_if(data.h_data, end, [&](const SiftPoint& point) { return point.match_error < thresh; }));
}
