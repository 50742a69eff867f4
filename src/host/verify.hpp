// What geometric verification asks of a back end.
#pragma once

#include "cudasift/geometry.hpp"
#include "host/table.hpp"

namespace cudasift::detail {

struct VerifyJob {
  math::PointPairs points;
  Model model;
  RansacOptions options;
  Table* out;
};

void VerifyOnCpu(const VerifyJob& job, int threads);

}  // namespace cudasift::detail
