#include "collection/colmap/transactions.hpp"

namespace cudasift::collection {
namespace {

using namespace std::chrono_literals;

constexpr double kPatienceSeconds = 5;  // with another writer, which may be about to end
constexpr double kCommitSeconds = 0.25;

// A transaction of the log fits the page cache: one that spills has its checksums computed twice.
constexpr std::size_t kCommitBytes = 32 << 20;
constexpr const char* kLogCache = "PRAGMA cache_size = -65536";

// Below this average the log keeps up on any SSD. It also bounds how long a bulk load locks readers out.
constexpr double kBulkBytesASecond = 50e6;
constexpr const char* kBulkCache = "PRAGMA cache_size = -4096";  // which stays in the processor's

bool HasRows(Sqlite& sql, const std::string& table) {
  return sql.HasTable(table) && sql.Integer("SELECT EXISTS (SELECT 1 FROM " + table + ")") != 0;
}

}  // namespace

Transactions::Transactions(Sqlite& sql, Job* job, const std::function<void(bool finished)>& check)
    : sql_(sql), job_(job) {
  // Larger pages take features little faster, and pairs that come out of order three times as slowly.
  sql_.Run("PRAGMA page_size = 16384");  // which only an empty file takes
  Begin();
  check(HasRows(sql_, "cudasift_finished"));
  sql_.Run("ROLLBACK");
  UseLog();
  Begin();
  finished_ = HasRows(sql_, "cudasift_finished");
  fresh_ = !HasRows(sql_, "cameras") && !HasRows(sql_, "images");
  sql_.Run("CREATE TABLE IF NOT EXISTS cudasift_finished (finished INTEGER)");
}

void Transactions::Begin() {
  const Stopwatch waiting;
  while (!sql_.TryRun("BEGIN IMMEDIATE")) {
    if (waiting.Seconds() > kPatienceSeconds)
      throw FileError(sql_.File(), "is locked: another run or program is writing to it");
  }
}

void Transactions::End() {
  before_commit();
  if (finished_ && sql_.Changes() != 0) {
    sql_.Run("DELETE FROM cudasift_finished");
    finished_ = false;
  }
  sql_.Run("COMMIT");
  pending_bytes_ = 0;
}

// A file without a log, such as one of release 1.0, cannot be written at all while it is being read.
void Transactions::UseLog() {
  sql_.Run("PRAGMA synchronous = NORMAL");
  sql_.Run("PRAGMA secure_delete = OFF");
  sql_.Run(kLogCache);
  for (bool told = false; !sql_.TryRun("PRAGMA journal_mode = WAL"); told = true) {
    if (job_ == nullptr) continue;
    if (!told) job_->Note("Waiting for a program that is reading " + sql_.File().string());
    told ? job_->Advance(0) : job_->Begin("readers", 0);
  }
}

void Transactions::Commit() {
  if (atomic_ || held_) return before_commit();
  End();
  ChooseMode();
  Begin();
  since_commit_.Lap();
}

void Transactions::CommitIfDue(std::size_t added_bytes) {
  if (all_bytes_ == 0) since_first_row_.Lap();
  all_bytes_ += added_bytes;
  pending_bytes_ += added_bytes;
  if (atomic_ || held_) return;
  if (since_commit_.Seconds() > kCommitSeconds || (!bulk_load_ && pending_bytes_ > kCommitBytes)) Commit();
}

void Transactions::ChooseMode() {
  const bool pouring = all_bytes_ > kCommitBytes &&
                       static_cast<double>(all_bytes_) > kBulkBytesASecond * since_first_row_.Seconds();
  if (bulk_load_ && !pouring) EndBulkLoad();
  if (!pouring || loaded_) return;
  sql_.Run("PRAGMA locking_mode = EXCLUSIVE");
  if (!sql_.TryRun("PRAGMA journal_mode = DELETE")) return sql_.Run("PRAGMA locking_mode = NORMAL");
  loaded_ = true;
  if (fresh_) sql_.Run("PRAGMA synchronous = OFF");
  sql_.Run(kBulkCache);
  sql_.SetWritesBehind(true);
  Syncing& syncing = bulk_load_.emplace();
  syncing.done = std::async(std::launch::async, [this, stop = syncing.stop.get_future()] {
    for (bool last = false; !last; sql_.Sync()) last = stop.wait_for(100ms) == std::future_status::ready;
  });
}

void Transactions::EndBulkLoad() {
  sql_.SetWritesBehind(false);
  bulk_load_->stop.set_value();
  Wait(bulk_load_->done);
  bulk_load_->done.get();
  bulk_load_.reset();
  sql_.Run("PRAGMA locking_mode = NORMAL");
  UseLog();
}

void Transactions::Wait(const std::future<void>& work) {
  while (job_ != nullptr && work.wait_for(50ms) != std::future_status::ready) job_->Advance(0);
}

void Transactions::Finish() {
  End();
  if (bulk_load_) EndBulkLoad();
  sql_.Sync();  // another program, or a run that was killed, may have left that undone
  if (!finished_) {
    sql_.Run("PRAGMA synchronous = FULL");  // this commit syncs the log
    sql_.Run("INSERT INTO cudasift_finished VALUES (1)");
    finished_ = true;
  }
  sql_.Run("PRAGMA wal_checkpoint(PASSIVE)", {}, [&](const Row& row) {
    if (job_ == nullptr || row.Integer(1) == row.Integer(2)) return;
    job_->Note(
        "A program is reading " + sql_.File().string() +
        ". Until it closes that, the newest rows are in the -wal file beside it: keep the two together");
  });
}

}  // namespace cudasift::collection
