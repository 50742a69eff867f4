#include <cuda_runtime.h>

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>

#include "gpu.hpp"

#define BENCH_CHECK(call) Check(call, #call)

namespace bench::gpu {
namespace {

void Check(cudaError_t status, const char* call) {
  if (status != cudaSuccess) throw std::runtime_error(std::string(call) + ": " + cudaGetErrorString(status));
}

std::shared_ptr<void> DeviceMemory(std::size_t bytes) {
  void* memory = nullptr;
  BENCH_CHECK(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
}

std::shared_ptr<void> PinnedMemory(std::size_t bytes) {
  void* memory = nullptr;
  BENCH_CHECK(cudaMallocHost(&memory, bytes));
  return {memory, cudaFreeHost};
}

std::shared_ptr<CUstream_st> NewStream() {
  cudaStream_t stream = nullptr;
  BENCH_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

__global__ void DoNothing() {}

}  // namespace

void Select(int index) { BENCH_CHECK(cudaSetDevice(index)); }

Buffer CopyToDevice(const void* data, std::size_t bytes) {
  const auto memory = DeviceMemory(bytes);
  BENCH_CHECK(cudaMemcpy(memory.get(), data, bytes, cudaMemcpyHostToDevice));
  BENCH_CHECK(cudaDeviceSynchronize());  // a copy from pageable memory may return before it arrives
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
  BENCH_CHECK(cudaMemGetInfo(&free, &total));
  return total - free;
}

std::function<void()> BareCopies(std::size_t up_bytes, std::size_t down_bytes) {
  const std::size_t bytes = std::max(up_bytes, down_bytes);
  return [=, host = PinnedMemory(bytes), device = DeviceMemory(bytes), stream = NewStream()] {
    BENCH_CHECK(cudaMemcpyAsync(device.get(), host.get(), up_bytes, cudaMemcpyHostToDevice, stream.get()));
    BENCH_CHECK(cudaMemcpyAsync(host.get(), device.get(), down_bytes, cudaMemcpyDeviceToHost, stream.get()));
    BENCH_CHECK(cudaStreamSynchronize(stream.get()));
  };
}

std::function<void(const void*)> BareUpload(std::size_t bytes) {
  return [=, device = DeviceMemory(bytes), stream = NewStream()](const void* host) {
    BENCH_CHECK(cudaMemcpyAsync(device.get(), host, bytes, cudaMemcpyHostToDevice, stream.get()));
    BENCH_CHECK(cudaStreamSynchronize(stream.get()));
  };
}

std::function<void()> EmptyGraph() {
  const auto stream = NewStream();
  BENCH_CHECK(cudaStreamBeginCapture(stream.get(), cudaStreamCaptureModeThreadLocal));
  BENCH_CHECK(cudaLaunchKernel(DoNothing, 1, 1, nullptr, 0, stream.get()));
  cudaGraph_t captured = nullptr;
  BENCH_CHECK(cudaStreamEndCapture(stream.get(), &captured));
  const std::shared_ptr<CUgraph_st> graph(captured, cudaGraphDestroy);
  cudaGraphExec_t instance = nullptr;
  BENCH_CHECK(cudaGraphInstantiate(&instance, graph.get()));
  return [stream, launchable = std::shared_ptr<CUgraphExec_st>(instance, cudaGraphExecDestroy)] {
    BENCH_CHECK(cudaGraphLaunch(launchable.get(), stream.get()));
    BENCH_CHECK(cudaStreamSynchronize(stream.get()));
  };
}

}  // namespace bench::gpu
