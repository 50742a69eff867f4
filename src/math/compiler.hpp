// Hints to the host compiler. None changes what the code means, so a compiler without GNU's extensions, such
// as MSVC, does without them. CUDASIFT_STANDARD_CXX makes GCC and clang do so too, which tests that path.
#pragma once

#if defined(__GNUC__) && !defined(CUDASIFT_STANDARD_CXX)
#define CUDASIFT_GNU_EXTENSIONS
#endif

#define CUDASIFT_PRAGMA(text) _Pragma(#text)

// CUDASIFT_INLINED marks a function or a lambda that must have its caller's vector instructions.
#ifdef CUDASIFT_GNU_EXTENSIONS
#define CUDASIFT_INLINED __attribute__((always_inline))
#define CUDASIFT_UNROLL(count) CUDASIFT_PRAGMA(GCC unroll count)
#else
#define CUDASIFT_INLINED
#define CUDASIFT_UNROLL(count)
#endif

// Before a loop whose iterations do not depend on each other.
#if defined(CUDASIFT_GNU_EXTENSIONS) && !defined(__clang__)
#define CUDASIFT_INDEPENDENT CUDASIFT_PRAGMA(GCC ivdep)
#else
#define CUDASIFT_INDEPENDENT
#endif
