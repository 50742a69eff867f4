#include "host/gpu/table.hpp"

#include <chrono>
#include <new>

#include "device/match.hpp"
#include "host/backend.hpp"
#include "host/columns.hpp"

namespace cudasift::gpu {
namespace {

unsigned long long IdOf(cudaStream_t stream) {
  unsigned long long id = 0;
  CUDASIFT_CHECK(cudaStreamGetId(stream, &id));
  return id;
}

}  // namespace

GpuTable::GpuTable(Device device, const detail::TableShape& shape) : Table(device, shape) {
  const OnDevice here(device.Index());
  const std::size_t bytes = Bytes() + sizeof(math::Summary);
  resident_ = shape.memory == Memory::kManaged ? AllocateManaged(bytes) : AllocateDevice(bytes);
  host_needs_idle_gpu_ =
      shape.memory == Memory::kManaged && Attribute(cudaDevAttrConcurrentManagedAccess, device.Index()) == 0;
  summary_ = AllocatePinned(sizeof(math::Summary));
  new (summary_.get()) math::Summary{};
  written_ = MakeEvent();
}

math::SummaryOut GpuTable::Summaries() const {
  return {reinterpret_cast<math::Summary*>(resident_.get() + Bytes()),
          reinterpret_cast<math::Summary*>(summary_.get())};
}

void GpuTable::AwaitCount() {
  Summaries().host->rows = -1;
  count_awaited_ = true;
}

// Only for a moment: a longer wait is left to CUDA, which sees failures and can sleep.
bool GpuTable::CountArrives() const {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::microseconds(250);
  const volatile int& rows = Summaries().host->rows;
  while (rows < 0) {
    if (std::chrono::steady_clock::now() > limit) return false;
  }
  std::atomic_thread_fence(std::memory_order_acquire);
  return true;
}

const math::Summary& GpuTable::GetSummary() const {
  if (replays_) {
    const OnDevice here(GetDevice().Index());
    replays_->Wait();
  } else if (pending_) {
    if (!(count_signals_ && CountArrives())) {
      const OnDevice here(GetDevice().Index());
      CUDASIFT_CHECK(cudaEventSynchronize(written_.get()));
    }
    pending_ = false;
  }
  return *Summaries().host;
}

int GpuTable::MaxRows() const { return pending_ ? Shape().capacity : Summaries().host->rows; }

void GpuTable::OrderBefore(Stream stream) const {
  const OnDevice here(GetDevice().Index());
  const Capture capture(stream);
  if (capture) capture.Keep(shared_from_this());
  if (replays_ && replays_->CaptureId() != capture.Id()) {
    replays_->OrderBefore(capture);
  } else if (capture && !replays_) {
    static_cast<void>(GetSummary());  // a graph cannot wait for work outside it
  } else if (pending_ && (replays_ || IdOf(stream) != writer_)) {
    CUDASIFT_CHECK(cudaStreamWaitEvent(stream, written_.get()));
  }
}

void GpuTable::AwaitReaders() const {
  const OnDevice here(GetDevice().Index());
  AwaitAllStreams();
}

// A graph lets go of the table only once its last replay has ended.
void GpuTable::Settle() {
  count_awaited_ = false;  // its launch failed
  if (replays_) MarkComplete();
  static_cast<void>(GetSummary());
}

void GpuTable::Fill(int rows, const detail::ColumnSources& sources, Stream stream) {
  const OnDevice here(GetDevice().Index());
  const Capture capture(stream);
  if (capture) {
    for (const void* source : sources) {
      if (source != nullptr && IsPageable(source)) capture.Refuse("points that come from pageable memory");
    }
    capture.Keep(shared_from_this());
  }
  const math::SummaryOut summary = Summaries();
  *summary.host = {rows, 0, {}};
  CUDASIFT_CHECK(
      cudaMemcpyAsync(summary.resident, summary.host, sizeof *summary.host, cudaMemcpyDefault, stream));
  for (int column = 0; column < detail::kColumns; ++column) {
    const std::size_t bytes = static_cast<std::size_t>(rows) * Shape().row_bytes.at(column);
    if (sources.at(column) == nullptr || bytes == 0) continue;
    CUDASIFT_CHECK(
        cudaMemcpyAsync(Resident<void>(column), sources.at(column), bytes, cudaMemcpyDefault, stream));
  }
  if (!capture) CUDASIFT_CHECK(cudaStreamSynchronize(stream));
  MarkComplete();
}

void GpuTable::MarkQueued(cudaStream_t stream) {
  MarkComplete();
  if (const Capture capture{stream}) {
    capture.Keep(shared_from_this());
    capture.Initialise(resident_.get(), 0, Bytes() + sizeof(math::Summary));  // empty until the first replay
    replays_ = Replays::Behind(capture);
  } else {
    writer_ = IdOf(stream);
  }
  CUDASIFT_CHECK(cudaEventRecord(written_.get(), stream));
  count_signals_ = std::exchange(count_awaited_, false);
  pending_ = true;
}

void GpuTable::MarkComplete() {
  replays_.reset();
  pending_ = false;
  mirrored_.Clear();
  rows_ahead_ = 0;
}

void GpuTable::DownloadAhead() {
  if (!std::exchange(was_read_, false) || replays_) return;
  CUDASIFT_CHECK(cudaStreamWaitEvent(CopyStream(), written_.get()));
  QueueDownload(~Shape().seldom_read, max_rows_read_);
  rows_ahead_ = max_rows_read_;
}

std::byte* GpuTable::Mirror() const {
  if (!mirror_) mirror_ = AllocatePinned(Bytes());
  return mirror_.get();
}

cudaStream_t GpuTable::CopyStream() const {
  if (!copier_) copier_ = MakeStream(cudaStreamNonBlocking);
  return copier_.get();
}

const std::byte* GpuTable::HostBytes(int column) const {
  if (host_needs_idle_gpu_) {
    const OnDevice here(GetDevice().Index());
    CUDASIFT_CHECK(cudaDeviceSynchronize());
  }
  if (Shape().memory == Memory::kManaged) return resident_.get();
  const unsigned bit = 1U << static_cast<unsigned>(column);
  const unsigned columns = (Shape().seldom_read & bit) != 0 ? bit : ~Shape().seldom_read;
  mirrored_.Ensure(columns, Version(), [&] { CopyToHost(columns); });
  return mirror_.get();
}

// Full columns lie end to end, and share a copy.
void GpuTable::QueueDownload(unsigned columns, std::size_t rows) const {
  std::size_t begin = 0;
  std::size_t end = 0;
  const auto copy = [&] {
    if (end == begin) return;
    CUDASIFT_CHECK(cudaMemcpyAsync(Mirror() + begin, resident_.get() + begin, end - begin,
                                   cudaMemcpyDeviceToHost, CopyStream()));
  };
  for (int column = 0; column < detail::kColumns; ++column) {
    if (!Has(column) || (columns >> static_cast<unsigned>(column) & 1U) == 0) continue;
    if (Offset(column) > end) {
      copy();
      begin = Offset(column);
    }
    end = Offset(column) + rows * Shape().row_bytes.at(column);
  }
  copy();
}

void GpuTable::CopyToHost(unsigned columns) const {
  const OnDevice here(GetDevice().Index());
  const int rows = GetSummary().rows;
  const bool usual = columns == ~Shape().seldom_read;
  if (!usual || rows > rows_ahead_) QueueDownload(columns, rows);
  CUDASIFT_CHECK(cudaStreamSynchronize(CopyStream()));
  if (!usual) return;
  was_read_ = true;
  max_rows_read_ = math::Max(max_rows_read_, rows);
}

std::unique_ptr<detail::Table> MakeTable(Device device, const detail::TableShape& shape) {
  return std::make_unique<GpuTable>(device, shape);
}

void ComputeNorms(detail::Table& features, Stream stream) {
  const OnDevice here(features.GetDevice().Index());
  device::MeasureNorms(detail::FeatureArraysOf(features, features.MaxRows())).Launch(stream);
  CUDASIFT_CHECK(cudaStreamSynchronize(stream));
}

}  // namespace cudasift::gpu
