// Between our conventions and those of CudaSift's SiftPoint.
#pragma once

#include "cudasift/cudaSift.h"
#include "device/descriptor.cuh"

namespace cudasift::device {

// Degrees in [0, 360), half a turn from ours.
__device__ __forceinline__ float ToOrientation(float angle) {
  const float degrees = fmaf(angle, 360 / math::kTau, 180);
  return degrees < 360 ? degrees : fminf(degrees - 360, 180);
}

__device__ __forceinline__ float FromOrientation(float degrees) {
  const float angle = (degrees - 180) * (math::kTau / 360);
  return angle < 0 ? angle + math::kTau : angle;
}

// All but the descriptor.
__device__ __forceinline__ void WriteHeader(const Keypoint& point, float edgeness, float subsampling,
                                            SiftPoint& out) {
  out.xpos = point.x;
  out.ypos = point.y;
  out.scale = point.scale;
  out.sharpness = point.response;
  out.edgeness = edgeness;
  out.orientation = ToOrientation(point.angle);
  out.score = out.ambiguity = out.match_xpos = out.match_ypos = out.match_error = 0;
  out.match = 0;
  out.subsampling = subsampling;
  for (float& value : out.empty) value = 0;
}

// By a warp. The cells are in the opposite order, and the bins run the other way round.
__device__ __forceinline__ void WriteData(const Quarter& descriptor, SiftPoint& out) {
  const int first = Quarter::First();
#pragma unroll
  for (int i = 0; i < 4; ++i) out.data[8 * (15 - first / 8) + (8 - first % 8 - i) % 8] = descriptor.at[i];
}

}  // namespace cudasift::device
