#include "host/gpu/resources.hpp"

#include <string>

#include "device/driver.hpp"

namespace cudasift::gpu {
namespace {

template <class Allocator>
std::byte* Allocate(const char* call, std::size_t bytes, const Allocator& allocate) {
  void* memory = nullptr;
  const cudaError_t status = allocate(&memory);
  if (status != cudaSuccess) {
    constexpr std::size_t kMegabyte = 1000000;
    const std::string request =
        std::string(call) + " of " + std::to_string(math::DivideUp(bytes, kMegabyte)) + " MB";
    device::Check(status, request.c_str());
  }
  return static_cast<std::byte*>(memory);
}

struct ContextCalls {
  int (*get)(CUctx_st**) = device::DriverFunction<int(CUctx_st**)>("cuCtxGetCurrent");
  int (*set)(CUctx_st*) = device::DriverFunction<int(CUctx_st*)>("cuCtxSetCurrent");
  int (*swap_capture_mode)(int*) = device::DriverFunction<int(int*)>("cuThreadExchangeStreamCaptureMode");
};

const ContextCalls& Contexts() {
  static const ContextCalls calls;
  return calls;
}

}  // namespace

int CurrentDevice() noexcept {
  int index = 0;
  Releaser<cudaGetDevice>()(&index);
  return index;
}

int Attribute(cudaDeviceAttr attribute, int index) {
  int value = 0;
  CUDASIFT_CHECK(cudaDeviceGetAttribute(&value, attribute, index));
  return value;
}

OnDevice::OnDevice(int index) {
  Contexts().get(&previous_);
  switched_ = previous_ == nullptr || index != CurrentDevice();
  if (switched_) CUDASIFT_CHECK(cudaSetDevice(index));
  Contexts().swap_capture_mode(&capture_mode_);
}

OnDevice::~OnDevice() {
  Contexts().swap_capture_mode(&capture_mode_);
  if (switched_) Contexts().set(previous_);
}

DeviceMemory AllocateDevice(std::size_t bytes) {
  return DeviceMemory(
      Allocate("cudaMalloc", bytes, [&](void** memory) { return cudaMalloc(memory, bytes); }));
}

DeviceMemory AllocateManaged(std::size_t bytes) {
  return DeviceMemory(
      Allocate("cudaMallocManaged", bytes, [&](void** memory) { return cudaMallocManaged(memory, bytes); }));
}

PinnedMemory AllocatePinned(std::size_t bytes) {
  return PinnedMemory(Allocate("cudaHostAlloc", bytes, [&](void** memory) {
    return cudaHostAlloc(memory, bytes, cudaHostAllocMapped | cudaHostAllocPortable);
  }));
}

bool IsPageable(const void* memory) {
  cudaPointerAttributes where{};
  CUDASIFT_CHECK(cudaPointerGetAttributes(&where, memory));
  return where.type == cudaMemoryTypeUnregistered;
}

// cudaFree cannot know which kernels use the memory, so it waits for all.
void AwaitAllStreams() { AllocateDevice(1).reset(); }

OwnedStream MakeStream(unsigned flags) {
  cudaStream_t stream = nullptr;
  CUDASIFT_CHECK(cudaStreamCreateWithFlags(&stream, flags));
  return OwnedStream(stream);
}

Event MakeEvent(unsigned flags) {
  cudaEvent_t event = nullptr;
  CUDASIFT_CHECK(cudaEventCreateWithFlags(&event, flags));
  return Event(event);
}

bool Buffer::Reserve(std::size_t bytes) {
  if (bytes <= bytes_) return false;
  memory_.reset();
  bytes_ = 0;
  memory_ = AllocateDevice(bytes);
  bytes_ = bytes;
  return true;
}

Texture::Texture(const device::Plane& plane) {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypePitch2D;
  resource.res.pitch2D = {plane.pixels,
                          {32, 0, 0, 0, cudaChannelFormatKindFloat},
                          static_cast<std::size_t>(plane.width),
                          static_cast<std::size_t>(plane.height),
                          plane.pitch * sizeof(float)};
  cudaTextureDesc sampling{};
  sampling.addressMode[0] = sampling.addressMode[1] = cudaAddressModeClamp;
  sampling.filterMode = cudaFilterModeLinear;
  CUDASIFT_CHECK(cudaCreateTextureObject(&handle_, &resource, &sampling, nullptr));
}

Texture::~Texture() {
  if (handle_ != 0) release_(handle_);
}

}  // namespace cudasift::gpu
