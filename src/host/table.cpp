#include "host/table.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <string>

#include "cudasift/error.hpp"
#include "host/backend.hpp"

namespace cudasift::detail {
namespace {

constexpr std::size_t kColumnAlignment = 256;

// A pool always keeps a few idle tables, and more while they are small.
constexpr std::size_t kAlwaysKept = 4;
constexpr std::size_t kMaxKept = 1024;
constexpr std::size_t kMaxKeptBytes = std::size_t{256} << 20U;

class CpuTable final : public Table {
 public:
  CpuTable(Device device, const TableShape& shape)
      : Table(device, shape), bytes_(new (std::nothrow) std::byte[Bytes()]) {
    if (!bytes_) throw Error(ErrorCode::kOutOfMemory, "a result needs " + std::to_string(Bytes()) + " bytes");
  }

  [[nodiscard]] math::SummaryOut Summaries() const override { return {&summary_, nullptr}; }
  [[nodiscard]] const math::Summary& GetSummary() const override { return summary_; }
  [[nodiscard]] int MaxRows() const override { return summary_.rows; }
  void OrderBefore(Stream /*stream*/) const override {}

  void Fill(int rows, const ColumnSources& sources, Stream /*stream*/) override {
    summary_.rows = rows;
    for (int column = 0; column < kColumns; ++column) {
      if (sources.at(column) == nullptr) continue;
      std::memcpy(Resident<void>(column), sources.at(column),
                  static_cast<std::size_t>(rows) * Shape().row_bytes.at(column));
    }
  }

 private:
  [[nodiscard]] std::byte* ResidentBytes() const override { return bytes_.get(); }
  [[nodiscard]] const std::byte* HostBytes(int /*column*/) const override { return bytes_.get(); }

  std::unique_ptr<std::byte[]> bytes_;  // not zeroed, so that rows never written cost no memory
  mutable math::Summary summary_{};
};

bool Fits(const TableShape& have, const TableShape& want) {
  const bool wasteful = have.capacity > 4 * want.capacity + 16384;
  return have.capacity >= want.capacity && !wasteful && have.row_bytes == want.row_bytes &&
         have.memory == want.memory && have.seldom_read == want.seldom_read;
}

}  // namespace

Table::Table(Device device, const TableShape& shape) : device_(device), shape_(shape) {
  for (int column = 0; column < kColumns; ++column) {
    const std::size_t bytes = static_cast<std::size_t>(shape.capacity) * shape.row_bytes.at(column);
    offsets_.at(column + 1) = offsets_.at(column) + math::RoundUp(bytes, kColumnAlignment);
  }
}

TablePool::TablePool(Device device) : device_(device), free_list_(std::make_shared<FreeList>()) {}

std::shared_ptr<Table> TablePool::Acquire(const TableShape& shape) {
  std::unique_ptr<Table> table;
  {
    const std::lock_guard lock(free_list_->mutex);
    auto& idle = free_list_->idle;
    const auto found = std::find_if(idle.rbegin(), idle.rend(),
                                    [&](const auto& entry) { return Fits(entry->Shape(), shape); });
    if (found != idle.rend()) {
      table = std::move(*found);
      idle.erase(std::next(found).base());
    }
  }
  if (!table)
    table = device_.IsGpu() ? gpu::MakeTable(device_, shape) : std::make_unique<CpuTable>(device_, shape);
  {
    const std::lock_guard lock(free_list_->mutex);
    free_list_->lent_bytes += table->Bytes();
  }
  return {table.release(),
          [pool = std::weak_ptr(free_list_)](Table* done) { Release(pool, std::unique_ptr<Table>(done)); }};
}

std::vector<std::shared_ptr<Table>> TablePool::AcquireBatch(const std::vector<TableShape>& shapes) {
  if (device_.IsGpu()) return gpu::MakeSlices(*this, device_, shapes);
  std::vector<std::shared_ptr<Table>> tables;
  tables.reserve(shapes.size());
  for (const TableShape& shape : shapes) tables.push_back(Acquire(shape));
  return tables;
}

std::size_t TablePool::LentBytes() const {
  const std::lock_guard lock(free_list_->mutex);
  return free_list_->lent_bytes;
}

void TablePool::Release(const std::weak_ptr<FreeList>& pool, std::unique_ptr<Table> table) noexcept {
  try {
    table->Settle();
    table->inputs = {};
    table->window = {};
    const auto free_list = pool.lock();
    if (!free_list) return;
    const std::lock_guard lock(free_list->mutex);
    free_list->lent_bytes -= table->Bytes();
    auto& idle = free_list->idle;
    idle.push_back(std::move(table));
    std::size_t bytes = 0;
    for (const auto& entry : idle) bytes += entry->Bytes();
    while (idle.size() > kMaxKept || (idle.size() > kAlwaysKept && bytes > kMaxKeptBytes)) {
      bytes -= idle.front()->Bytes();
      idle.erase(idle.begin());
    }
  } catch (const std::exception&) {
    table.reset();  // nobody is left to read it, and a broken device fails its next call too
  }
}

std::vector<std::shared_ptr<Table>> Packed(const std::vector<std::shared_ptr<Table>>& tables) {
  std::vector<TableShape> shapes;
  std::vector<ColumnSources> sources;
  for (const auto& table : tables) {
    shapes.push_back(table->Shape());
    shapes.back().capacity = table->GetSummary().rows;
    ColumnSources& columns = sources.emplace_back();
    for (int column = 0; column < kColumns; ++column) columns.at(column) = table->Host<std::byte>(column);
  }
  const Device device = tables.at(0)->GetDevice();
  std::vector<std::shared_ptr<Table>> packed;
  if (device.IsGpu()) {
    packed = gpu::MakeFullSlices(device, shapes, sources);
  } else {
    for (std::size_t i = 0; i < tables.size(); ++i) {
      packed.push_back(std::make_shared<CpuTable>(device, shapes[i]));
      packed.back()->Fill(shapes[i].capacity, sources[i], nullptr);
    }
  }
  for (std::size_t i = 0; i < tables.size(); ++i) packed[i]->inputs = tables[i]->inputs;
  return packed;
}

const std::shared_ptr<Table>& Access::TableOf(const Result& result) {
  static const std::shared_ptr<Table> empty = std::make_shared<CpuTable>(Device::Cpu(), TableShape{});
  return result.table_ ? result.table_ : empty;
}

}  // namespace cudasift::detail
