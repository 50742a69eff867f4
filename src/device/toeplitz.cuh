// The six levels of an octave on the tensor cores, 16 x 8 pixels at a time, for a warp that walks down a
// strip.
//
// A blur is a product with a banded Toeplitz matrix, here in blocks of 8 x 8. Outputs lie 4 pixels off the
// inputs' groups of 8, so that 2 blocks reach 4 pixels, 4 reach 12, and 6 reach 20.
//
// The arithmetic is exact, so no value depends on where its pixel lies in a fragment: flat stays flat, and
// overlapping strips agree. Taps are multiples of 2^-13 that sum to 1. A pixel has 21 bits of fixed point, as
// two FP16 digits with an FP32 accumulator each, and no sum of a digit's products needs more than 24 bits.
//
// With g = lane / 4 and t = lane % 4, as in the PTX manual's fragments:
//
//   along x, two levels an MMA                  along y, a level an MMA
//
//   A  [ taps of level 2 i     ]  8 x 16        A  [ x = 0 to 7  ]  16 rows of one digit: two steps' C on
//      [ taps of level 2 i + 1 ]  8 x 16           [ x = 8 to 15 ]  the left, which is in the right lanes
//   B  16 columns of 8 rows, of one digit       B  16 x 8 taps
//   C  x = g, rows 2 t and 2 t + 1              C  x = g and g + 8, rows FirstRow() and the next
#pragma once

#include <cmath>
#include <utility>

#include "device/blur.cuh"
#include "device/warp.cuh"

namespace cudasift::device {

// Moves every pixel under kFixedPointRange into [1024, 2048), where a float's mantissa is fixed point.
inline constexpr float kFixedPointBias = 1536;

// Two such values. `high` has their whole parts, and `low` the next 11 bits as subnormals: in units of 2^-24.
struct Digits {
  std::uint32_t high;
  std::uint32_t low;
};

__device__ __forceinline__ Digits ToDigits(float a, float b) {
  return {TruncatedWord(a, b),
          __byte_perm(__float_as_uint(a), __float_as_uint(b), 0x5410) >> 2U & 0x07ff07ffU};
}

__device__ __forceinline__ float FromDigits(float high, float low) { return fmaf(low, 0x1p13F, high); }

// Rounds from the tails inwards, with second-order error feedback. That moves the error to the high
// frequencies, which a base lacks.
inline math::Taps ToFixedPoint(const math::Taps& taps) {
  constexpr double kOne = 8192;
  math::Taps fixed{};
  double errors[2] = {};  // of the last two taps
  double centre = kOne;
  for (int i = math::kMaxRadius; i > 0; --i) {
    const double wanted = taps.at[i] * kOne + 2 * errors[0] - errors[1];
    const double step = wanted < 2048 ? 1 : 2;  // FP16 has 11 bits
    const double whole = step * std::round(wanted / step);
    errors[1] = std::exchange(errors[0], wanted - whole);
    centre -= 2 * whole;
    fixed.at[i] = static_cast<float>(whole / kOne);
  }
  // Over a half, FP16 holds multiples of 4 alone.
  if (centre > kOne / 2 && std::fmod(centre, 4) != 0) {
    centre -= 2;
    fixed.at[1] += static_cast<float>(1 / kOne);
  }
  fixed.at[0] = static_cast<float>(centre / kOne);
  return fixed;
}

// The lane's, of a step's 8 rows. Turned by 4, so that level 0, the input itself, is in the right lane
// already.
__device__ __forceinline__ int FirstRow() { return (2 * Lane() + 4) % 8; }

template <class Levels>
class ToeplitzBlur {
 public:
  static constexpr int kLevels = Levels::kLevels;
  static CUDASIFT_HD constexpr int Blocks(int level) {
    return 2 * math::DivideUp(Levels::Radius(level) + 4, 8);
  }
  static constexpr int kSpan = Blocks(kLevels - 1);
  static constexpr int kMargin = 4 * kSpan - 4;  // of the input, on each side
  static constexpr int kPhases = 4;              // steps in a turn of Step's rings

  // Entry kCentre + i has the taps at i and i + 1 pixels from the centre, as FP16.
  static constexpr int kCentre = 4 * kSpan + 3;
  using TapPairs = std::uint32_t[kLevels][2 * kCentre];

  // In block i of a band, input k is 8 i + k - o - 4 (blocks - 1) pixels from output o. The two levels of an
  // MMA along x have the longer one's blocks.
  __device__ __forceinline__ explicit ToeplitzBlur(const TapPairs& pairs) {
    const int g = Lane() / 4;
    const int t = Lane() % 4;
    Unrolled<kLevels>([&](auto constant) {
      constexpr int kLevel = decltype(constant)::value;
      const auto block = [&](int i, int blocks, int output) {
        return pairs[kLevel][kCentre + 8 * i + 2 * t - output - 4 * (blocks - 1)];
      };
#pragma unroll
      for (int i = 0; i < kSpan; ++i) {
        if (i < Blocks(kLevel | 1)) along_x_[kLevel][i] = block(i, Blocks(kLevel | 1), g);
        if (i < Blocks(kLevel)) along_y_[kLevel][i] = block(i, Blocks(kLevel), (g + 4) % 8);
      }
    });
  }

