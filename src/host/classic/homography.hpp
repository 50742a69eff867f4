#pragma once

#include <cmath>

#include "cudasift/cudaSift.h"

namespace cudasift::classic {

inline bool IsTrusted(const SiftPoint& point, float min_score, float max_ambiguity) {
  return point.score > min_score && point.ambiguity < max_ambiguity;
}

// In pixels, from where the homography puts the point to its match.
inline float TransferError(const float* h, const SiftPoint& point) {
  const double x = point.xpos;
  const double y = point.ypos;
  const double depth = h[6] * x + h[7] * y + h[8];
  return static_cast<float>(std::hypot((h[0] * x + h[1] * y + h[2]) / depth - point.match_xpos,
                                       (h[3] * x + h[4] * y + h[5]) / depth - point.match_ypos));
}

}  // namespace cudasift::classic
