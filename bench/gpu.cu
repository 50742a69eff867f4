#include <cuda.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>

#include "device/driver.hpp"
#include "gpu.hpp"

namespace bench::gpu {
namespace {

std::shared_ptr<void> DeviceMemory(std::size_t bytes) {
  void* memory = nullptr;
  CUDASIFT_CHECK(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
}

std::shared_ptr<void> PinnedMemory(std::size_t bytes) {
  void* memory = nullptr;
  CUDASIFT_CHECK(cudaMallocHost(&memory, bytes));
  return {memory, cudaFreeHost};
}

__global__ void DoNothing() {}

}  // namespace

void Select(int index) { CUDASIFT_CHECK(cudaSetDevice(index)); }

int Confine([[maybe_unused]] int multiprocessors) {
#if CUDART_VERSION >= 12040
#define BENCH_DRIVER(name, ...) \
  cudasift::device::Check(static_cast<cudaError_t>(CUDASIFT_DRIVER(name, 12040)(__VA_ARGS__)), #name)
  CUdevice device = 0;
  CUdevResource all{};
  BENCH_DRIVER(cuCtxGetDevice, &device);
  BENCH_DRIVER(cuDeviceGetDevResource, device, &all, CU_DEV_RESOURCE_TYPE_SM);
  CUdevResource share{};
  unsigned shares = 1;
  if (multiprocessors > static_cast<int>(all.sm.smCount))
    throw std::runtime_error("the GPU has only " + std::to_string(all.sm.smCount) + " multiprocessors");
  BENCH_DRIVER(cuDevSmResourceSplitByCount, &share, &shares, &all, nullptr, 0, multiprocessors);
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  CUcontext context = nullptr;
  BENCH_DRIVER(cuDevResourceGenerateDesc, &description, &share, 1);
  BENCH_DRIVER(cuGreenCtxCreate, &green, description, device, CU_GREEN_CTX_DEFAULT_STREAM);
  BENCH_DRIVER(cuCtxFromGreenCtx, &context, green);
  BENCH_DRIVER(cuCtxSetCurrent, context);
  return static_cast<int>(share.sm.smCount);
#else
  throw std::runtime_error("green contexts need a build with CUDA 12.4 or later");
#endif
}

Buffer CopyToDevice(const void* data, std::size_t bytes) {
  const auto memory = DeviceMemory(bytes);
  CUDASIFT_CHECK(cudaMemcpy(memory.get(), data, bytes, cudaMemcpyHostToDevice));
  CUDASIFT_CHECK(cudaDeviceSynchronize());  // a copy from pageable memory may return before it arrives
  return memory;
}

Buffer CopyToPinned(const void* data, std::size_t bytes) {
  const auto memory = PinnedMemory(bytes);
  std::memcpy(memory.get(), data, bytes);
  return memory;
}

std::size_t UsedBytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  CUDASIFT_CHECK(cudaMemGetInfo(&free, &total));
  return total - free;
}

std::function<void()> BareCopies(std::size_t up_bytes, std::size_t down_bytes) {
  const std::size_t bytes = std::max(up_bytes, down_bytes);
  return [=, host = PinnedMemory(bytes), device = DeviceMemory(bytes), stream = NewStream()] {
    CUDASIFT_CHECK(cudaMemcpyAsync(device.get(), host.get(), up_bytes, cudaMemcpyHostToDevice, stream.get()));
    CUDASIFT_CHECK(
        cudaMemcpyAsync(host.get(), device.get(), down_bytes, cudaMemcpyDeviceToHost, stream.get()));
    CUDASIFT_CHECK(cudaStreamSynchronize(stream.get()));
  };
}

std::function<void(const void*)> BareUpload(std::size_t bytes) {
  return [=, device = DeviceMemory(bytes), stream = NewStream()](const void* host) {
    CUDASIFT_CHECK(cudaMemcpyAsync(device.get(), host, bytes, cudaMemcpyHostToDevice, stream.get()));
    CUDASIFT_CHECK(cudaStreamSynchronize(stream.get()));
  };
}

std::shared_ptr<CUstream_st> NewStream() {
  cudaStream_t stream = nullptr;
  CUDASIFT_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

std::function<void()> Captured(const std::shared_ptr<CUstream_st>& stream,
                               const std::function<void()>& work) {
  CUDASIFT_CHECK(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeThreadLocal));
  work();
  cudaGraph_t captured = nullptr;
  CUDASIFT_CHECK(cudaStreamEndCapture(stream.get(), &captured));
  const std::shared_ptr<CUgraph_st> graph(captured, cudaGraphDestroy);
  cudaGraphExec_t instance = nullptr;
  CUDASIFT_CHECK(cudaGraphInstantiate(&instance, graph.get()));
  return [stream, launchable = std::shared_ptr<CUgraphExec_st>(instance, cudaGraphExecDestroy)] {
    CUDASIFT_CHECK(cudaGraphLaunch(launchable.get(), stream.get()));
  };
}

std::function<void()> EmptyGraph() {
  const auto stream = NewStream();
  const auto launch =
      Captured(stream, [&] { CUDASIFT_CHECK(cudaLaunchKernel(DoNothing, 1, 1, nullptr, 0, stream.get())); });
  return [=] {
    launch();
    CUDASIFT_CHECK(cudaStreamSynchronize(stream.get()));
  };
}

}  // namespace bench::gpu
