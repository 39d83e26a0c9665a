#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "runtime/base/directory_lock.h"

namespace lifc {

/// Takes a directory's place while its files are replaced one by one, so that nobody sees a
/// mixture. It is made of hard links, and already has the new files. The directory itself then
/// returns, since a shell may be in it.
///
/// Where that cannot be done, or the directory holds very many files, it does nothing.
class StandIn {
 public:
  /// Links the directory's files other than the `replaced` ones, and all below `fresh`, in a new
  /// folder below `room`.
  StandIn(std::filesystem::path directory, const std::set<std::string>& replaced,
          const std::filesystem::path& fresh, const std::filesystem::path& room);
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn();

  /// Where the directory is meanwhile.
  const std::filesystem::path& original() const { return in_place_ ? other_ : directory_; }

 private:
  std::filesystem::path directory_;
  std::filesystem::path other_;
  std::optional<DirectoryLock> lock_;
  bool in_place_ = false;
};

}  // namespace lifc
