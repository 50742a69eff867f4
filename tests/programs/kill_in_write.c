/* For LD_PRELOAD. Once KILL_AFTER_BYTES have gone to files whose path starts with KILL_IN_FILE, other than a
 * rollback journal, the process is killed with one write half done. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int IsWatched(int file) {
  char link[64];
  char path[4096] = "";
  const char* watched = getenv("KILL_IN_FILE");
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return readlink(link, path, sizeof path - 1) > 0 && strncmp(path, watched, strlen(watched)) == 0 &&
         strstr(path + strlen(watched), "-journal") == NULL;
}

/* SQLite writes through this. */
ssize_t pwrite64(int file, const void* bytes, size_t count, off64_t offset) {
  static size_t written;
  if (IsWatched(file) && (written += count) > strtoul(getenv("KILL_AFTER_BYTES"), NULL, 10)) {
    syscall(SYS_pwrite64, file, bytes, count / 2, offset);
    raise(SIGKILL);
  }
  return syscall(SYS_pwrite64, file, bytes, count, offset);
}
