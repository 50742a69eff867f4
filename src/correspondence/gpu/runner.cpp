// Runs the steps of image matching on a GPU.
#include "correspondence/runner.hpp"

#include <algorithm>
#include <utility>

#include "correspondence/gpu/steps.hpp"
#include "device/match.hpp"
#include "host/gpu/table.hpp"

namespace cudasift::gpu {
namespace {

class DeviceScratch final : public detail::Scratch {
 public:
  DeviceScratch(int index, const cudaStream_t& stream) : index_(index), stream_(stream) {}

  // Sizes vary from pair to pair, so it grows in steps.
  std::byte* Reserve(std::size_t bytes) override {
    const OnDevice here(index_);
    if (bytes > buffer_->Bytes()) {
      buffer_ = std::make_shared<Buffer>();
      buffer_->Reserve(math::RoundUp<std::size_t>(bytes + bytes / 8, 1 << 20));
    }
    Capture(stream_).Keep(buffer_);
    return buffer_->Data();
  }

 private:
  int index_;
  const cudaStream_t& stream_;  // the runner's
  std::shared_ptr<Buffer> buffer_ = std::make_shared<Buffer>();
};

class GpuRunner final : public detail::StepRunner {
 public:
  explicit GpuRunner(int index) : index_(index), hardware_(device::QueryHardware()), parts_(index, stream_) {}

  std::unique_ptr<detail::Scratch> NewScratch() override {
    return std::make_unique<DeviceScratch>(index_, stream_);
  }

  void Run(const steps::Step& step, int items) override {
    if (items == 0) return;
    const OnDevice here(index_);
    device::StepKernel(step, items).Launch(stream_, hardware_.starts_early);
  }

  [[nodiscard]] int RunLength() const override { return device::kWarp * steps::RowRuns::kPixelsAThread; }

  void FindNeighbours(const std::array<detail::NeighbourSearch, 2>& wanted) override {
    const OnDevice here(index_);
    const int parts = device::NeighbourTable::BestParts(
        device::RowBlocks(wanted[0].queries.capacity) + device::RowBlocks(wanted[1].queries.capacity),
        std::max(wanted[0].targets.capacity, wanted[1].targets.capacity), hardware_);
    const auto search_for = [&](const detail::NeighbourSearch& given) {
      device::Search search{device::SetOf(given.queries),
                            device::SetOf(given.targets),
                            {nullptr, given.queries.capacity, parts},
                            given.picks};
      if (given.picks != nullptr) search.rows.count = given.pick_count;
      return search;
    };
    device::Search searches[] = {search_for(wanted[0]), search_for(wanted[1])};
    parts_.Allocate([&](Carver& carver) {
      for (device::Search& search : searches) carver.Take(search.found.entries, search.found.Count());
    });
    device::FindNeighbours(searches, 2, device::Keep::kBestTwo, hardware_).Launch(stream_);
    device::MergeNeighbours(searches, wanted[0].found, wanted[1].found)
        .Launch(stream_, hardware_.starts_early);
  }

  void Correlate(const steps::Correlation& correlation) override {
    const OnDevice here(index_);
    device::Correlate(correlation).Launch(stream_, hardware_.starts_early);
  }

  void Fork(const std::function<void()>& work) override {
    const OnDevice here(index_);
    Order(stream_, branch_.get(), mark_);
    cudaStream_t trunk = std::exchange(stream_, branch_.get());
    try {
      work();
    } catch (...) {
      stream_ = trunk;
      throw;
    }
    stream_ = trunk;
  }

  void Join() override {
    const OnDevice here(index_);
    Order(branch_.get(), stream_, mark_);
  }

  void MarkWritten(detail::Table& table) override {
    const OnDevice here(index_);
    GpuTable::Of(table).MarkQueued(stream_);
  }

  void Drain() noexcept override {
    try {
      const OnDevice here(index_);
      if (Capture(stream_)) return;
      for (cudaStream_t stream : {stream_, branch_.get()}) CUDASIFT_CHECK(cudaStreamSynchronize(stream));
    } catch (const Error&) {
      return;  // a broken device fails its next call too
    }
  }

  void SetStream(Stream stream) override { stream_ = stream; }
  [[nodiscard]] Stream GetStream() const override { return stream_; }

 private:
  int index_;
  device::Hardware hardware_;
  cudaStream_t stream_ = nullptr;
  OwnedStream branch_ = MakeStream(cudaStreamNonBlocking);
  Event mark_ = MakeEvent();
  DeviceScratch parts_;
};

}  // namespace

std::unique_ptr<detail::StepRunner> MakeRunner(Device device) {
  const OnDevice here(device.Index());
  return std::make_unique<GpuRunner>(device.Index());
}

}  // namespace cudasift::gpu
