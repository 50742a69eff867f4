#include "device/kernel.hpp"

#include <cuda.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <cstdlib>

#include "device/driver.hpp"

namespace cudasift::device {
namespace {

__global__ void WriteOne(int* flag) { *flag = 1; }

int Attribute(cudaDeviceAttr attribute) {
  int index = 0;
  int value = 0;
  CUDASIFT_CHECK(cudaGetDevice(&index));
  CUDASIFT_CHECK(cudaDeviceGetAttribute(&value, attribute, index));
  return value;
}

// Of the current context. A green one has only a share of the GPU's.
int Multiprocessors() {
#if CUDART_VERSION >= 12040
  int driver = 0;
  CUDASIFT_CHECK(cudaDriverGetVersion(&driver));
  CUcontext context = nullptr;
  CUdevResource share{};
  if (driver >= 12040 && CUDASIFT_DRIVER(cuCtxGetCurrent, 12000)(&context) == CUDA_SUCCESS &&
      CUDASIFT_DRIVER(cuCtxGetDevResource, 12040)(context, &share, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS) {
    return static_cast<int>(share.sm.smCount);
  }
#endif
  return Attribute(cudaDevAttrMultiProcessorCount);
}

}  // namespace

void Kernel::AllowSharedMemory() const {
  Check(cudaFuncSetAttribute(function_, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(shared_bytes_)),
        name_);
}

void Kernel::Launch(cudaStream_t stream, bool early) const {
  cudaLaunchAttribute overlap{};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{blocks_, threads_, shared_bytes_, stream, &overlap, early ? 1U : 0U};
  void* argument = const_cast<std::byte*>(job_);
  nvtxRangePushA(name_);
  const cudaError_t status = cudaLaunchKernelExC(&config, function_, &argument);
  nvtxRangePop();
  Check(status, name_);
}

cudaKernelNodeParams Kernel::Node(void** arguments) const {
  arguments[0] = const_cast<std::byte*>(job_);
  return {function_, blocks_, threads_, static_cast<unsigned>(shared_bytes_), arguments, nullptr};
}

cudaGraphNode_t Kernel::AddTo(cudaGraph_t graph, bool urgent) const {
  void* argument = nullptr;
  const cudaKernelNodeParams parameters = Node(&argument);
  cudaGraphNode_t node = nullptr;
  Check(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters), name_);
  if (urgent) {
    cudaKernelNodeAttrValue value{};
    value.priority = -1;
    CUDASIFT_CHECK(cudaGraphKernelNodeSetAttribute(node, cudaKernelNodeAttributePriority, &value));
  }
  return node;
}

void Connect(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to, [[maybe_unused]] bool early) {
#if CUDART_VERSION >= 13000
  cudaGraphEdgeData edge{};
  if (early) {
    edge.from_port = cudaGraphKernelNodePortProgrammatic;
    edge.type = cudaGraphDependencyTypeProgrammatic;
  }
  CUDASIFT_CHECK(cudaGraphAddDependencies(graph, &from, &to, &edge, 1));
#else
  CUDASIFT_CHECK(cudaGraphAddDependencies(graph, &from, &to, 1));
#endif
}

void Kernel::Replace(cudaGraphExec_t graph, cudaGraphNode_t node) const {
  void* argument = nullptr;
  const cudaKernelNodeParams parameters = Node(&argument);
  Check(cudaGraphExecKernelNodeSetParams(graph, node, &parameters), name_);
}

Kernel SetFlag(int* flag) { return {"set flag", WriteOne, 1, 1, flag}; }

Hardware QueryHardware() {
  cudaFuncAttributes code{};
  CUDASIFT_CHECK(cudaFuncGetAttributes(&code, WriteOne));
  int shared_bytes = Attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  const bool as_sm_86 = std::getenv("CUDASIFT_SMALL_TILES") != nullptr;
  if (as_sm_86) shared_bytes = std::min(shared_bytes, 100 * 1024);
  const bool early = code.ptxVersion >= 90 && !as_sm_86;
  return {Multiprocessors(), shared_bytes, early, early && CUDART_VERSION >= 13000};
}

}  // namespace cudasift::device
