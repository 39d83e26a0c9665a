#include "compiler/directory/replace_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "compiler/directory/stand_in.h"
#include "runtime/base/directory_lock.h"
#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

// A change is a folder with the new files under new/, and an empty file under gone/ for each that
// goes. Renaming it into the directory commits it, and anyone can then apply it.

namespace lifc {
namespace {

namespace fs = std::filesystem;

constexpr const char* pending_name = ".lifc-pending";

void remove_with_empty_folders(const fs::path& directory, const fs::path& name) {
  fs::remove(directory / name);
  // Removing a folder that holds anything fails, harmlessly.
  for (fs::path folder = name.parent_path(); !folder.empty(); folder = folder.parent_path())
    rmdir((directory / folder).c_str());
}

/// Requires the lock.
void apply_pending(const fs::path& directory) {
  const fs::path change = directory / pending_name;
  if (!fs::is_directory(fs::symlink_status(change))) return;
  for (const std::string& name : files_below(change / "new")) {
    fs::create_directories((directory / name).parent_path());
    fs::rename(change / "new" / name, directory / name);
  }
  for (const std::string& name : files_below(change / "gone"))
    remove_with_empty_folders(directory, name);
  fs::remove_all(change);
}

bool is_writable_on(const fs::path& folder, const fs::path& other) {
  struct stat own {};
  struct stat wanted {};
  return stat(folder.c_str(), &own) == 0 && stat(other.c_str(), &wanted) == 0 &&
         S_ISDIR(own.st_mode) && own.st_dev == wanted.st_dev && access(folder.c_str(), W_OK) == 0;
}

/// A committed change cannot be taken back, so what would stop it is found first.
void check_place(const fs::path& directory, const std::string& name) {
  fs::path folder = (directory / name).parent_path();
  while (!fs::exists(fs::symlink_status(folder))) folder = folder.parent_path();
  if (is_writable_on(folder, directory) && !fs::is_directory(fs::symlink_status(directory / name)))
    return;
  throw Error(
      fmt::format("cannot write {}", quote((directory / name).string())),
      fmt::format(
          "make its place a writable folder on the same disk, or name a new directory with {}",
          option("output")));
}

void merge_into(const fs::path& directory, const fs::path& stage,
                const std::function<FileNames(const fs::path&)>& outdated) {
  const DirectoryLock lock(directory);
  apply_pending(directory);
  const fs::path change = stage / "change";
  const FileNames written = files_below(change / "new");
  FileNames replaced = outdated(change / "new");
  for (const std::string& name : replaced) {
    if (written.contains(name)) continue;
    fs::create_directories((change / "gone" / name).parent_path());
    write_file(change / "gone" / name, "");
  }
  replaced.insert(written.begin(), written.end());
  for (const std::string& name : replaced) {
    check_place(directory, name);
    if (written.contains(name) && fs::is_regular_file(directory / name))
      fs::permissions(change / "new" / name, fs::status(directory / name).permissions());
  }
  StandIn stand_in(directory, replaced, change / "new", stage);
  fs::rename(change, stand_in.original() / pending_name);
  apply_pending(stand_in.original());
}

[[noreturn]] void fail_to_write(const fs::path& directory, const fs::filesystem_error& error) {
  throw Error(fmt::format("cannot write {}: {}", quote(directory.string()), error.code().message()),
              "choose a writable place with free space");
}

}  // namespace

FileNames files_below(const fs::path& folder) {
  FileNames names;
  if (!fs::is_directory(fs::symlink_status(folder))) return names;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!fs::is_directory(entry.symlink_status()))
      names.insert(entry.path().lexically_relative(folder).string());
  }
  return names;
}

void replace_files(const fs::path& directory, const std::function<void(const fs::path&)>& write,
                   const std::function<FileNames(const fs::path&)>& outdated) try {
  fs::path place = fs::weakly_canonical(fs::absolute(directory));
  if (!place.has_filename()) place = place.parent_path();
  fs::create_directories(place.parent_path());
  const bool beside = !fs::exists(place) || is_writable_on(place.parent_path(), place);
  const TemporaryDirectory stage(beside ? place : place / ".");
  const fs::path fresh = stage.path() / "change" / "new";
  fs::create_directories(fresh);
  write(fresh);
  // Another compile may make the directory first.
  if (fs::exists(place) || std::rename(fresh.c_str(), place.c_str()) != 0)
    merge_into(place, stage.path(), outdated);
} catch (const fs::filesystem_error& error) {
  fail_to_write(directory, error);
}

void finish_replacing(const fs::path& directory) try {
  if (std::error_code ignored; !fs::exists(directory / pending_name, ignored)) return;
  const DirectoryLock lock(directory);
  apply_pending(directory);
} catch (const fs::filesystem_error& error) {
  fail_to_write(directory, error);
}

}  // namespace lifc
