// Seeded numbers that are the same with every standard library, which <random>'s distributions are not.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace support {

class Random {
 public:
  explicit Random(std::uint32_t seed) : engine_(seed) {}

  // From low to high, both included.
  int Int(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  float Real(float low, float high) {
    return low + (high - low) * static_cast<float>(engine_() >> 8U) * 0x1p-24F;
  }
  std::uint8_t Byte() { return static_cast<std::uint8_t>(engine_()); }
  bool OneIn(int times) { return Int(1, times) == 1; }

  template <class T>
  T Pick(std::initializer_list<T> values) {
    return values.begin()[Int(0, static_cast<int>(values.size()) - 1)];
  }

 private:
  std::mt19937 engine_;
};

}  // namespace support
