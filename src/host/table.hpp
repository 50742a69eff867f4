// The storage behind every Result: a structure of arrays (the columns) of equal length, and a summary.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "cudasift/device.hpp"
#include "cudasift/options.hpp"
#include "cudasift/result.hpp"
#include "math/arrays.hpp"

namespace cudasift::detail {

inline constexpr int kColumns = 8;
using ColumnSources = std::array<const void*, kColumns>;

struct TableShape {
  int capacity = 0;
  std::array<int, kColumns> row_bytes = {};  // 0 where a column is absent
  Memory memory = Memory::kSplit;
  // The first read of a column on the host downloads all, but for those whose bit is set here: each of them
  // is downloaded when it is read itself.
  unsigned seldom_read = 0;
};

// Written once, by its maker, or at each replay of the graph that captured the maker's call. In between, any
// thread may call the const functions.
class Table : public std::enable_shared_from_this<Table> {
 public:
  Table(Device device, const TableShape& shape);
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;
  virtual ~Table() = default;

  [[nodiscard]] Device GetDevice() const { return device_; }
  [[nodiscard]] const TableShape& Shape() const { return shape_; }
  [[nodiscard]] bool Has(int column) const { return shape_.row_bytes.at(column) > 0; }
  [[nodiscard]] std::size_t Bytes() const { return offsets_.back(); }

  // In the device's own memory; null for a column that is absent.
  template <class T>
  [[nodiscard]] T* Resident(int column) const {
    return Has(column) ? reinterpret_cast<T*>(ResidentBytes() + Offset(column)) : nullptr;
  }
  [[nodiscard]] virtual math::SummaryOut Summaries() const = 0;

  // These wait for the values.
  [[nodiscard]] virtual const math::Summary& GetSummary() const = 0;
  template <class T>
  [[nodiscard]] const T* Host(int column) const {
    if (!Has(column) || GetSummary().rows == 0) return nullptr;
    return reinterpret_cast<const T*>(HostBytes(column) + Offset(column));
  }

  // The number of rows if it is known without a wait, else the capacity.
  [[nodiscard]] virtual int MaxRows() const = 0;
  virtual void OrderBefore(Stream stream) const = 0;

  // Copies rows in, and returns when they are there. A null source leaves its column as it is. A graph that
  // captures this copies them at each replay.
  virtual void Fill(int rows, const ColumnSources& sources, Stream stream) = 0;

  // The table that owns the memory: this one, unless it is a slice of a batch.
  virtual Table& Owner() { return *this; }

  // Of an owner: whether a CUDA graph writes it.
  [[nodiscard]] virtual bool InGraph() const { return false; }

  // Of an owner: waits for the work on every stream, for readers whose streams are not known.
  virtual void AwaitReaders() const {}

  // When its last handle has gone: waits until the device neither writes it nor reads its inputs.
  virtual void Settle() {}

  // The tables that this one was computed from. Holding them keeps them from reuse while a GPU reads them.
  std::array<std::shared_ptr<Table>, 2> inputs;
  WindowSize window = {};  // of matches

  // What the host knows of point matches. Their maker sets it.
  std::array<int, 2> feature_counts = {};
  const char* why_empty = "";

 protected:
  [[nodiscard]] std::size_t Offset(int column) const { return offsets_.at(column); }
  [[nodiscard]] virtual std::byte* ResidentBytes() const = 0;
  [[nodiscard]] virtual const std::byte* HostBytes(int column) const = 0;  // valid at least for that column

 private:
  Device device_;
  TableShape shape_;
  std::array<std::size_t, kColumns + 1> offsets_ = {};
};

// Hands out tables, and takes each back when its last handle goes. Handles may outlive it.
class TablePool {
 public:
  explicit TablePool(Device device);

  // At least as large as asked.
  std::shared_ptr<Table> Acquire(const TableShape& shape);

  // The results of one batch. On a GPU they are slices of one table, which lives while any of them does: see
  // gpu/slices.cpp. There Fill takes host memory only, and queues its upload without a wait.
  std::vector<std::shared_ptr<Table>> AcquireBatch(const std::vector<TableShape>& shapes);

  // Of the tables that it has handed out and not got back.
  [[nodiscard]] std::size_t LentBytes() const;

 private:
  struct FreeList {
    std::mutex mutex;
    std::size_t lent_bytes = 0;
    std::vector<std::unique_ptr<Table>> idle;  // the longest idle first
  };
  static void Release(const std::weak_ptr<FreeList>& pool, std::unique_ptr<Table> table) noexcept;

  Device device_;
  std::shared_ptr<FreeList> free_list_;
};

// Waits for the tables of one batch, and returns copies that have no room to spare and belong to no pool.
std::vector<std::shared_ptr<Table>> Packed(const std::vector<std::shared_ptr<Table>>& tables);

// The library's way into a Result.
struct Access {
  template <class R>
  static R Wrap(std::shared_ptr<Table>&& table) {
    R result;
    result.table_ = std::move(table);
    return result;
  }
  // Never null: an empty result has a table without rows or columns.
  static const std::shared_ptr<Table>& TableOf(const Result& result);
  // For the Python module, which cannot link to that. Null for an empty result.
  static Table* Peek(const Result& result) { return result.table_.get(); }
};

}  // namespace cudasift::detail
