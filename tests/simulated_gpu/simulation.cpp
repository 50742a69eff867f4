#include "simulated_gpu/simulation.hpp"

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <cstring>
#include <functional>

#include "device/gather.hpp"
#include "device/match.hpp"
#include "device/similarity.hpp"

simulation::Machine simulation::machine;

namespace {

using simulation::machine;

std::vector<std::function<void()>> queued;

cudaError_t Drain() {
  for (const auto& work : queued) work();
  queued.clear();
  return cudaSuccess;
}

cudaError_t Allocate(void** memory, std::size_t bytes, std::size_t& total) {
  *memory = std::calloc(bytes, 1);
  total += bytes;
  return *memory == nullptr ? cudaErrorMemoryAllocation : cudaSuccess;
}

template <class T, class Value>
cudaError_t Give(T* to, Value value) {
  *to = static_cast<T>(value);
  return cudaSuccess;
}

int NoContextCall(void* /*context*/) { return 0; }
void NoKernel(int /*job*/) {}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter, readability-inconsistent-*)
cudaError_t cudaDriverGetVersion(int* version) { return Give(version, CUDART_VERSION); }
cudaError_t cudaGetDeviceCount(int* count) { return Give(count, machine.gpus.size()); }
cudaError_t cudaGetDevice(int* index) { return Give(index, 0); }
cudaError_t cudaSetDevice(int index) {
  machine.contexts.insert(index);
  return cudaSuccess;
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int index) {
  machine.gpus.at(index).name.copy(properties->name, sizeof properties->name - 1);
  return cudaSuccess;
}
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int index) {
  const simulation::Gpu& gpu = machine.gpus.at(index);
  if (attribute == cudaDevAttrComputeCapabilityMajor) return Give(value, gpu.compute_capability / 10);
  if (attribute == cudaDevAttrComputeCapabilityMinor) return Give(value, gpu.compute_capability % 10);
  if (attribute == cudaDevAttrIntegrated) return Give(value, gpu.integrated);
  if (attribute == cudaDevAttrConcurrentManagedAccess) return Give(value, gpu.concurrent_managed_access);
  return cudaErrorInvalidValue;
}
cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *total = machine.gpus.at(0).total_bytes;
  return Give(free, machine.gpus.at(0).free_bytes);
}
#if CUDART_VERSION >= 12050
cudaError_t cudaGetDriverEntryPointByVersion(const char*, void** function, unsigned, unsigned long long,
                                             cudaDriverEntryPointQueryResult*) {
#else
cudaError_t cudaGetDriverEntryPoint(const char*, void** function, unsigned long long,
                                    cudaDriverEntryPointQueryResult*) {
#endif
  return Give(function, reinterpret_cast<void*>(NoContextCall));
}

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorName(cudaError_t) { return "simulated"; }
const char* cudaGetErrorString(cudaError_t) { return "simulated"; }

cudaError_t cudaMalloc(void** memory, size_t bytes) { return Allocate(memory, bytes, machine.device_bytes); }
cudaError_t cudaMallocManaged(void** memory, size_t bytes, unsigned) { return cudaMalloc(memory, bytes); }
cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned) {
  return Allocate(memory, bytes, machine.pinned_bytes);
}
cudaError_t cudaFree(void* memory) {
  Drain();
  std::free(memory);
  return cudaSuccess;
}
cudaError_t cudaFreeHost(void* memory) { return cudaFree(memory); }
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind, cudaStream_t) {
  queued.emplace_back([=] { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}
cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t) {
  queued.emplace_back([=] { std::memset(to, value, bytes); });
  return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize() {
  ++machine.device_synchronisations;
  return Drain();
}
cudaError_t cudaStreamSynchronize(cudaStream_t) { return Drain(); }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return Drain(); }

// All streams are one queue, so these have nothing to do.
cudaError_t cudaStreamCreateWithFlags(cudaStream_t*, unsigned) { return cudaSuccess; }
cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamGetId(cudaStream_t, unsigned long long*) { return cudaSuccess; }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return cudaSuccess; }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t*, unsigned) { return cudaSuccess; }
cudaError_t cudaEventDestroy(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return cudaSuccess; }

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes*, const void*) { return cudaSuccess; }

