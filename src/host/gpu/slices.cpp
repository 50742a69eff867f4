// The results of a batch on a GPU: slices of one table, so that they share an allocation, an event, and one
// download for each column. That table and its pinned mirror are both laid out as
//
//   | a summary for each slice | a ByteRange for each slice | the first slice's columns | the second's | ...
#include <cstring>
#include <limits>
#include <new>

#include "cudasift/error.hpp"
#include "device/gather.hpp"
#include "host/backend.hpp"
#include "host/gpu/table.hpp"

namespace cudasift::gpu {
namespace {

using detail::kColumns;
using detail::TableShape;

constexpr std::size_t kRowBytes = 256;  // of the owner; each slice starts at a row

// What the slices share.
struct Batch {
  // Where a slice's columns lie in the owner.
  struct Place {
    std::array<std::size_t, kColumns> offsets;
    std::array<int, kColumns> row_bytes;
  };

  [[nodiscard]] math::SummaryOut SummariesOf(std::size_t slice) const {
    return {reinterpret_cast<math::Summary*>(resident) + slice,
            reinterpret_cast<math::Summary*>(mirror) + slice};
  }

  // The used rows of one column, of all slices. The work that writes them has ended.
  void Download(int column) const {
    auto* ranges = reinterpret_cast<device::ByteRange*>(mirror + places.size() * sizeof(math::Summary));
    int count = 0;
    for (std::size_t i = 0; i < places.size(); ++i) {
      const std::size_t length =
          static_cast<std::size_t>(SummariesOf(i).host->rows) * places[i].row_bytes.at(column);
      if (length > 0) new (ranges + count++) device::ByteRange{places[i].offsets.at(column), length};
    }
    const OnDevice here(owner->GetDevice().Index());
    cudaStream_t stream = GpuTable::Of(*owner).CopyStream();
    device::GatherRanges(ranges, count, resident, mirror).Launch(stream);
    CUDASIFT_CHECK(cudaStreamSynchronize(stream));
  }

  std::shared_ptr<detail::Table> owner;
  std::byte* resident = nullptr;
  std::byte* mirror = nullptr;
  std::vector<Place> places;
  Mirrored mirrored;
};

class Slice final : public detail::Table {
 public:
  // Takes the batch's next place, from `start` on.
  Slice(Device device, const TableShape& shape, std::shared_ptr<Batch> batch, std::size_t start)
      : Table(device, shape), batch_(std::move(batch)), index_(batch_->places.size()), start_(start) {
    Batch::Place& place = batch_->places.emplace_back();
    for (int column = 0; column < kColumns; ++column) place.offsets.at(column) = start + Offset(column);
    place.row_bytes = shape.row_bytes;
  }
  Slice(const Slice&) = delete;
  Slice& operator=(const Slice&) = delete;

  ~Slice() override {
    try {
      // The GPU may still be reading them. A graph keeps what it reads.
      if (inputs[0] && !batch_->owner->InGraph()) static_cast<void>(batch_->owner->GetSummary());
    } catch (const std::exception&) {
      inputs = {};  // a broken device fails its next call too
    }
  }

  [[nodiscard]] math::SummaryOut Summaries() const override { return batch_->SummariesOf(index_); }

  [[nodiscard]] const math::Summary& GetSummary() const override {
    static_cast<void>(batch_->owner->GetSummary());
    return *Summaries().host;
  }

  [[nodiscard]] int MaxRows() const override {
    return GpuTable::Of(*batch_->owner).IsPending() ? Shape().capacity : Summaries().host->rows;
  }

  void OrderBefore(Stream stream) const override { batch_->owner->OrderBefore(stream); }

  // Such rows are for the batch's own kernels, so the summary stays empty and nothing downloads them.
  void Fill(int rows, const detail::ColumnSources& sources, Stream stream) override {
    const OnDevice here(GetDevice().Index());
    for (int column = 0; column < kColumns; ++column) {
      const std::size_t bytes = static_cast<std::size_t>(rows) * Shape().row_bytes.at(column);
      if (sources.at(column) == nullptr || bytes == 0) continue;
      std::byte* pinned = batch_->mirror + start_ + Offset(column);
      std::memcpy(pinned, sources.at(column), bytes);
      CUDASIFT_CHECK(cudaMemcpyAsync(Resident<void>(column), pinned, bytes, cudaMemcpyHostToDevice, stream));
    }
  }

