#pragma once

#include <filesystem>

namespace lifc {

/// Waits until no other lock holds the directory that is at a path. A process that dies holds none.
/// On a file system without locks it holds nothing.
class DirectoryLock {
 public:
  explicit DirectoryLock(const std::filesystem::path& directory);
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;
  ~DirectoryLock();

 private:
  int descriptor_ = -1;
};

}  // namespace lifc
