// The locked bytes are part of SQLite's file format: sqlite.org/lockingv3.html and sqlite.org/walformat.html.
// Only the database and its log's index, the "-shm" file, have locks. SQLite's own VFS serves all else.
#include "collection/colmap/sqlite_locks.hpp"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "collection/colmap/write_behind.hpp"

namespace cudasift::collection {
namespace {

struct Bytes {
  off_t first;
  off_t count;  // 0 for all that follow
};

constexpr Bytes kWholeFile{0, 0};

// Of the database.
constexpr Bytes kPending{0x40000000, 1};
constexpr Bytes kReserved{kPending.first + 1, 1};
constexpr Bytes kShared{kPending.first + 2, 510};

// Of the index. SQLite numbers its locks from the writer's.
constexpr Bytes kWriter{120, 1};
constexpr Bytes kInUse{128, 1};  // each connection holds it shared

struct flock Request(int type, Bytes bytes) {
  struct flock request {};
  request.l_type = static_cast<short>(type);
  request.l_start = bytes.first;
  request.l_len = bytes.count;
  return request;
}

int SetLock(int descriptor, int type, Bytes bytes) {
  struct flock request = Request(type, bytes);
  if (fcntl(descriptor, F_OFD_SETLK, &request) == 0) return SQLITE_OK;
  return errno == EAGAIN || errno == EACCES ? SQLITE_BUSY : SQLITE_IOERR_LOCK;
}

bool IsLockedByAnother(int descriptor, Bytes bytes) {
  struct flock request = Request(F_WRLCK, bytes);
  return fcntl(descriptor, F_OFD_GETLK, &request) == 0 && request.l_type != F_UNLCK;
}

// Closing any descriptor of a file drops all POSIX locks that the process has on it, those of other
// connections too. So while the file has locks its descriptor waits for a later call.
void Release(int descriptor) {
  static std::mutex mutex;
  static std::list<int> waiting;
  SetLock(descriptor, F_UNLCK, kWholeFile);
  const std::lock_guard lock(mutex);
  waiting.push_back(descriptor);
  waiting.remove_if([](int one) {
    if (IsLockedByAnother(one, kWholeFile)) return false;
    close(one);
    return true;
  });
}

// Never in the place of a closed standard stream, where the caller would print into it.
int OpenOrCreate(const char* path, mode_t mode) {
  const int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, mode);
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  const int higher = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(descriptor);
  return higher;
}

off_t SizeOf(int descriptor) { return lseek(descriptor, 0, SEEK_END); }

int WriteStatus(int error) {
  errno = error;
  return error == 0 ? SQLITE_OK : error == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

// Each method is the member of sqlite3_io_methods that kMethods puts it in.
class LockedFile : public sqlite3_file {
 public:
  LockedFile(const sqlite3_io_methods* methods, int descriptor, const std::string& path)
      : sqlite3_file{methods}, file_(descriptor), index_path_(path + "-shm") {}

  int Close() {
    Flush();
    behind_.reset();
    regions_.clear();
    if (index_ >= 0 && Lock(SQLITE_LOCK_EXCLUSIVE) == SQLITE_OK) unlink(index_path_.c_str());
    if (index_ >= 0) Release(index_);
    Release(file_);
    std::destroy_at(this);
    return SQLITE_OK;
  }

  int Read(void* data, int count, sqlite3_int64 offset) {
    if (const int error = behind_ ? behind_->FlushFor(count, offset) : 0) return WriteStatus(error);
    char* bytes = static_cast<char*>(data);
    for (ssize_t done = 0, step = 0; done < count; done += step) {
      step = TEMP_FAILURE_RETRY(pread64(file_, bytes + done, count - done, offset + done));
      if (step < 0) return SQLITE_IOERR_READ;
      if (step > 0) continue;
      std::fill(bytes + done, bytes + count, 0);
      return SQLITE_IOERR_SHORT_READ;
    }
    return SQLITE_OK;
  }

  int Write(const void* data, int count, sqlite3_int64 offset) {
    const char* bytes = static_cast<const char*>(data);
    return WriteStatus(behind_ ? behind_->Write(bytes, count, offset) : WriteAt(file_, bytes, count, offset));
  }

  int Truncate(sqlite3_int64 size) {
    if (const int status = Flush(); status != SQLITE_OK) return status;
    return ftruncate(file_, size) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
  }

  int Size(sqlite3_int64* size) {
    if (const int status = Flush(); status != SQLITE_OK) return status;
    return (*size = SizeOf(file_)) >= 0 ? SQLITE_OK : SQLITE_IOERR_FSTAT;
  }

  // Any thread may call it, so it does not flush.
  int Sync(int /*flags*/) { return fdatasync(file_) == 0 ? SQLITE_OK : SQLITE_IOERR_FSYNC; }

  // A commit or a rollback sends SQLITE_FCNTL_SYNC before it gives up its journal, even where it does not
  // sync.
  int Control(int control, void* /*argument*/) {
    return control == SQLITE_FCNTL_SYNC ? Flush() : SQLITE_NOTFOUND;
  }

  void SetWritesBehind(bool behind) {
    if (behind) {
      behind_.emplace(file_);
    } else if (Flush() == SQLITE_OK) {  // else the next call fails
      behind_.reset();
    }
  }

  int Lock(int level) {
    if (level <= level_) return SQLITE_OK;
    int status = SQLITE_OK;
    if (level == SQLITE_LOCK_SHARED) {
      status = SetLock(file_, F_RDLCK, kPending);
      if (status == SQLITE_OK) status = SetLock(file_, F_RDLCK, kShared);
      SetLock(file_, F_UNLCK, kPending);
      // An index beside an empty file belongs to a database that was deleted, perhaps while it was open.
      if (status == SQLITE_OK && SizeOf(file_) == 0) unlink(index_path_.c_str());
    } else if (level == SQLITE_LOCK_RESERVED) {
      status = SetLock(file_, F_WRLCK, kReserved);
    } else {
      status = SetLock(file_, F_WRLCK, kPending);
      if (status != SQLITE_OK) return status;
      level_ = SQLITE_LOCK_PENDING;
      status = SetLock(file_, F_WRLCK, kShared);
    }
    if (status == SQLITE_OK) level_ = level;
    return status;
  }

  // The index may be deleted by whoever gets the exclusive lock, so its user keeps a shared one.
  int Unlock(int level) {
    if (index_ >= 0) level = SQLITE_LOCK_SHARED;
    if (level >= level_) return SQLITE_OK;
    Flush();
    level_ = level;
    if (level == SQLITE_LOCK_NONE) return SetLock(file_, F_UNLCK, kWholeFile);
    const int status = SetLock(file_, F_RDLCK, kShared);
    return status != SQLITE_OK ? status : SetLock(file_, F_UNLCK, {kPending.first, 2});
  }

  int IsReserved(int* reserved) {
    *reserved = level_ > SQLITE_LOCK_SHARED || IsLockedByAnother(file_, kReserved) ? 1 : 0;
    return SQLITE_OK;
  }

  int MapIndex(int region, int size, int extend, volatile void** memory) {
    *memory = nullptr;
    if (const int status = JoinIndex(); status != SQLITE_OK) return status;
    const off_t first = off_t{region} * size;
    if (SizeOf(index_) < first + size) {
      if (extend == 0) return SQLITE_OK;
      errno = posix_fallocate(index_, first, size);
      if (errno != 0) return SQLITE_IOERR_SHMSIZE;
    }
    const off_t before = first % sysconf(_SC_PAGESIZE);  // a page may be larger than a region
    if (regions_.count(region) == 0) {
      const std::size_t length = before + size;
      void* mapped = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, index_, first - before);
      if (mapped == MAP_FAILED) return SQLITE_IOERR_SHMMAP;
      regions_[region].reset(static_cast<char*>(mapped), [length](char* start) { munmap(start, length); });
    }
    *memory = regions_[region].get() + before;
    return SQLITE_OK;
  }

  int LockIndex(int first, int count, int flags) {
    const Bytes bytes{kWriter.first + first, count};
    if ((flags & SQLITE_SHM_LOCK) != 0)
      return SetLock(index_, (flags & SQLITE_SHM_SHARED) != 0 ? F_RDLCK : F_WRLCK, bytes);
    return bytes.first == kWriter.first ? SQLITE_OK : SetLock(index_, F_UNLCK, bytes);
  }

  // The file stays until Close, since it carries the write lock.
  int UnmapIndex(int discard) {
    regions_.clear();
    return discard == 0 || index_ < 0 || ftruncate(index_, 0) == 0 ? SQLITE_OK : SQLITE_IOERR_SHMSIZE;
  }

 private:
  int Flush() { return behind_ ? WriteStatus(behind_->Flush()) : SQLITE_OK; }

  // The first connection empties an index that a dead process left, and SQLite builds it from the log.
  int JoinIndex() {
    if (joined_) return SQLITE_OK;
    struct stat database {};
    if (fstat(file_, &database) != 0) return SQLITE_IOERR_FSTAT;
    if (index_ < 0) index_ = OpenOrCreate(index_path_.c_str(), database.st_mode & ACCESSPERMS);
    if (index_ < 0) return SQLITE_CANTOPEN;
    if (SetLock(index_, F_WRLCK, kInUse) == SQLITE_OK) {
      if (ftruncate(index_, 0) != 0) return SQLITE_IOERR_SHMOPEN;
      // Whoever may open the database needs the index too. Only root can give a file away.
      if (geteuid() != 0 || fchown(index_, database.st_uid, database.st_gid) == 0)
        fchmod(index_, database.st_mode & ACCESSPERMS);
    }
    const int status = SetLock(index_, F_RDLCK, kInUse);
    joined_ = status == SQLITE_OK;
    return status;
  }

  int file_;
  std::optional<WriteBehind> behind_;
  int level_ = SQLITE_LOCK_NONE;
  std::string index_path_;
  int index_ = -1;
  bool joined_ = false;
  std::map<int, std::shared_ptr<char>> regions_;
};

template <auto kMethod, class... Arguments>
int Call(sqlite3_file* file, Arguments... arguments) noexcept {
  return (static_cast<LockedFile*>(file)->*kMethod)(arguments...);
}

const sqlite3_io_methods kMethods = {2,  // the version that has the index
                                     Call<&LockedFile::Close>,
                                     Call<&LockedFile::Read>,
                                     Call<&LockedFile::Write>,
                                     Call<&LockedFile::Truncate>,
                                     Call<&LockedFile::Sync>,
                                     Call<&LockedFile::Size>,
                                     Call<&LockedFile::Lock>,
                                     Call<&LockedFile::Unlock>,
                                     Call<&LockedFile::IsReserved>,
                                     Call<&LockedFile::Control>,
                                     [](sqlite3_file* /*file*/) { return 4096; },  // the size of a sector
                                     [](sqlite3_file* /*file*/) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; },
                                     Call<&LockedFile::MapIndex>,
                                     Call<&LockedFile::LockIndex>,
                                     [](sqlite3_file* /*file*/) { __sync_synchronize(); },
                                     Call<&LockedFile::UnmapIndex>,
                                     nullptr,
                                     nullptr};

