// The kernel of describe.cuh, for the arrays of Features.
#include "device/describe.cuh"

namespace cudasift::device {
namespace {

struct ArrayWriter {
  static __device__ __forceinline__ void WriteKeypoint(const CurrentPoint& current,
                                                       const Options& /*options*/, int /*octaves*/,
                                                       const math::FeatureArrays& out) {
    out.keypoints[current.row] = current.point;
  }

  static __device__ __forceinline__ void WriteDescriptor(const Quarter& values,
                                                         const math::FeatureArrays& out, std::size_t row) {
    const std::size_t first = row * kDescriptorSize + Quarter::First();
    unsigned bytes = 0;
#pragma unroll
    for (int i = 0; i < 4; ++i) bytes |= unsigned{math::DescriptorByte(values.at[i])} << (8 * i);
    *reinterpret_cast<unsigned*>(out.descriptors + first) = bytes;
    const unsigned norm = WarpSum(__dp4a(bytes, bytes, 0U));
    if (Lane() == 0) out.norms[row] = norm;
    if (out.float_descriptors != nullptr) {
      *reinterpret_cast<float4*>(out.float_descriptors + first) = {values.at[0], values.at[1], values.at[2],
                                                                   values.at[3]};
    }
  }
};

}  // namespace

Kernel Describe(const DescribeJob& job, const Hardware& hardware) {
  return job.options.method == Method::kClassic ? DescribeWith<Method::kClassic, ArrayWriter>(job, hardware)
                                                : DescribeWith<Method::kLowe, ArrayWriter>(job, hardware);
}

}  // namespace cudasift::device
