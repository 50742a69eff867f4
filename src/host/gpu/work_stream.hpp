// The stream that an object works on: its own, or one of the caller's.
#pragma once

#include "host/gpu/capture.hpp"

namespace cudasift::gpu {

// Its own stream waits for the legacy default stream, as the caller's plain copies and launches expect. The
// caller may destroy a stream of its own before the object, so no destructor may use Get().
class WorkStream {
 public:
  WorkStream() = default;
  WorkStream(const WorkStream&) = delete;
  WorkStream& operator=(const WorkStream&) = delete;
  ~WorkStream() { FreeWhatGraphsKept(); }

  // Later work goes behind what is queued so far.
  void Set(cudaStream_t stream) {
    if (stream == current_) return;
    const Capture from(current_);
    const Capture to(stream);
    if (!from && to) {
      CUDASIFT_CHECK(cudaStreamSynchronize(current_));
    } else if (!from || (from.Id() != 0 && from.Id() == to.Id())) {
      Order(current_, stream, handover_);
    } else if (from.Id() != 0 && from.Id() != set_in_) {  // nothing can wait for its work before the capture
      from.Refuse("a change to a stream outside it");
    }
    current_ = stream;
    set_in_ = to.Id();
  }
  [[nodiscard]] cudaStream_t Get() const { return current_; }

  // Runs work(capture). If that throws, what it has queued ends first, since its outputs are about to be
  // released.
  template <class Work>
  void Queue(const Work& work) const {
    FreeWhatGraphsKept();
    const Capture capture(current_);
    try {
      work(capture);
    } catch (...) {
      if (!capture) Releaser<cudaStreamSynchronize>()(current_);
      throw;
    }
  }

 private:
  OwnedStream own_ = MakeStream(cudaStreamDefault);
  Event handover_ = MakeEvent();
  cudaStream_t current_ = own_.get();
  unsigned long long set_in_ = 0;  // the capture during which it became the current one
};

}  // namespace cudasift::gpu