int Open(sqlite3_vfs* /*vfs*/, const char* path, sqlite3_file* file, int flags, int* granted) noexcept {
  if ((flags & SQLITE_OPEN_MAIN_DB) == 0) {
    sqlite3_vfs* usual = sqlite3_vfs_find("unix");
    return usual->xOpen(usual, path, file, flags, granted);
  }
  file->pMethods = nullptr;
  const int descriptor = OpenOrCreate(path, 0644);
  if (descriptor < 0) return SQLITE_CANTOPEN;
  new (file) LockedFile(&kMethods, descriptor, path);
  if (granted != nullptr) *granted = flags;
  return SQLITE_OK;
}

}  // namespace

// SQLite looks the VFS up only as it opens a connection, so the process's list of them is left as it was.
int OpenAsOnlyWriter(const char* file, sqlite3** connection) {
  static sqlite3_vfs vfs = [] {
    sqlite3_vfs changed = *sqlite3_vfs_find("unix");
    changed.zName = "cudasift";
    changed.szOsFile = std::max<int>(changed.szOsFile, sizeof(LockedFile));
    changed.xOpen = Open;
    return changed;
  }();
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  sqlite3_vfs_register(&vfs, 0);
  const int status = sqlite3_open_v2(file, connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, vfs.zName);
  sqlite3_vfs_unregister(&vfs);
  return status;
}

void SetWritesBehind(sqlite3_file* file, bool behind) {
  static_cast<LockedFile*>(file)->SetWritesBehind(behind);
}

}  // namespace cudasift::collection
