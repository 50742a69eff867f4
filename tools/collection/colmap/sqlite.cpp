#include "collection/colmap/sqlite.hpp"

#include <sqlite3.h>
#include <unistd.h>

#include <system_error>

#include "collection/colmap/sqlite_locks.hpp"

namespace cudasift::collection {
namespace {

struct Binder {
  int operator()(std::nullptr_t) const { return sqlite3_bind_null(statement, index); }
  int operator()(std::int64_t value) const { return sqlite3_bind_int64(statement, index, value); }
  int operator()(double value) const { return sqlite3_bind_double(statement, index, value); }
  int operator()(std::string_view text) const {
    return sqlite3_bind_text64(statement, index, text.data(), text.size(), SQLITE_STATIC, SQLITE_UTF8);
  }
  int operator()(const Blob& blob) const {
    return sqlite3_bind_blob64(statement, index, blob.bytes == 0 ? "" : blob.data, blob.bytes, SQLITE_STATIC);
  }

  sqlite3_stmt* statement;
  int index;
};

// Without a log the file is whole. SQLite would still want to make the log's index, unless it is immutable.
int OpenProtected(const fs::path& file, sqlite3** connection) {
  std::string uri = "file://";
  for (const char letter : file.string()) {
    uri += letter == '%' ? "%25" : letter == '?' ? "%3F" : letter == '#' ? "%23" : std::string(1, letter);
  }
  if (!fs::exists(file.string() + "-wal")) uri += "?immutable=1";
  return sqlite3_open_v2(uri.c_str(), connection, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, nullptr);
}

bool IsProtected(const fs::path& file) {
  return access(file.c_str(), W_OK) != 0 || access(file.parent_path().c_str(), W_OK) != 0;
}

}  // namespace

std::int64_t Row::Integer(int column) const { return sqlite3_column_int64(statement_, column); }

double Row::Real(int column) const { return sqlite3_column_double(statement_, column); }

Blob Row::Bytes(int column) const {
  const void* data = sqlite3_column_blob(statement_, column);
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

std::string Row::Text(int column) const {
  const std::vector<char> letters = Bytes(column).As<char>();
  return {letters.begin(), letters.end()};
}

// An absolute path is never taken for a URI or for ":memory:".
Sqlite::Sqlite(const fs::path& file, Use use) : file_(file) {
  constexpr int kPatienceMilliseconds = 200;
  sqlite3* connection = nullptr;
  const bool reads = use == Use::kRead;
  if (reads && access(file.c_str(), R_OK) != 0) throw SystemError(file, "read");
  const fs::path path = reads ? fs::canonical(file) : fs::absolute(file);
  const int status = reads && IsProtected(path) ? OpenProtected(path, &connection)
                                                : OpenAsOnlyWriter(path.c_str(), &connection);
  connection_.reset(connection, sqlite3_close_v2);
  Check(status);
  Check(sqlite3_busy_timeout(connection, kPatienceMilliseconds));
  Check(sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&opened_)));
  if (reads) Run("BEGIN");
}

Sqlite Sqlite::Temporary(const fs::path& owner) {
  Sqlite temporary(owner.string() + "-cudasift-spool");
  std::error_code ignored;
  fs::remove(temporary.file_, ignored);
  for (const char* setting : {"page_size = 16384", "journal_mode = OFF", "synchronous = OFF",
                              "secure_delete = OFF", "cache_size = -32768"})
    temporary.Run(std::string("PRAGMA ") + setting);
  temporary.Run("BEGIN");
  return temporary;
}

FileError Sqlite::Damage(const std::string& what) const {
  return {file_, "is damaged, as by a power cut: " + what + ". Restore a copy, or delete it and run again"};
}

void Sqlite::Check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_DONE) return;
  std::string cause = sqlite3_errmsg(connection_.get());
  if (status == SQLITE_CORRUPT) throw Damage(cause);
  if (status == SQLITE_IOERR || status == SQLITE_CANTOPEN) {
    const int error = sqlite3_system_errno(connection_.get());
    cause += ": " + (error == 0 ? "the disk may be full" : std::generic_category().message(error));
  }
  throw FileError(file_, cause);
}

void Sqlite::Run(const std::string& sql, const std::vector<Value>& values,
                 const std::function<void(const Row&)>& visit) {
  std::shared_ptr<sqlite3_stmt>& kept = statements_[sql];
  if (!kept || sql.rfind("PRAGMA", 0) == 0) {  // many of those act as they are compiled
    sqlite3_stmt* compiled = nullptr;
    Check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &compiled, nullptr));
    kept.reset(compiled, sqlite3_finalize);
  }
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> running(kept.get(), sqlite3_reset);
  int index = 0;
  for (const Value& value : values) Check(std::visit(Binder{kept.get(), ++index}, value));
  int status = SQLITE_OK;
  while ((status = sqlite3_step(kept.get())) == SQLITE_ROW) {
    if (visit) visit(Row(kept.get()));
  }
  Check(status);
}

bool Sqlite::TryRun(const std::string& sql) {
  const int status = sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr);
  if (status != SQLITE_BUSY) Check(status);
  return status != SQLITE_BUSY;
}

bool Sqlite::HasTable(std::string_view table) {
  return Integer("SELECT count(*) FROM sqlite_master WHERE name = ?", {table}) > 0;
}

std::int64_t Sqlite::Changes() const { return sqlite3_total_changes(connection_.get()); }

void Sqlite::SetWritesBehind(bool behind) { collection::SetWritesBehind(opened_, behind); }

void Sqlite::Sync() const {
  if (opened_->pMethods->xSync(opened_, SQLITE_SYNC_NORMAL) != SQLITE_OK) throw SystemError(file_, "synced");
}

std::int64_t Sqlite::Integer(const std::string& sql, const std::vector<Value>& values) {
  std::int64_t result = 0;
  Run(sql, values, [&](const Row& row) { result = row.Integer(0); });
  return result;
}

std::int64_t Sqlite::Insert(const std::string& sql, const std::vector<Value>& values) {
  Run(sql, values);
  return sqlite3_last_insert_rowid(connection_.get());
}

}  // namespace cudasift::collection
