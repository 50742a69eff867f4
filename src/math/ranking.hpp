// The two options that change a candidate's rank between detection and top-K selection.
#pragma once

#include "cudasift/limits.hpp"
#include "cudasift/options.hpp"
#include "math/common.hpp"

namespace cudasift::math {

// Options::spread, or grid bucketing. The image is cut into at most max_features cells, about square. A
// candidate whose rank is the greatest in its cell has it multiplied by kSpreadBoost.
inline constexpr float kSpreadBoost = 16384;

struct SpreadGrid {
  int columns;
  int rows;
  float columns_per_pixel;
  float rows_per_pixel;
};

inline SpreadGrid MakeSpreadGrid(int max_features, int width, int height) {
  const double ideal = std::sqrt(static_cast<double>(max_features) * width / height);
  const int columns = Clamp(static_cast<int>(ideal), 1, Min(max_features, width));
  const int rows = Clamp(max_features / columns, 1, height);
  return {columns, rows, static_cast<float>(columns) / static_cast<float>(width),
          static_cast<float>(rows) / static_cast<float>(height)};
}

CUDASIFT_HD int SpreadCell(const SpreadGrid& grid, float x, float y) {
  return Min(static_cast<int>(y * grid.rows_per_pixel), grid.rows - 1) * grid.columns +
         Min(static_cast<int>(x * grid.columns_per_pixel), grid.columns - 1);
}

// Options::distinctive. So many features are described; the best max_features of them by DistinctiveRank are
// kept, and of equals the earlier.
inline int FeaturesToDescribe(const Options& options) {
  return options.distinctive ? Min(4 * options.max_features, kMaxFeatures) : options.max_features;
}

// `nearest` is the squared distance from the byte descriptor to the nearest other one of its image. Its root
// is in proportion to sqrt(1 - cosine).
CUDASIFT_HD float DistinctiveRank(float rank, std::uint32_t nearest) {
  return rank * sqrtf(static_cast<float>(nearest));
}

}  // namespace cudasift::math
