// The kernel of describe.cuh, for CudaSift's SiftPoints.
#include "device/classic.hpp"
#include "device/describe.cuh"
#include "device/sift_point.cuh"

namespace cudasift::device {
namespace {

struct SiftPointWriter {
  static __device__ __forceinline__ SiftPoint& At(const math::FeatureArrays& out, int row) {
    return reinterpret_cast<SiftPoint*>(out.keypoints)[row];
  }

  static __device__ __forceinline__ void WriteKeypoint(const CurrentPoint& current, const Options& options,
                                                       int octaves, const math::FeatureArrays& out) {
    const float subsampling = math::PowerOfTwo(math::SourceOctave(options, octaves, current.point.scale, 1));
    WriteHeader(current.point, current.candidate.edgeness, subsampling, At(out, current.row));
  }

  static __device__ __forceinline__ void WriteDescriptor(const Quarter& values,
                                                         const math::FeatureArrays& out, int row) {
    WriteData(values, At(out, row));
  }
};

}  // namespace

Kernel DescribeIntoSiftPoints(const DescribeJob& job, const Hardware& hardware) {
  return DescribeWith<Method::kClassic, SiftPointWriter>(job, hardware);
}

}  // namespace cudasift::device
