#include "host/gpu/staging.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <vector>

#include "host/system.hpp"
#include "threads.hpp"

namespace cudasift::gpu {
namespace {

constexpr std::size_t kMinBytes = 512 << 10;  // the driver is as fast for less
constexpr std::size_t kSlotBytes = 4 << 20;
constexpr std::size_t kPieceBytes = 64 << 10;  // what a thread takes at a time
constexpr std::size_t kPartBytes = 512 << 10;  // the least that is worth a call to the driver
constexpr int kMaxHelpers = 7;

// How long a helper looks for more work before it sleeps. It takes longer to wake than to copy its share.
constexpr std::chrono::microseconds kLinger(200);

// Packs rows, in pieces that any thread may take.
class Packing {
 public:
  Packing(std::byte* to, const std::byte* from, std::size_t stride, std::size_t row_bytes, std::size_t rows)
      : to_(to),
        from_(from),
        stride_(stride),
        row_bytes_(row_bytes),
        rows_(rows),
        piece_rows_(math::DivideUp(kPieceBytes, row_bytes)),
        done_(math::DivideUp(rows, piece_rows_)) {}

  // Returns false, and touches neither image, once all are taken.
  bool CopyAPiece() {
    if (taken_ >= done_.size()) return false;
    const std::size_t piece = taken_++;
    if (piece >= done_.size()) return false;
    const std::size_t row = piece * piece_rows_;
    detail::PackRows(to_ + row * row_bytes_, from_ + row * stride_, stride_, row_bytes_,
                     std::min(piece_rows_, rows_ - row));
    done_[piece] = true;
    return true;
  }

  // How many of the first rows are there. For one thread alone.
  std::size_t RowsDone() {
    while (leading_ < done_.size() && done_[leading_]) ++leading_;
    return std::min(rows_, leading_ * piece_rows_);
  }

 private:
  std::byte* to_;
  const std::byte* from_;
  std::size_t stride_;
  std::size_t row_bytes_;
  std::size_t rows_;
  std::size_t piece_rows_;
  std::vector<std::atomic<bool>> done_;
  std::atomic<std::size_t> taken_ = 0;
  std::size_t leading_ = 0;
};

// The process's few threads that help with the latest packing. Nobody waits for one but to finish its piece,
// and they are never joined. So a forked child, which lacks them, does not miss them.
class Helpers {
 public:
  static Helpers& Get() {
    static Helpers& helpers = *new Helpers;
    return helpers;
  }

  [[nodiscard]] bool Exist() const { return threads_.Count() > 0; }

  void Offer(std::shared_ptr<Packing> packing) {
    {
      const std::lock_guard lock(mutex_);
      packing_ = std::move(packing);
    }
    ++offers_;
    offered_.notify_all();
  }

 private:
  Helpers() {
    threads_.Start(std::min(detail::UsableCores() / 2, kMaxHelpers), [this](int /*index*/) { Help(); });
  }

  [[noreturn]] void Help() {
    std::shared_ptr<Packing> packing;
    for (unsigned seen = 0;;) {
      const auto bedtime = std::chrono::steady_clock::now() + kLinger;
      while (offers_ == seen && std::chrono::steady_clock::now() < bedtime) std::this_thread::yield();
      {
        std::unique_lock lock(mutex_);
        offered_.wait(lock, [&] { return packing_ != packing; });
        packing = packing_;
        seen = offers_;
      }
      while (packing->CopyAPiece()) {
      }
    }
  }

  std::mutex mutex_;
  std::condition_variable offered_;
  std::shared_ptr<Packing> packing_;
  std::atomic<unsigned> offers_ = 0;  // to watch without the lock
  Threads threads_;
};

cudaError_t QueueCopy(std::byte* to, std::size_t pitch, const void* from, std::size_t stride,
                      std::size_t row_bytes, std::size_t rows, cudaStream_t stream) {
  if (pitch == row_bytes && stride == row_bytes)
    return cudaMemcpyAsync(to, from, row_bytes * rows, cudaMemcpyDefault, stream);
  return cudaMemcpy2DAsync(to, pitch, from, stride, row_bytes, rows, cudaMemcpyDefault, stream);
}

}  // namespace

Staging::Slot& Staging::NextSlot(std::size_t bytes) {
  turn_ = (turn_ + 1) % slots_.size();
  Slot& slot = slots_.at(turn_);
  if (!slot.uploaded) slot.uploaded = MakeEvent();
  CUDASIFT_CHECK(cudaEventSynchronize(slot.uploaded.get()));
  if (bytes > slot.bytes) {
    const std::size_t roomy = math::RoundUp<std::size_t>(bytes, 1 << 20);
    slot.memory = AllocatePinned(roomy);
    slot.bytes = roomy;
  }
  return slot;
}

void Staging::Upload(void* to, std::size_t pitch, const void* from, std::size_t stride, std::size_t row_bytes,
                     std::size_t rows, cudaStream_t stream) {
  auto* target = static_cast<std::byte*>(to);
  if (row_bytes * rows < kMinBytes || !IsPageable(from) || !Helpers::Get().Exist()) {
    device::Check(QueueCopy(target, pitch, from, stride, row_bytes, rows, stream), "an upload");
    return;
  }
  const std::size_t slot_rows = std::max<std::size_t>(kSlotBytes / row_bytes, 1);
  for (std::size_t first = 0; first < rows; first += slot_rows) {
    const std::size_t count = std::min(slot_rows, rows - first);
    const Slot& slot = NextSlot(count * row_bytes);
    const auto packing = std::make_shared<Packing>(
        slot.memory.get(), static_cast<const std::byte*>(from) + first * stride, stride, row_bytes, count);
    Helpers::Get().Offer(packing);
    cudaError_t status = cudaSuccess;  // not thrown while helpers read the pixels
    for (std::size_t queued = 0; queued < count;) {
      if (!packing->CopyAPiece()) std::this_thread::yield();
      const std::size_t done = packing->RowsDone();
      if (done < count && (done - queued) * row_bytes < kPartBytes) continue;
      if (status == cudaSuccess) {
        status = QueueCopy(target + (first + queued) * pitch, pitch, slot.memory.get() + queued * row_bytes,
                           row_bytes, row_bytes, done - queued, stream);
      }
      queued = done;
    }
    CUDASIFT_CHECK(cudaEventRecord(slot.uploaded.get(), stream));
    device::Check(status, "an upload");
  }
}

}  // namespace cudasift::gpu
