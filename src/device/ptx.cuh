// Inline PTX, and what differs between GPU generations. Matching's own is in byte_products.cuh.
//
// In a fragment, g is lane / 4 and t is lane % 4.
#pragma once

#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdint>

namespace cudasift::device {

template <class T>
__device__ __forceinline__ T* DynamicShared() {
  extern __shared__ uint4 dynamic_shared[];
  return reinterpret_cast<T*>(dynamic_shared);
}

// Programmatic dependent launch. Once all blocks have called this, the next kernel's may start, if it was
// launched early.
__device__ __forceinline__ void ReleaseNextKernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Returns once the previous kernel has ended and its writes can be seen.
__device__ __forceinline__ void AwaitPreviousKernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

__device__ __forceinline__ void FollowPreviousKernel() {
  ReleaseNextKernel();
  AwaitPreviousKernel();
}

// A host that sees the value sees all that this thread wrote or saw before.
__device__ __forceinline__ void ReleaseToHost(int* place, int value) {
  asm volatile("st.release.sys.s32 [%0], %1;" ::"l"(place), "r"(value) : "memory");
}

// The same value, but what follows from it is computed here. Moved out of a loop it would fill the registers.
__device__ __forceinline__ float Unhoisted(float value) {
  asm volatile("" : "+f"(value));
  return value;
}

__device__ __forceinline__ unsigned Unhoisted(unsigned value) {
  asm volatile("" : "+r"(value));
  return value;
}

// From aligned memory to registers.
template <int kCount>
__device__ __forceinline__ void LoadQuads(const float* from, float* to) {
#pragma unroll
  for (int i = 0; i < kCount; i += 4) {
    const float4 quad = *reinterpret_cast<const float4*>(from + i);
    to[i] = quad.x;
    to[i + 1] = quad.y;
    to[i + 2] = quad.z;
    to[i + 3] = quad.w;
  }
}

// Two halves in a word, as the tensor cores take them.
__device__ __forceinline__ std::uint32_t Word(__half2 pair) { return reinterpret_cast<std::uint32_t&>(pair); }
__device__ __forceinline__ __half2 Halves(std::uint32_t word) { return reinterpret_cast<__half2&>(word); }
__device__ __forceinline__ std::uint32_t Word(float low, float high) {
  return Word(__floats2half2_rn(low, high));
}

__device__ __forceinline__ unsigned WarpMax(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(0xffffffffU, value);
#else
  for (int step = 16; step > 0; step /= 2) value = max(value, __shfl_xor_sync(0xffffffffU, value, step));
  return value;
#endif
}

__device__ __forceinline__ unsigned WarpSum(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(0xffffffffU, value);
#else
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(0xffffffffU, value, step);
  return value;
#endif
}

// The greater magnitude of each half.
__device__ __forceinline__ __half2 MaxMagnitudes(__half2 a, __half2 b) {
#if __CUDA_ARCH__ >= 800
  return __hmax2(__habs2(a), __habs2(b));
#else
  return Halves(__vmaxu2(Word(__habs2(a)), Word(__habs2(b))));
#endif
}

// The greatest of each half. None may be negative or NaN, so they are ordered as their bits are.
__device__ __forceinline__ std::uint32_t MaxHalves(std::uint32_t a, std::uint32_t b, std::uint32_t c) {
#if __CUDA_ARCH__ >= 900
  return __vimax3_u16x2(a, b, c);
#elif __CUDA_ARCH__ >= 800
  return Word(__hmax2(Halves(a), __hmax2(Halves(b), Halves(c))));
#else
  return __vmaxu2(a, __vmaxu2(b, c));
#endif
}

// Starts a copy of 16 aligned bytes to shared memory. It is complete after AwaitCopies.
__device__ __forceinline__ void CopyAsync16(void* shared, const void* global) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global) : "memory");
#else
  *static_cast<uint4*>(shared) = *static_cast<const uint4*>(global);
#endif
}

__device__ __forceinline__ void CopyAsync4(unsigned* shared, const unsigned* global) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address), "l"(global) : "memory");
#else
  *shared = *global;
#endif
}

__device__ __forceinline__ void AwaitCopies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

// Four matrices of 8 rows of 16 bytes, from shared memory. Lane 8 i + j gives the address of row j of matrix
// i, and gets word t of row g of each.
__device__ __forceinline__ void LoadMatrices(const void* row, std::uint32_t (&words)[4]) {
  const auto address = static_cast<unsigned>(__cvta_generic_to_shared(row));
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(address)
               : "memory");
}

// sum (16 x 8) += a (16 x 32) b (32 x 8), in unsigned bytes.
//   a[0], a[1]: rows g and g + 8, columns 4 t to 4 t + 3; a[2], a[3]: the same, 16 columns on
//   b0: column g, rows 4 t to 4 t + 3; b1: the same, 16 rows on
//   sum[0], sum[1]: row g, columns 2 t and 2 t + 1; sum[2], sum[3]: the same in row g + 8
__device__ __forceinline__ void MultiplyBytes(int (&sum)[4], const std::uint32_t (&a)[4], std::uint32_t b0,
                                              std::uint32_t b1) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+r"(sum[0]), "+r"(sum[1]), "+r"(sum[2]), "+r"(sum[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#else
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+r"(sum[i % 2 * 2]), "+r"(sum[i % 2 * 2 + 1])
        : "r"(a[i]), "r"(i < 2 ? b0 : b1));
  }
#endif
}

// sum (16 x 8) += a (16 x 16) b (16 x 8), in halves, two to a word. The fragments are those of MultiplyBytes
// with two columns of a, or rows of b, for its four.
__device__ __forceinline__ void MultiplyHalves(float (&sum)[4], const std::uint32_t (&a)[4], std::uint32_t b0,
                                               std::uint32_t b1) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
      "{%0, %1, %2, %3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#else
#pragma unroll
  for (int i = 0; i < 2; ++i) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
        : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(i == 0 ? b0 : b1));
  }
#endif
}

}  // namespace cudasift::device
