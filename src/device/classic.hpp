// The kernels that only CudaSift's interface needs: its stages one by one, and its matcher of floats.
#pragma once

#include "device/kernel.hpp"
#include "device/stages.hpp"

struct SiftPoint;

namespace cudasift::device {

struct DogPlanes {
  Plane at[math::ClassicLevels::kLevels - 1];
};

Kernel Laplace(const Plane& base, const math::LevelTaps& taps, const DogPlanes& dog);

// Adds to *count, and writes those candidates that find room, in any order.
Kernel FindExtrema(const DogPlanes& dog, const Options& options, math::Candidate* candidates, int capacity,
                   int* count);

// Describe, but each image's features go to an array of SiftPoints, which its output has for keypoints.
Kernel DescribeIntoSiftPoints(const DescribeJob& job, const Hardware& hardware);
inline Keypoint* AsKeypoints(SiftPoint* points) { return reinterpret_cast<Keypoint*>(points); }

// For points in the base's own pixels. Each gets two orientations; a missing second one is negative.
Kernel OrientSiftPoints(cudaTextureObject_t base, const Options& options, SiftPoint* points, int count,
                        float2* orientations);
Kernel DescribeSiftPoints(cudaTextureObject_t base, const Options& options, SiftPoint* points, int count);

// What matching writes into a SiftPoint.
struct PointMatch {
  float score;
  float ambiguity;
  int match;
  float x;
  float y;
};

std::size_t FloatMatchScratchBytes(int rows, int columns);

// `copies` may be null.
void LaunchFloatMatch(SiftPoint* rows, int row_count, const SiftPoint* columns, int column_count,
                      void* scratch, PointMatch* copies, cudaStream_t stream);

}  // namespace cudasift::device
