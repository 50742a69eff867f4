// Hints to the compiler. None changes what the code means, so a compiler without GNU's extensions, such
// as MSVC, does without them. CUDASIFT_STANDARD_CXX makes GCC and clang do so too, which tests that path.
#pragma once

#if defined(__GNUC__) && !defined(CUDASIFT_STANDARD_CXX)
#define CUDASIFT_GNU_EXTENSIONS
#endif

#define CUDASIFT_PRAGMA(text) _Pragma(#text)

// CUDASIFT_INLINED marks a function or a lambda that must have its caller's vector instructions.
#ifdef CUDASIFT_GNU_EXTENSIONS
#define CUDASIFT_INLINED __attribute__((always_inline))
#else
#define CUDASIFT_INLINED
#endif

// Before a loop. CUDASIFT_UNROLL(count) unrolls it so many times, and 1 keeps it a loop. CUDASIFT_UNROLLED
// unrolls a short one whole, so that the arrays that it indexes stay in registers.
#if defined(__CUDA_ARCH__)
#define CUDASIFT_UNROLL(count) CUDASIFT_PRAGMA(unroll count)
#define CUDASIFT_UNROLLED CUDASIFT_PRAGMA(unroll)
#elif defined(CUDASIFT_GNU_EXTENSIONS) && !defined(__CUDACC__)
#define CUDASIFT_UNROLL(count) CUDASIFT_PRAGMA(GCC unroll count)
#define CUDASIFT_UNROLLED CUDASIFT_UNROLL(9)
#else
#define CUDASIFT_UNROLL(count)
#define CUDASIFT_UNROLLED
#endif

// Before a loop whose iterations do not depend on each other.
#if defined(CUDASIFT_GNU_EXTENSIONS) && !defined(__clang__)
#define CUDASIFT_INDEPENDENT CUDASIFT_PRAGMA(GCC ivdep)
#else
#define CUDASIFT_INDEPENDENT
#endif

// In a kernel, for a pointer that came through shared memory: its loads then need no generic addresses.
#define CUDASIFT_ASSUME_GLOBAL(pointer) __builtin_assume(__isGlobal(pointer))
