// SIMD dispatch: compiles a function for several instruction sets, and picks one at run time. Without GCC or
// clang on x86-64 there is only the build's own, such as NEON.
//
//   CUDASIFT_VECTORISED void Halve(float* values, int count) { ... }  // plain loops; it may be a template
//   Vectorised<Halve>(values, count);
//
// Called by its name alone, such a function becomes part of its caller and has the caller's instructions.
// The target_clones attribute would not do: clang 14 can give it neither a template nor AVX2 with FMA, and
// its resolver runs before ThreadSanitizer is ready.
#pragma once

#include <cstdint>
#include <utility>

#include "math/compiler.hpp"

#define CUDASIFT_VECTORISED inline CUDASIFT_INLINED

#if defined(CUDASIFT_GNU_EXTENSIONS) && defined(__x86_64__)
#define CUDASIFT_DISPATCH_X86
#endif

namespace cudasift::cpu {

// The floats in the widest vector, and in a cache line.
inline constexpr int kLanes = 16;

// Rounds up to a multiple of kLanes. A loop of that length needs no scalar tail.
constexpr int WholeVectors(int count) { return (count + kLanes - 1) & -kLanes; }

// Floats that are added and scaled in one SIMD register.
#ifdef CUDASIFT_GNU_EXTENSIONS
using Float2 = float __attribute__((vector_size(2 * sizeof(float))));
using Float4 = float __attribute__((vector_size(4 * sizeof(float))));

CUDASIFT_VECTORISED int CountTrailingZeros(std::uint64_t bits) { return __builtin_ctzll(bits); }
#else
template <int kCount>
struct Floats {
  float at[kCount];

  float operator[](int i) const { return at[i]; }
  Floats& operator+=(const Floats& other) {
    for (int i = 0; i < kCount; ++i) at[i] += other.at[i];
    return *this;
  }
  friend Floats operator+(Floats a, const Floats& b) { return a += b; }
  friend Floats operator*(Floats a, float factor) {
    for (float& value : a.at) value *= factor;
    return a;
  }
};
using Float2 = Floats<2>;
using Float4 = Floats<4>;

inline int CountTrailingZeros(std::uint64_t bits) {
  int count = 0;
  for (; (bits & 1U) == 0; bits >>= 1U) ++count;
  return count;
}
#endif

#ifdef CUDASIFT_DISPATCH_X86
template <auto kFunction, class... Arguments>
__attribute__((target("avx2,fma"), flatten)) auto WithAvx2(Arguments&&... arguments) {
  return kFunction(std::forward<Arguments>(arguments)...);
}

template <auto kFunction, class... Arguments>
__attribute__((target("avx2,fma,avx512f,avx512vl,avx512bw,avx512dq"), flatten)) auto WithAvx512(
    Arguments&&... arguments) {
  return kFunction(std::forward<Arguments>(arguments)...);
}

inline bool HasAvx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }

inline bool HasAvx512() {
  return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq");
}
#endif

// Calls kFunction, compiled for the widest vectors that this processor has.
template <auto kFunction, class... Arguments>
auto Vectorised(Arguments&&... arguments) {
#if defined(CUDASIFT_DISPATCH_X86) && defined(CUDASIFT_EXPANDS_CODE) && !defined(CUDASIFT_NO_DISPATCH)
  if (HasAvx512()) return WithAvx512<kFunction>(std::forward<Arguments>(arguments)...);
  if (HasAvx2()) return WithAvx2<kFunction>(std::forward<Arguments>(arguments)...);
#endif
  return kFunction(std::forward<Arguments>(arguments)...);
}

}  // namespace cudasift::cpu
