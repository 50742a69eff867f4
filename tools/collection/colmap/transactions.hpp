// The transactions of one run: it is the database's only writer, readers do not hold it up, and its rows are
// on the disk when it finishes.
//
// The file has a write-ahead log, as COLMAP's has. With it every row is written twice, and each checkpoint
// waits for the disk, which a GPU outruns. So while rows pour into a file that has no reader, they take a
// "bulk load": the run locks readers out, and each row is written once, by a second thread, while a third
// syncs. Where the file holds no earlier work, not even the commits wait for the disk. A power cut can damage
// such a file, and so each file records whether its last run finished.
#pragma once

#include <future>
#include <optional>

#include "collection/colmap/sqlite.hpp"
#include "collection/job.hpp"

namespace cudasift::collection {

class Transactions {
 public:
  // Calls `check` under the write lock, before the file is changed, and then begins the first transaction.
  // Throws FileError if another writer has the file. The job, which may be null, hears of long waits.
  Transactions(Sqlite& sql, Job* job, const std::function<void(bool finished)>& check);
  Transactions(const Transactions&) = delete;
  Transactions& operator=(const Transactions&) = delete;

  // Each begins the next transaction. The second commits only if enough time or data has gathered.
  void Commit();
  void CommitIfDue(std::size_t added_bytes);

  // Nothing is committed before Finish, so that a run that fails changes nothing.
  void MakeAtomic() { atomic_ = !fresh_; }

  // The same, but only while it is held.
  void Hold(bool held) { held_ = held; }

  // Commits, and waits for the disk. Only reading may follow.
  void Finish();

  // Runs just before each commit.
  std::function<void()> before_commit = [] {};

 private:
  // Syncs the file again and again until `stop` is set or destroyed, and then once more.
  struct Syncing {
    std::future<void> done;
    std::promise<void> stop;
  };

  void Begin();
  void End();
  void UseLog();
  void ChooseMode();
  void EndBulkLoad();
  void Wait(const std::future<void>& work);

  Sqlite& sql_;
  Job* job_;
  bool finished_ = false;  // as the file says
  bool fresh_ = false;     // it holds no earlier work
  bool atomic_ = false;
  bool held_ = false;
  bool loaded_ = false;  // a run has one bulk load at most
  std::optional<Syncing> bulk_load_;
  Stopwatch since_commit_;
  Stopwatch since_first_row_;
  std::size_t pending_bytes_ = 0;
  std::size_t all_bytes_ = 0;
};

}  // namespace cudasift::collection
