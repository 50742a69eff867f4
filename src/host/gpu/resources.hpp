// Types that own CUDA's resources.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <utility>

#include "device/check.hpp"
#include "device/workspace.hpp"

struct CUctx_st;

namespace cudasift::gpu {

// Makes a GPU the current one, and puts the caller's context back. A thread that had none is left with none:
// choosing GPU 0 for it would create a context there. So would any CUDA call outside such a scope.
//
// It also relaxes the thread's capture mode. Otherwise an allocation, a release or a wait would break the
// capture of this thread, and in the global mode of any. cudaDeviceSynchronize breaks them in every mode.
class OnDevice {
 public:
  explicit OnDevice(int index);
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice();

 private:
  CUctx_st* previous_ = nullptr;
  bool switched_ = false;
  int capture_mode_ = cudaStreamCaptureModeRelaxed;  // swapped with the thread's
};

template <auto kRelease>
struct Releaser {
  template <class Handle>
  void operator()(Handle handle) const {
    if (kRelease(handle) != cudaSuccess) cudaGetLastError();  // the next call fails for itself
  }
};

int CurrentDevice() noexcept;
int Attribute(cudaDeviceAttr attribute, int index);

// Releases on the GPU that was current when it was made, from any thread.
template <auto kRelease>
struct ReleaserOnDevice {
  template <class Handle>
  void operator()(Handle handle) const noexcept {
    try {
      const OnDevice here(index);
      Releaser<kRelease>()(handle);
    } catch (const Error&) {
      return;  // a broken device holds nothing
    }
  }

  int index = CurrentDevice();
};

using DeviceMemory = std::unique_ptr<std::byte, ReleaserOnDevice<cudaFree>>;
using PinnedMemory = std::unique_ptr<std::byte, ReleaserOnDevice<cudaFreeHost>>;
using OwnedStream = std::unique_ptr<CUstream_st, ReleaserOnDevice<cudaStreamDestroy>>;
using Event = std::unique_ptr<CUevent_st, ReleaserOnDevice<cudaEventDestroy>>;
using Graph = std::unique_ptr<CUgraph_st, ReleaserOnDevice<cudaGraphDestroy>>;
using GraphInstance = std::unique_ptr<CUgraphExec_st, ReleaserOnDevice<cudaGraphExecDestroy>>;

// An error says how much was needed.
DeviceMemory AllocateDevice(std::size_t bytes);
DeviceMemory AllocateManaged(std::size_t bytes);
PinnedMemory AllocatePinned(std::size_t bytes);  // every GPU can reach it, by the same pointer

// Of memory anywhere: whether it is the host's, and not pinned.
bool IsPageable(const void* memory);

// Waits for the work on all streams of the current GPU, and breaks no capture.
void AwaitAllStreams();

OwnedStream MakeStream(unsigned flags);
Event MakeEvent(unsigned flags = cudaEventDisableTiming);

// What is queued on `later` from now on waits for what is queued on `earlier` so far.
inline void Order(cudaStream_t earlier, cudaStream_t later, const Event& mark) {
  CUDASIFT_CHECK(cudaEventRecord(mark.get(), earlier));
  CUDASIFT_CHECK(cudaStreamWaitEvent(later, mark.get()));
}

// Device memory that only grows.
class Buffer {
 public:
  // Returns whether it moved, which loses the contents. Freeing waits for whatever still uses them.
  bool Reserve(std::size_t bytes);

  [[nodiscard]] std::byte* Data() const { return memory_.get(); }
  [[nodiscard]] std::size_t Bytes() const { return bytes_; }

 private:
  DeviceMemory memory_;
  std::size_t bytes_ = 0;
};

// Reads a plane bilinearly, with the edge pixels repeated.
class Texture {
 public:
  explicit Texture(const device::Plane& plane);
  Texture(Texture&& other) noexcept : handle_(std::exchange(other.handle_, 0)), release_(other.release_) {}
  Texture& operator=(Texture&&) = delete;
  ~Texture();

  [[nodiscard]] cudaTextureObject_t Handle() const { return handle_; }

 private:
  cudaTextureObject_t handle_ = 0;
  ReleaserOnDevice<cudaDestroyTextureObject> release_;
};

}  // namespace cudasift::gpu
