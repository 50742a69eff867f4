// Calls that the caller captures into a CUDA graph.
//
// A replay may come at any time and on any stream, and the host is not told. So a captured call gets scratch
// memory of its own, and the graph holds that, the results that it writes and the results that it reads.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "host/gpu/resources.hpp"

namespace cudasift::gpu {

// The capture that a stream is in, if any. The stream's GPU must be the current one.
class Capture {
 public:
  explicit Capture(cudaStream_t stream);

  explicit operator bool() const { return status_ != cudaStreamCaptureStatusNone; }
  [[nodiscard]] unsigned long long Id() const { return id_; }  // 0 for none, and once it has failed

  [[nodiscard]] cudaStream_t GetStream() const { return stream_; }

  // Throws if there is a capture, and leaves that valid.
  void Refuse(const char* what) const;

  // Until the graph and its instances are destroyed, and their last replay has ended.
  void Keep(std::shared_ptr<const void> object) const;

  // `own` outside a capture, and else a new one that the graph keeps.
  template <class Scratch, class... Arguments>
  Scratch& OwnOrNew(Scratch& own, const Arguments&... arguments) const {
    if (!*this) return own;
    const auto made = std::make_shared<Scratch>(arguments...);
    Keep(made);
    return *made;
  }

  // A memset before the stream's later work. It is no part of a graph, so a replay does not repeat it.
  void Initialise(void* memory, int byte, std::size_t bytes) const;

  // To add nodes by hand, straight after a launch: the graph, that launch, and what later work goes behind.
  [[nodiscard]] cudaGraph_t GetGraph() const;
  [[nodiscard]] cudaGraphNode_t LastLaunch() const;
  void ContinueFrom(cudaGraphNode_t node) const;

 private:
  cudaStream_t stream_;
  cudaStreamCaptureStatus status_ = cudaStreamCaptureStatusNone;
  unsigned long long id_ = 0;
  cudaGraph_t graph_ = nullptr;
};

// Drops what destroyed graphs have kept. CUDA reports those on a thread that must not call it.
void FreeWhatGraphsKept() noexcept;

// How the host follows one graph. Two nodes go behind all its results: one sets a flag in the host's memory,
// and one records an event.
class Replays {
 public:
  // Those of the captured graph, which from now on end behind the stream's last launch too.
  static std::shared_ptr<Replays> Behind(const Capture& capture);

  explicit Replays(const Capture& capture);

  [[nodiscard]] unsigned long long CaptureId() const { return capture_id_; }

  // Waits for the replay that was launched last. Throws if there was none.
  void Wait();

  // Makes the stream wait for it instead. A captured stream looks for the last one at each of its own.
  void OrderBefore(const Capture& capture);

  // It changes whenever Wait finds that the results were written again.
  [[nodiscard]] std::uint64_t Version() const { return version_; }

 private:
  void GoBehind(const Capture& capture);

  unsigned long long capture_id_;
  PinnedMemory flag_ = AllocatePinned(sizeof(int));
  Event ended_ = MakeEvent();
  cudaGraphNode_t flag_node_ = nullptr;
  std::map<cudaStream_t, cudaGraphNode_t> last_launches_;  // what that node goes behind
  std::mutex mutex_;
  std::atomic<std::uint64_t> version_ = 0;
};

}  // namespace cudasift::gpu