  // Takes the next 8 rows: `columns[i]` has the high and then the low digits of their groups i and i + 1 of 8
  // columns. Gives the 8 rows that are kMargin rows behind them. The phase counts the steps.
  template <int kPhase>
  __device__ __forceinline__ void Step(const std::uint32_t (&columns)[kSpan][4],
                                       float (&levels)[kLevels][4]) {
    Unrolled<kLevels / 2>([&](auto pair) {
      constexpr int kLower = 2 * decltype(pair)::value;
      float blurred[2][4];
      BlurAlongX<kLower>(columns, blurred);
      Advance<kLower, kPhase>(blurred[0], levels[kLower]);
      Advance<kLower + 1, kPhase>(blurred[1], levels[kLower + 1]);
    });
  }

 private:
  template <int kLower>
  __device__ __forceinline__ void BlurAlongX(const std::uint32_t (&columns)[kSpan][4],
                                             float (&blurred)[2][4]) const {
    constexpr int kBlocks = Blocks(kLower + 1);
    const auto& lower = along_x_[kLower];
    const auto& upper = along_x_[kLower + 1];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float high[4] = {};
      float low[4] = {};
#pragma unroll
      for (int i = 0; i < kBlocks; i += 2) {
        const std::uint32_t taps[4] = {lower[i], upper[i], lower[i + 1], upper[i + 1]};
        const auto& digits = columns[half + (kSpan - kBlocks) / 2 + i];
        MultiplyHalves(high, taps, digits[0], digits[1]);
        MultiplyHalves(low, taps, digits[2], digits[3]);
      }
#pragma unroll
      for (int i = 0; i < 4; ++i) blurred[i / 2][2 * half + i % 2] = FromDigits(high[i], low[i]);
    }
  }

  // `oldest` is the slot of the level's ring that has the top rows.
  template <int kLevel>
  __device__ __forceinline__ void BlurAlongY(int oldest, float (&level)[4]) const {
    constexpr int kBlocks = Blocks(kLevel);
    float high[4] = {};
    float low[4] = {};
#pragma unroll
    for (int slot = 0; slot < kBlocks; slot += 2) {
      const auto& a = rings_[kLevel][slot];
      const auto& b = rings_[kLevel][slot + 1];
      const auto taps = [&](int i) {
        return along_y_[kLevel][(slot + i + kBlocks - oldest % kBlocks) % kBlocks];
      };
      MultiplyHalves(high, {a[0].high, a[1].high, b[0].high, b[1].high}, taps(0), taps(1));
      MultiplyHalves(low, {a[0].low, a[1].low, b[0].low, b[1].low}, taps(0), taps(1));
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) level[i] = FromDigits(high[i], low[i]);
  }

  // A short filter has its rows sooner than the longest, and so is held back by some steps.
  template <int kLevel, int kPhase>
  __device__ __forceinline__ void Advance(const float (&blurred)[4], float (&level)[4]) {
    constexpr int kBlocks = Blocks(kLevel);
    constexpr int kDelay = (kSpan - kBlocks) / 2;
    static_assert(kDelay <= 2 && (kDelay < 2 || kLevel < 2));
    if constexpr (kLevel == 0) {
      HoldInput(blurred, level);
    } else {
      auto& ring = rings_[kLevel];
      if constexpr (kDelay > 0) BlurAlongY<kLevel>(kPhase, level);
      ring[kPhase % kBlocks][0] = ToDigits(blurred[0], blurred[1]);
      ring[kPhase % kBlocks][1] = ToDigits(blurred[2], blurred[3]);
      if constexpr (kDelay == 0) BlurAlongY<kLevel>(kPhase + 1, level);
      if constexpr (kDelay == 2) {
#pragma unroll
        for (int i = 0; i < 4; ++i) level[i] = Exchange(held_[i], level[i]);
      }
      if constexpr (kPhase == kPhases - 1 && kPhases % kBlocks != 0) Rewind<kBlocks>(ring);
    }
  }

  // An output group's rows 4 to 7 come a step after its rows 0 to 3.
  __device__ __forceinline__ void HoldInput(const float (&input)[4], float (&level)[4]) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      float value = input[i];
#pragma unroll
      for (int age = 0; age < kSpan / 2 - 1; ++age) value = Exchange(inputs_[age][i], value);
      const float older = Exchange(inputs_[kSpan / 2 - 1][i], value);
      level[i] = FirstRow() < 4 ? older : value;
    }
  }

  // Turns a ring so that phase 0 finds its oldest rows in slot 0.
  template <int kBlocks>
  static __device__ __forceinline__ void Rewind(Digits (&ring)[kSpan][2]) {
    Digits turned[kBlocks][2];
#pragma unroll
    for (int i = 0; i < 2 * kBlocks; ++i) turned[i / 2][i % 2] = ring[(i / 2 + kPhases) % kBlocks][i % 2];
#pragma unroll
    for (int i = 0; i < 2 * kBlocks; ++i) ring[i / 2][i % 2] = turned[i / 2][i % 2];
  }

  static __device__ __forceinline__ float Exchange(float& kept, float value) {
    const float old = kept;
    kept = value;
    return old;
  }

  // All of these are registers. A level uses its first Blocks(level) slots.
  std::uint32_t along_x_[kLevels][kSpan] = {};
  std::uint32_t along_y_[kLevels][kSpan] = {};
  Digits rings_[kLevels][kSpan][2] = {};  // the last groups of rows, blurred along x
  float inputs_[kSpan / 2][4] = {};
  float held_[4] = {};
};

}  // namespace cudasift::device
