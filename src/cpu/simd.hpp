// Compiles a function for several vector instruction sets, and picks one at run time.
//
//   CUDASIFT_VECTORISED void Halve(float* values, int count) { ... }  // plain loops; it may be a template
//   Vectorised<Halve>(values, count);
//
// Called by its name alone, such a function becomes part of its caller and has the caller's instructions.
// The target_clones attribute would not do: clang 14 can give it neither a template nor AVX2 with FMA, and
// its resolver runs before ThreadSanitizer is ready.
#pragma once

#include <utility>

#define CUDASIFT_VECTORISED inline __attribute__((always_inline))

namespace cudasift::cpu {

// The floats in the widest vector, and in a cache line.
inline constexpr int kLanes = 16;

// Rounds up to a multiple of kLanes. A loop of that length needs no scalar tail.
constexpr int WholeVectors(int count) { return (count + kLanes - 1) & -kLanes; }

#ifdef __x86_64__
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
#ifdef __x86_64__
  if (HasAvx512()) return WithAvx512<kFunction>(std::forward<Arguments>(arguments)...);
  if (HasAvx2()) return WithAvx2<kFunction>(std::forward<Arguments>(arguments)...);
#endif
  return kFunction(std::forward<Arguments>(arguments)...);
}

}  // namespace cudasift::cpu
