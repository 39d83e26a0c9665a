#include "runtime/base/directory_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "runtime/base/interrupt.h"

namespace lifc {
namespace {

bool is_at(int descriptor, const std::filesystem::path& path) {
  struct stat own {};
  struct stat named {};
  return fstat(descriptor, &own) == 0 && stat(path.c_str(), &named) == 0 &&
         own.st_ino == named.st_ino;
}

}  // namespace

DirectoryLock::DirectoryLock(const std::filesystem::path& directory) {
  while ((descriptor_ = open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0) {
    // The last holder may have put another directory at the path.
    if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0 ? is_at(descriptor_, directory)
                                                   : errno != EWOULDBLOCK)
      return;
    close(descriptor_);
    throw_if_interrupted();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

DirectoryLock::~DirectoryLock() {
  if (descriptor_ < 0) return;
  flock(descriptor_, LOCK_UN);  // A forked child may hold a copy of the descriptor.
  close(descriptor_);
}

}  // namespace lifc
