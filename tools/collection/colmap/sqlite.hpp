// Owning types over SQLite. Values are always bound, and a failure is a FileError that names the database.
#pragma once

#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "collection/files.hpp"

struct sqlite3;
struct sqlite3_file;  // NOLINT(readability-identifier-naming): SQLite's
struct sqlite3_stmt;

namespace cudasift::collection {

struct Blob {
  template <class Values>
  static Blob Of(const Values& values) {
    return {values.data(), values.size() * sizeof values[0]};
  }
  template <class T>
  [[nodiscard]] std::vector<T> As() const {
    std::vector<T> values(bytes / sizeof(T));
    if (!values.empty()) std::memcpy(values.data(), data, values.size() * sizeof(T));
    return values;
  }

  const void* data;
  std::size_t bytes;
};

// Text and blobs are borrowed.
using Value = std::variant<std::nullptr_t, std::int64_t, double, std::string_view, Blob>;

template <class Values>
Value CountOf(const Values& values) {
  return static_cast<std::int64_t>(values.size());
}

class Row {
 public:
  explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
  [[nodiscard]] std::int64_t Integer(int column) const;
  [[nodiscard]] double Real(int column) const;
  [[nodiscard]] std::string Text(int column) const;
  [[nodiscard]] Blob Bytes(int column) const;  // good until the next row

 private:
  sqlite3_stmt* statement_;
};

class Sqlite {
 public:
  enum class Use { kWrite, kRead };

  // A writer creates the file if it is not there. See sqlite_locks.hpp for its locks. A reader sees one state
  // of the database, and should not live long.
  explicit Sqlite(const fs::path& file, Use use = Use::kWrite);

  // An empty database for rows that wait. It spills to a nameless file beside that of `owner`, whose write
  // lock the caller holds.
  static Sqlite Temporary(const fs::path& owner);

  // One statement, which is compiled once.
  void Run(const std::string& sql, const std::vector<Value>& values = {},
           const std::function<void(const Row&)>& visit = nullptr);

  // False if another connection's lock stood in the way for a moment.
  bool TryRun(const std::string& sql);

  // The first value of its last row; 0 without one.
  std::int64_t Integer(const std::string& sql, const std::vector<Value>& values = {});

  // Returns the new row's id.
  std::int64_t Insert(const std::string& sql, const std::vector<Value>& values);

  bool HasTable(std::string_view table);
  [[nodiscard]] std::int64_t Changes() const;  // the rows that it has ever written

  // Waits until the file, without its log, is on the disk. Any thread may call it.
  void Sync() const;

  // See sqlite_locks.hpp.
  void SetWritesBehind(bool behind);

  [[nodiscard]] const fs::path& File() const { return file_; }
  [[nodiscard]] FileError Damage(const std::string& what) const;

 private:
  void Check(int status) const;

  fs::path file_;
  std::shared_ptr<sqlite3> connection_;
  sqlite3_file* opened_ = nullptr;
  std::map<std::string, std::shared_ptr<sqlite3_stmt>> statements_;
};

}  // namespace cudasift::collection
