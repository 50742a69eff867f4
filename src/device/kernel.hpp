// A launch as a value, which can go onto a stream or into a graph. Every kernel takes one struct.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstring>
#include <type_traits>

namespace cudasift::device {

inline constexpr int kWarp = 32;
inline constexpr unsigned kAllLanes = 0xffffffffU;

class Kernel {
 public:
  template <class Job>
  Kernel(const char* name, void (*function)(Job), dim3 blocks, int threads, const Job& job,
         std::size_t shared_bytes = 0)
      : name_(name),
        function_(reinterpret_cast<void*>(function)),
        blocks_(blocks),
        threads_(threads),
        shared_bytes_(shared_bytes) {
    static_assert(sizeof job <= sizeof job_ && std::is_trivially_copyable_v<Job>);
    std::memcpy(job_, &job, sizeof job);
    if (HasTiles()) AllowSharedMemory();
  }

  // With `early`, the blocks may start before the stream's previous kernel ends. That needs
  // Hardware::starts_early, and a kernel that calls AwaitPreviousKernel.
  void Launch(cudaStream_t stream, bool early = false) const;

  // The same, as a new node. The blocks of an `urgent` one go before those of others.
  cudaGraphNode_t AddTo(cudaGraph_t graph, bool urgent) const;

  // Takes the place of an earlier launch of the same function, from the graph's next replay on.
  void Replace(cudaGraphExec_t graph, cudaGraphNode_t node) const;

  // Whether its blocks take most of a multiprocessor's cache as shared memory.
  [[nodiscard]] bool HasTiles() const { return shared_bytes_ > kLittleSharedMemory; }

 private:
  static constexpr std::size_t kLittleSharedMemory = 32768;

  void AllowSharedMemory() const;
  cudaKernelNodeParams Node(void** arguments) const;

  const char* name_;
  void* function_;
  dim3 blocks_;
  dim3 threads_;
  std::size_t shared_bytes_;
  alignas(16) std::byte job_[3072];
};

// Puts one node behind another. `early` is as for Launch, and needs Hardware::connects_early.
void Connect(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to, bool early);

// Writes 1.
Kernel SetFlag(int* flag);

// What the shapes of the launches follow. CUDASIFT_SMALL_TILES makes it no more than sm_86 has.
struct Hardware {
  int multiprocessors;
  int shared_bytes;     // of one of them
  bool starts_early;    // programmatic dependent launch, from sm_90 on
  bool connects_early;  // the same in a graph, in a build with CUDA 13 or later
};

// Of the current GPU. Throws kNoDevice if this build has no code for it.
Hardware QueryHardware();

}  // namespace cudasift::device
