// Preloaded into lifc, it kills the process at its rename number LIFC_KILL_AT, counted from 0. With
// LIFC_NO_EXCHANGE it acts as a file system that cannot exchange two directories.

#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier)
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  static long count = 0;
  const char* fatal = getenv("LIFC_KILL_AT");
  if (fatal != NULL && count++ == strtol(fatal, NULL, 10)) raise(SIGKILL);
  if (flags != 0 && getenv("LIFC_NO_EXCHANGE") != NULL) {
    errno = EINVAL;
    return -1;
  }
  return (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

int rename(const char* from, const char* to) { return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0); }