// A graph is only the objects that it keeps, and the flag that a replay sets.
#if CUDART_VERSION >= 13000
cudaError_t cudaGraphRemoveDependencies(cudaGraph_t, const cudaGraphNode_t*, const cudaGraphNode_t*,
                                        const cudaGraphEdgeData*, size_t) {
  return cudaSuccess;
}
cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t, cudaGraphNode_t*, const cudaGraphEdgeData*,
                                                size_t, unsigned) {
  return cudaErrorNotSupported;
}
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t*, const cudaGraphNode_t** nodes, const cudaGraphEdgeData**,
                                     size_t* count) {
#else
cudaError_t cudaGraphRemoveDependencies(cudaGraph_t, const cudaGraphNode_t*, const cudaGraphNode_t*, size_t) {
  return cudaSuccess;
}
cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t, cudaGraphNode_t*, size_t, unsigned) {
  return cudaErrorNotSupported;
}
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t, cudaStreamCaptureStatus* status, unsigned long long* id,
                                     cudaGraph_t*, const cudaGraphNode_t** nodes, size_t* count) {
#endif
  static CUgraphNode_st* const last = nullptr;
  if (id != nullptr) *id = machine.capture;
  if (nodes != nullptr) *nodes = &last;
  if (count != nullptr) *count = 1;
  return Give(status, machine.capture == 0 ? cudaStreamCaptureStatusNone : cudaStreamCaptureStatusActive);
}
cudaError_t cudaUserObjectCreate(cudaUserObject_t*, void* object, cudaHostFn_t destroy, unsigned, unsigned) {
  machine.graph.emplace_back(object, destroy);
  return cudaSuccess;
}
cudaError_t cudaUserObjectRelease(cudaUserObject_t, unsigned) { return cudaErrorNotSupported; }
cudaError_t cudaGraphRetainUserObject(cudaGraph_t, cudaUserObject_t, unsigned, unsigned) {
  return cudaSuccess;
}
cudaError_t cudaGraphAddEventRecordNode(cudaGraphNode_t*, cudaGraph_t, const cudaGraphNode_t*, size_t,
                                        cudaEvent_t) {
  return cudaSuccess;
}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t*, const cudaResourceDesc*, const cudaTextureDesc*,
                                    const cudaResourceViewDesc*) {
  return cudaErrorNotSupported;
}
cudaError_t cudaDestroyTextureObject(cudaTextureObject_t) { return cudaErrorNotSupported; }
// NOLINTEND(readability-identifier-naming, readability-named-parameter, readability-inconsistent-*)

namespace cudasift::device {

void Kernel::Launch(cudaStream_t /*stream*/, bool /*early*/) const {}
void Kernel::AllowSharedMemory() const {}
cudaGraphNode_t Kernel::AddTo(cudaGraph_t /*graph*/, bool /*urgent*/) const { return nullptr; }
void Connect(cudaGraph_t /*graph*/, cudaGraphNode_t /*from*/, cudaGraphNode_t /*to*/, bool /*early*/) {}
Hardware QueryHardware() { return {}; }

Kernel SetFlag(int* flag) {
  machine.replayed = flag;
  return {"", NoKernel, 1, 1, 0};
}

Kernel MeasureNorms(const math::FeatureArrays& /*features*/) { return {"", NoKernel, 1, 1, 0}; }

Kernel CountVotes(const Signatures& voters, const Signatures& /*candidates*/, std::uint32_t* /*votes*/,
                  const Hardware& /*hardware*/) {
  machine.voters = voters.descriptors;
  return {"", NoKernel, 1, 1, 0};
}

Kernel GatherRanges(const ByteRange* ranges, int count, const std::byte* from, std::byte* to) {
  queued.emplace_back([=] {
    for (int i = 0; i < count; ++i)
      std::memcpy(to + ranges[i].offset, from + ranges[i].offset, ranges[i].length);
  });
  return {"", NoKernel, 1, 1, 0};
}

}  // namespace cudasift::device
