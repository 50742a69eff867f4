// A stream, and a CUDA graph that is captured from it.
#pragma once

#include <cuda_runtime_api.h>

#include <catch2/catch.hpp>

namespace support {

class Graph {
 public:
  explicit Graph(unsigned flags = cudaStreamNonBlocking) {
    REQUIRE(cudaStreamCreateWithFlags(&stream_, flags) == cudaSuccess);
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    cudaGraph_t unfinished = nullptr;
    if (capturing_) cudaStreamEndCapture(stream_, &unfinished);  // or it would fail the later tests too
    if (instance_ != nullptr) cudaGraphExecDestroy(instance_);
    cudaStreamDestroy(stream_);
  }

  [[nodiscard]] cudaStream_t GetStream() const { return stream_; }

  void Begin(cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
    REQUIRE(cudaStreamBeginCapture(stream_, mode) == cudaSuccess);
    capturing_ = true;
  }

  // Takes another stream into the capture.
  void Fork(cudaStream_t other) const {
    cudaEvent_t event = nullptr;
    REQUIRE(cudaEventCreate(&event) == cudaSuccess);
    REQUIRE(cudaEventRecord(event, stream_) == cudaSuccess);
    REQUIRE(cudaStreamWaitEvent(other, event) == cudaSuccess);
    REQUIRE(cudaEventDestroy(event) == cudaSuccess);
  }

  // Only the instance is kept.
  void End() {
    cudaGraph_t graph = nullptr;
    capturing_ = false;
    REQUIRE(cudaStreamEndCapture(stream_, &graph) == cudaSuccess);
    REQUIRE(cudaGraphInstantiate(&instance_, graph) == cudaSuccess);
    REQUIRE(cudaGraphDestroy(graph) == cudaSuccess);
  }

  void Launch() const { REQUIRE(cudaGraphLaunch(instance_, stream_) == cudaSuccess); }

 private:
  cudaStream_t stream_ = nullptr;
  cudaGraphExec_t instance_ = nullptr;
  bool capturing_ = false;
};

}  // namespace support
