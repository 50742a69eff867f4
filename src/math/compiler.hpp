// Hints to the compiler. None changes what the code means, so a compiler without GNU's extensions, such
// as MSVC, does without them. CUDASIFT_STANDARD_CXX makes GCC and clang do so too, which tests that path.
#pragma once

#if defined(__GNUC__) && !defined(CUDASIFT_STANDARD_CXX)
#define CUDASIFT_GNU_EXTENSIONS
#endif

#define CUDASIFT_PRAGMA(text) _Pragma(#text)

// The sanitizers' checks leave no loop vectorised, so more copies of one would only be slow to compile.
#if defined(CUDASIFT_GNU_EXTENSIONS) && !defined(CUDASIFT_SANITIZED)
#define CUDASIFT_EXPANDS_CODE
#endif

// CUDASIFT_INLINED marks a function or a lambda that must have its caller's vector instructions.
#ifdef CUDASIFT_EXPANDS_CODE
#define CUDASIFT_INLINED __attribute__((always_inline))
#else
#define CUDASIFT_INLINED
#endif

// Before a loop. CUDASIFT_UNROLL(count) unrolls it so many times, and 1 keeps it a loop. CUDASIFT_UNROLLED
// unrolls a short one whole, so that the arrays that it indexes stay in registers. CUDASIFT_UNROLLED_ON_GPU
// is for one that is short only there, where a team shares it.
#if defined(__CUDA_ARCH__)
#define CUDASIFT_UNROLL(count) CUDASIFT_PRAGMA(unroll count)
#define CUDASIFT_UNROLLED CUDASIFT_PRAGMA(unroll)
#define CUDASIFT_UNROLLED_ON_GPU CUDASIFT_UNROLLED
#elif defined(CUDASIFT_EXPANDS_CODE) && !defined(__CUDACC__)
#define CUDASIFT_UNROLL(count) CUDASIFT_PRAGMA(GCC unroll count)
#define CUDASIFT_UNROLLED CUDASIFT_UNROLL(9)
#define CUDASIFT_UNROLLED_ON_GPU CUDASIFT_UNROLL(1)
#else
#define CUDASIFT_UNROLL(count)
#define CUDASIFT_UNROLLED
#define CUDASIFT_UNROLLED_ON_GPU
#endif

// Before a loop whose iterations do not depend on each other.
#if defined(CUDASIFT_GNU_EXTENSIONS) && !defined(__clang__)
#define CUDASIFT_INDEPENDENT CUDASIFT_PRAGMA(GCC ivdep)
#else
#define CUDASIFT_INDEPENDENT
#endif

// In a kernel, for a pointer that came through shared memory: its loads then need no generic addresses.
#define CUDASIFT_ASSUME_GLOBAL(pointer) __builtin_assume(__isGlobal(pointer))
