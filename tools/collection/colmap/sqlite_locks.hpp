// Opens a database through a SQLite VFS that locks it more strictly than SQLite's own does.
//
// SQLite takes POSIX locks, which belong to the process. Two copies of the library in one process, such as
// ours and pycolmap's, therefore do not see each other, and corrupt the file. This VFS locks the same bytes
// with open file description locks, which conflict with every other connection, in any process.
//
// SQLite also releases the write lock at each commit, where another writer can slip in. This VFS keeps the
// write lock of the write-ahead log from its first use until the connection closes.
#pragma once

struct sqlite3;
struct sqlite3_file;

namespace cudasift::collection {

// As sqlite3_open.
int OpenAsOnlyWriter(const char* file, sqlite3** connection);

// Leaves such a file's writes to another thread, which each commit waits for. That needs a rollback journal:
// a log's checkpoint would not wait.
void SetWritesBehind(sqlite3_file* file, bool behind);

}  // namespace cudasift::collection
