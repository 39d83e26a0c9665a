#include "compiler/directory/stand_in.h"

#include <fcntl.h>

#include <cstdio>
#include <utility>

namespace lifc {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_links = 20'000;

bool exchange(const fs::path& a, const fs::path& b) {
  return renameat2(AT_FDCWD, a.c_str(), AT_FDCWD, b.c_str(), RENAME_EXCHANGE) == 0;
}

/// Returns false if there is too much to link, or a link where a folder is to be.
bool link_all(const fs::path& from, const fs::path& to, const std::set<std::string>& left_out) {
  std::size_t links = 0;
  for (const auto& entry : fs::recursive_directory_iterator(from)) {
    const fs::path name = entry.path().lexically_relative(from);
    if (left_out.contains(name.string())) continue;
    if (++links > most_links || fs::is_symlink(to / name)) return false;
    if (fs::is_directory(entry.symlink_status())) {
      fs::create_directory(to / name, entry.path());
    } else {
      fs::create_hard_link(entry.path(), to / name);
    }
  }
  return true;
}

/// Moves what somebody saved in the stand-in to the directory.
void hand_over(const fs::path& stand_in, const fs::path& directory) {
  for (const auto& entry : fs::recursive_directory_iterator(stand_in)) {
    const fs::path place = directory / entry.path().lexically_relative(stand_in);
    if (!fs::is_regular_file(entry.symlink_status()) || entry.hard_link_count() > 1) continue;
    fs::create_directories(place.parent_path());
    fs::rename(entry.path(), place);
  }
}

}  // namespace

StandIn::StandIn(fs::path directory, const std::set<std::string>& replaced, const fs::path& fresh,
                 const fs::path& room)
    : directory_(std::move(directory)), other_(room / "stand-in") {
  if (room.parent_path() != directory_.parent_path()) return;
  try {
    fs::create_directory(other_, directory_);
    if (!link_all(directory_, other_, replaced) || !link_all(fresh, other_, {})) return;
  } catch (const fs::filesystem_error&) {
    return;  // The file system has no hard links, or refuses one.
  }
  lock_.emplace(other_);
  in_place_ = exchange(directory_, other_);
}

StandIn::~StandIn() {
  if (!in_place_ || !exchange(directory_, other_)) return;
  try {
    hand_over(other_, directory_);
  } catch (const fs::filesystem_error&) {
    return;  // The files of the compile are in place.
  }
}

}  // namespace lifc
