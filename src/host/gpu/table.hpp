// A table in GPU memory. Kernels write its summary to the host too, and the rows follow when first read.
#pragma once

#include <atomic>
#include <mutex>

#include "host/gpu/capture.hpp"
#include "host/table.hpp"

namespace cudasift::gpu {

// Which columns the host has a copy of, from which replay if a graph writes them.
class Mirrored {
 public:
  // Calls `download` unless it has them all, a bit for each. Any thread may.
  template <class Download>
  void Ensure(unsigned columns, std::uint64_t version, const Download& download) {
    const auto present = [&] {
      const std::uint64_t state = state_;
      return state >> kBits == version ? state : version << kBits;
    };
    columns &= (1U << kBits) - 1;
    if ((present() & columns) == columns) return;
    const std::lock_guard lock(mutex_);
    if ((present() & columns) == columns) return;
    download();
    state_ = present() | columns;
  }
  void Clear() { state_ = 0; }

 private:
  static constexpr unsigned kBits = detail::kColumns;

  std::mutex mutex_;
  std::atomic<std::uint64_t> state_ = 0;  // the version, and below it the columns
};

class GpuTable final : public detail::Table {
 public:
  static GpuTable& Of(detail::Table& table) { return static_cast<GpuTable&>(table.Owner()); }

  GpuTable(Device device, const detail::TableShape& shape);

  [[nodiscard]] math::SummaryOut Summaries() const override;
  [[nodiscard]] const math::Summary& GetSummary() const override;
  [[nodiscard]] int MaxRows() const override;
  void OrderBefore(Stream stream) const override;
  void Fill(int rows, const detail::ColumnSources& sources, Stream stream) override;
  [[nodiscard]] bool InGraph() const override { return replays_ != nullptr; }
  void AwaitReaders() const override;
  void Settle() override;

  // The maker calls one of these once it has queued what writes the table, or has waited for that. If the
  // stream is captured, its graph keeps the table, which is pending from then on.
  void MarkQueued(cudaStream_t stream);
  void MarkComplete();
  [[nodiscard]] bool IsPending() const { return pending_; }  // queued, and not waited for since
  [[nodiscard]] std::uint64_t Version() const { return replays_ ? replays_->Version() : 0; }

  // After MarkQueued. If the host read this table's last result, it will want this one too, so the download
  // is queued now, of as many rows as the host has ever read.
  void DownloadAhead();

  // Before the launch of a kernel that writes the host's count after all else.
  void AwaitCount();

  // The pinned copy of the columns, and the stream that downloads run on. Each is made on first use, by one
  // thread at a time, with the table's GPU current.
  [[nodiscard]] std::byte* Mirror() const;
  [[nodiscard]] cudaStream_t CopyStream() const;

 private:
  [[nodiscard]] std::byte* ResidentBytes() const override { return resident_.get(); }
  [[nodiscard]] const std::byte* HostBytes(int column) const override;
  [[nodiscard]] bool CountArrives() const;
  void QueueDownload(unsigned columns, std::size_t rows) const;
  void CopyToHost(unsigned columns) const;

  DeviceMemory resident_;  // the columns, and then the summary
  // On a Jetson and under WSL2 the host may touch managed memory only once it has synchronised with every
  // kernel, whether that uses the memory or not. Seeing the count arrive is not enough.
  bool host_needs_idle_gpu_ = false;
  PinnedMemory summary_;
  Event written_;
  unsigned long long writer_ = 0;  // the stream's id, which no later stream shares
  mutable std::atomic<bool> pending_ = false;
  bool count_awaited_ = false;  // from AwaitCount to MarkQueued
  bool count_signals_ = false;
  std::shared_ptr<Replays> replays_;  // of the graph that writes it

  mutable PinnedMemory mirror_;
  mutable OwnedStream copier_;
  mutable bool was_read_ = false;
  mutable int max_rows_read_ = 0;
  int rows_ahead_ = 0;
  mutable Mirrored mirrored_;
};

}  // namespace cudasift::gpu