  Table& Owner() override { return *batch_->owner; }

 private:
  [[nodiscard]] std::byte* ResidentBytes() const override { return batch_->resident + start_; }

  [[nodiscard]] const std::byte* HostBytes(int column) const override {
    batch_->mirrored.Ensure(1U << static_cast<unsigned>(column), GpuTable::Of(*batch_->owner).Version(),
                            [&] { batch_->Download(column); });
    return batch_->mirror + start_;
  }

  std::shared_ptr<Batch> batch_;
  std::size_t index_;
  std::size_t start_;
};

// Up to a quarter more, so that the pool's table fits the next batch too.
int OwnerRows(std::size_t bytes) {
  const std::size_t rows = bytes / kRowBytes;
  std::size_t step = 16;
  while (step * 8 < rows) step *= 2;
  const std::size_t rounded = math::RoundUp(rows + 1, step);
  if (rounded > std::numeric_limits<int>::max() / 8) {
    throw Error(ErrorCode::kOutOfMemory, "a batch's results need " + std::to_string(bytes) + " bytes");
  }
  return static_cast<int>(rounded);
}

// Lays the slices out in `batch`, which is new, and gives it its memory.
std::vector<std::shared_ptr<detail::Table>> Carve(const std::shared_ptr<Batch>& batch,
                                                  detail::TablePool& pool, Device device,
                                                  const std::vector<TableShape>& shapes) {
  std::vector<std::shared_ptr<detail::Table>> slices;
  batch->places.reserve(shapes.size());
  slices.reserve(shapes.size());
  std::size_t bytes =
      math::RoundUp(shapes.size() * (sizeof(math::Summary) + sizeof(device::ByteRange)), kRowBytes);
  for (const TableShape& shape : shapes) {
    slices.push_back(std::make_shared<Slice>(device, shape, batch, bytes));
    bytes += math::RoundUp(slices.back()->Bytes(), kRowBytes);
  }

  batch->owner = pool.Acquire({OwnerRows(bytes), {kRowBytes}});
  const OnDevice here(device.Index());
  batch->resident = batch->owner->Resident<std::byte>(0);
  batch->mirror = GpuTable::Of(*batch->owner).Mirror();
  for (std::size_t i = 0; i < shapes.size(); ++i) new (batch->SummariesOf(i).host) math::Summary{};
  return slices;
}

}  // namespace

std::vector<std::shared_ptr<detail::Table>> MakeSlices(detail::TablePool& pool, Device device,
                                                       const std::vector<TableShape>& shapes) {
  if (shapes.empty()) return {};
  return Carve(std::make_shared<Batch>(), pool, device, shapes);
}

// The mirror is filled first, and one upload takes all of it, with the summaries.
std::vector<std::shared_ptr<detail::Table>> MakeFullSlices(
    Device device, const std::vector<TableShape>& shapes, const std::vector<detail::ColumnSources>& sources) {
  const auto batch = std::make_shared<Batch>();
  detail::TablePool pool(device);
  std::vector<std::shared_ptr<detail::Table>> slices = Carve(batch, pool, device, shapes);
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    batch->SummariesOf(i).host->rows = shapes[i].capacity;
    for (int column = 0; column < kColumns; ++column) {
      if (sources[i].at(column) == nullptr) continue;
      std::memcpy(batch->mirror + batch->places[i].offsets.at(column), sources[i].at(column),
                  static_cast<std::size_t>(shapes[i].capacity) * shapes[i].row_bytes.at(column));
    }
  }
  batch->mirrored.Ensure(~0U, 0, [] {});
  const OnDevice here(device.Index());
  CUDASIFT_CHECK(cudaMemcpyAsync(batch->resident, batch->mirror, batch->owner->Bytes(),
                                 cudaMemcpyHostToDevice, ThreadStream()));
  CUDASIFT_CHECK(cudaStreamSynchronize(ThreadStream()));
  return slices;
}

}  // namespace cudasift::gpu
