#include "host/gpu/capture.hpp"

#include <new>
#include <string>

#include "device/kernel.hpp"

namespace cudasift::gpu {
namespace {

// What a CUDA user object points to.
struct Kept {
  std::shared_ptr<const void> object;
  Kept* next = nullptr;
};

std::atomic<Kept*> let_go = nullptr;  // a stack

void CUDART_CB LetGo(void* pointer) {
  auto* kept = static_cast<Kept*>(pointer);
  kept->next = let_go;
  while (!let_go.compare_exchange_weak(kept->next, kept)) {
  }
}

}  // namespace

Capture::Capture(cudaStream_t stream) : stream_(stream) {
  unsigned long long id = 0;
  CUDASIFT_CHECK(cudaStreamGetCaptureInfo(stream, &status_, &id, &graph_));
  if (status_ == cudaStreamCaptureStatusActive) id_ = id;
}

void Capture::Refuse(const char* what) const {
  if (*this) throw Error(ErrorCode::kInvalidArgument, std::string("a CUDA graph cannot capture ") + what);
}

cudaGraph_t Capture::GetGraph() const {
  if (status_ != cudaStreamCaptureStatusActive) device::Check(cudaErrorStreamCaptureInvalidated, "a capture");
  return graph_;
}

void Capture::Keep(std::shared_ptr<const void> object) const {
  if (!*this) return;
  cudaGraph_t graph = GetGraph();
  auto kept = std::make_unique<Kept>(Kept{std::move(object)});
  cudaUserObject_t handle = nullptr;
  CUDASIFT_CHECK(cudaUserObjectCreate(&handle, kept.get(), LetGo, 1, cudaUserObjectNoDestructorSync));
  static_cast<void>(kept.release());  // NOLINT(bugprone-unused-return-value): the handle has it
  const cudaError_t status = cudaGraphRetainUserObject(graph, handle, 1, cudaGraphUserObjectMove);
  if (status != cudaSuccess) cudaUserObjectRelease(handle, 1);
  device::Check(status, "cudaGraphRetainUserObject");
}

void Capture::Initialise(void* memory, int byte, std::size_t bytes) const {
  const OwnedStream aside = *this ? MakeStream(cudaStreamNonBlocking) : OwnedStream();
  CUDASIFT_CHECK(cudaMemsetAsync(memory, byte, bytes, *this ? aside.get() : stream_));
  if (*this) CUDASIFT_CHECK(cudaStreamSynchronize(aside.get()));
}

cudaGraphNode_t Capture::LastLaunch() const {
  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* nodes = nullptr;
  std::size_t count = 0;
#if CUDART_VERSION >= 13000
  const cudaGraphEdgeData* edges = nullptr;
  CUDASIFT_CHECK(cudaStreamGetCaptureInfo(stream_, &status, nullptr, nullptr, &nodes, &edges, &count));
#else
  CUDASIFT_CHECK(cudaStreamGetCaptureInfo(stream_, &status, nullptr, nullptr, &nodes, &count));
#endif
  if (status != cudaStreamCaptureStatusActive || count != 1)
    device::Check(cudaErrorStreamCaptureInvalidated, "a capture");
  return *nodes;
}

void Capture::ContinueFrom(cudaGraphNode_t node) const {
#if CUDART_VERSION >= 13000
  CUDASIFT_CHECK(
      cudaStreamUpdateCaptureDependencies(stream_, &node, nullptr, 1, cudaStreamSetCaptureDependencies));
#else
  CUDASIFT_CHECK(cudaStreamUpdateCaptureDependencies(stream_, &node, 1, cudaStreamSetCaptureDependencies));
#endif
}

void FreeWhatGraphsKept() noexcept {
  for (Kept* kept = let_go.exchange(nullptr); kept != nullptr;) delete std::exchange(kept, kept->next);
}

Replays::Replays(const Capture& capture) : capture_id_(capture.Id()) {
  cudaGraph_t graph = capture.GetGraph();
  flag_node_ = device::SetFlag(new (flag_.get()) int(0)).AddTo(graph, false);
  cudaGraphNode_t record = nullptr;
  CUDASIFT_CHECK(cudaGraphAddEventRecordNode(&record, graph, &flag_node_, 1, ended_.get()));
}

std::shared_ptr<Replays> Replays::Behind(const Capture& capture) {
  static std::mutex mutex;
  static auto& by_id = *new std::map<unsigned long long, std::weak_ptr<Replays>>;
  const std::lock_guard lock(mutex);
  std::shared_ptr<Replays> replays = by_id[capture.Id()].lock();
  if (!replays) {
    replays = std::make_shared<Replays>(capture);
    capture.Keep(replays);
    by_id[capture.Id()] = replays;
    for (auto entry = by_id.begin(); entry != by_id.end();)
      entry = entry->second.expired() ? by_id.erase(entry) : std::next(entry);
  }
  replays->GoBehind(capture);
  return replays;
}

// One edge from each stream is enough, and more would cost each replay microseconds.
void Replays::GoBehind(const Capture& capture) {
  cudaGraphNode_t last = capture.LastLaunch();
  cudaGraphNode_t earlier = std::exchange(last_launches_[capture.GetStream()], last);
  if (earlier != nullptr) {
#if CUDART_VERSION >= 13000
    CUDASIFT_CHECK(cudaGraphRemoveDependencies(capture.GetGraph(), &earlier, &flag_node_, nullptr, 1));
#else
    CUDASIFT_CHECK(cudaGraphRemoveDependencies(capture.GetGraph(), &earlier, &flag_node_, 1));
#endif
  }
  device::Connect(capture.GetGraph(), last, flag_node_, false);
}

void Replays::Wait() {
  CUDASIFT_CHECK(cudaEventSynchronize(ended_.get()));
  const std::lock_guard lock(mutex_);
  if (volatile int& flag = *reinterpret_cast<int*>(flag_.get()); flag != 0) {
    flag = 0;
    ++version_;
  }
  if (version_ > 0) return;
  throw Error(ErrorCode::kInvalidArgument,
              "this result belongs to a CUDA graph that has not run yet. Until it has, only the work that is "
              "captured with it can use it");
}

void Replays::OrderBefore(const Capture& capture) {
  if (!capture && version_ == 0) Wait();
  CUDASIFT_CHECK(cudaStreamWaitEvent(capture.GetStream(), ended_.get(), capture ? cudaEventWaitExternal : 0));
}

}  // namespace cudasift::gpu
