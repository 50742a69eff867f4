// The input of ToeplitzBlur for a block of four warps: 32 rows at a time, fetched ahead and converted to
// fixed point. It lies in shared memory.
#pragma once

#include "device/toeplitz.cuh"

namespace cudasift::device {

template <class Levels>
class StripInput {
 public:
  using Blur = ToeplitzBlur<Levels>;
  static constexpr int kThreads = 128;
  static constexpr int kWidth = 64;  // without the margins
  static constexpr int kRows = 8 * Blur::kPhases;

  static __device__ int Thread() {
    return static_cast<int>(threadIdx.x % kThreads);
  }  // known not to be negative

  // The outermost columns have taps of 0, so they only need to be finite.
  __device__ __forceinline__ void Prepare() {
    static_assert(Blur::kMargin - kHalo <= 4);
    if (kHalo < Blur::kMargin)
      *reinterpret_cast<uint2*>(&digits_[Thread() % 2][Thread() / 4][Thread() % 4 / 2 * (kColumns - 4)]) = {};
  }

  // Starts the copies of the rows from `top` on, with the edge pixels repeated. `left` is a multiple of 4.
  __device__ __forceinline__ void Fetch(const Plane& base, int left, int top) {
    left -= kHalo;
    const int y = math::Clamp(top + Row(), 0, base.height - 1);
    const float* pixels = base.pixels + static_cast<std::size_t>(y) * base.pitch;
    float* to = fetched_[Row()];
    if (left >= 0 && left + kFetched <= base.width) {
      const float* from = pixels + (left + First());
      ForOwnQuads([&](int i) { CopyAsync16(to + First() + 16 * i, from + 16 * i); });
      return;
    }
#pragma unroll 1
    for (int x = First(); x < kFetched; x += 16) {
      if (left + x >= 0 && left + x + 4 <= base.width) {
        CopyAsync16(to + x, pixels + left + x);
      } else {
#pragma unroll
        for (int i = 0; i < 4; ++i)
          CopyAsync4(to + x + i, pixels + math::Clamp(left + x + i, 0, base.width - 1));
      }
    }
  }

  // Each thread converts what it fetched, and may then fetch again. Load has the rows after a barrier.
  __device__ __forceinline__ void Convert() {
    AwaitCopies();
    float4 quads[math::DivideUp(kFetched, 16)] = {};
    ForOwnQuads(
        [&](int i) { quads[i] = *reinterpret_cast<const float4*>(&fetched_[Row()][First() + 16 * i]); });
    ForOwnQuads([&](int i) {
      const Digits a = ToDigits(quads[i].x + kFixedPointBias, quads[i].y + kFixedPointBias);
      const Digits b = ToDigits(quads[i].z + kFixedPointBias, quads[i].w + kFixedPointBias);
      const int x = Blur::kMargin - kHalo + First() + 16 * i;
      *reinterpret_cast<uint2*>(&digits_[0][Row()][x]) = {a.high, b.high};
      *reinterpret_cast<uint2*>(&digits_[1][Row()][x]) = {a.low, b.low};
    });
  }

  // The warp's argument for ToeplitzBlur::Step.
  __device__ __forceinline__ void Load(int phase, std::uint32_t (&columns)[Blur::kSpan][4]) const {
    const __half* row = &digits_[Lane() / 16][8 * phase + Lane() % 8][Thread() / kWarp * 16 + (Lane() & 8)];
#pragma unroll
    for (int i = 0; i < Blur::kSpan; ++i) LoadMatrices(row + 8 * i, columns[i]);
  }

 private:
  static constexpr int kHalo = Halo(Levels::Radius(Levels::kLevels - 1));
  static constexpr int kFetched = kWidth + 2 * kHalo;
  static constexpr int kColumns =
      kWidth + 2 * Blur::kMargin;  // an odd multiple of 8: ldmatrix has no bank conflict

  // The row that a thread fetches from. A warp's rows are ordered so that they spread over the banks.
  static __device__ int Row() {
    return Thread() / kWarp * 8 + Lane() / 16 + Lane() / 8 % 2 * 2 + (Lane() & 4);
  }
  static __device__ int First() { return Thread() % 4 * 4; }

  // Calls visit(i) for the thread's quads of that row, which are 16 i columns past First().
  template <class Visit>
  static __device__ __forceinline__ void ForOwnQuads(const Visit& visit) {
#pragma unroll
    for (int i = 0; 16 * i < kFetched; ++i) {
      if (16 * i + 16 <= kFetched || 16 * i + First() < kFetched) visit(i);
    }
  }

  alignas(16) float fetched_[kRows][kFetched + 4];
  alignas(16) __half digits_[2][kRows][kColumns];  // high and low
};

}  // namespace cudasift::device
