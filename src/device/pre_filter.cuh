// An FP16 non-maximum test in the layout of ToeplitzBlur's accumulators, which rejects most pixels.
//
// Rounding keeps the order of the magnitudes, so no extremum is missed. The test does not look into another
// warp's columns. With g = lane / 4:
//
//   a register   low half: column g    high half: column g + 8
//   x +- 1       lanes +- 4; between the columns 7 and 8, the other half
//   y +- 1       the lane's other row, and the lane before or after it
//
// The row below a lane's second may come only with the next step. So it is the lane with that row which
// passes the second row.
#pragma once

#include "device/toeplitz.cuh"

namespace cudasift::device {

template <int kPlanes>
class PreFilter {
 public:
  __device__ __forceinline__ explicit PreFilter(float threshold) : least_(Word(threshold, threshold)) {}

  // In each half, bit i is for plane i + 1 of the row before FirstRow(), and bit 4 + i for that of
  // FirstRow().
  __device__ __forceinline__ std::uint32_t Test(const float (&dog)[kPlanes][4]) {
    std::uint32_t magnitudes[kPlanes][2];
#pragma unroll
    for (int i = 0; i < 2 * kPlanes; ++i)
      magnitudes[i / 2][i % 2] = MagnitudeWord(dog[i / 2][i % 2], dog[i / 2][i % 2 + 2]);
    std::uint32_t first = 0;
    std::uint32_t second = 0;
    std::uint32_t over_next = 0;
#pragma unroll
    for (int plane = 0; plane < kSearched; ++plane) {
      const auto greatest = [&](int row) {
        return AcrossColumns(
            MaxHalves(magnitudes[plane][row], magnitudes[plane + 1][row], magnitudes[plane + 2][row]));
      };
      const std::uint32_t upper = greatest(0);
      const std::uint32_t lower = greatest(1);
      const std::uint32_t above = FromAbove(plane, lower);
      const std::uint32_t rival = MaxHalves(upper, lower, least_);
      first |= AtLeast(magnitudes[plane + 1][0], MaxHalves(rival, above, above)) & (0x100010U << plane);
      second |= AtLeast(magnitudes[plane + 1][1], rival) & (0x10001U << plane);
      over_next |= AtLeast(above, upper) & (0x10001U << plane);
    }
    return first | (FromAbove(kSearched, second) & over_next);
  }

 private:
  static constexpr int kSearched = kPlanes - 2;

  static __device__ __forceinline__ std::uint32_t AtLeast(std::uint32_t a, std::uint32_t b) {
    return __hge2_mask(Halves(a), Halves(b));
  }

  static __device__ __forceinline__ std::uint32_t AcrossColumns(std::uint32_t own) {
    const std::uint32_t left = __shfl_sync(kAllLanes, own, Lane() + kWarp - 4);
    const std::uint32_t right = __shfl_sync(kAllLanes, own, Lane() + 4);
    return MaxHalves(own, __byte_perm(left, 0, Lane() < 4 ? 0x1044 : 0x3210),
                     __byte_perm(right, 0, Lane() >= kWarp - 4 ? 0x4432 : 0x3210));
  }

  __device__ __forceinline__ std::uint32_t FromAbove(int which, std::uint32_t own) {
    const std::uint32_t given = FirstRow() == 6 ? last_[which] : own;
    last_[which] = own;
    return __shfl_sync(kAllLanes, given, Lane() + 3, 4);
  }

  std::uint32_t least_;
  std::uint32_t last_[kSearched + 1] = {};  // of the step before
};

}  // namespace cudasift::device
