#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>

namespace lifc {

/// Paths within a directory.
using FileNames = std::set<std::string>;

/// Returns all that is below a folder, except folders.
FileNames files_below(const std::filesystem::path& folder);

/// Calls `write` with an empty staging folder, then moves the files that it wrote into `directory`.
/// Other files stay, except those that `outdated` returns; it gets the staging folder, runs while
/// no other call changes the directory, and may throw to leave everything as it was.
///
/// Whenever the process dies, the directory holds all the old files or all the new ones. Where the
/// file system cannot exchange two directories, that holds after `finish_replacing`.
void replace_files(const std::filesystem::path& directory,
                   const std::function<void(const std::filesystem::path&)>& write,
                   const std::function<FileNames(const std::filesystem::path&)>& outdated);

/// Completes a replacement that was cut short, if there is one, or waits for one that is under way.
void finish_replacing(const std::filesystem::path& directory);

}  // namespace lifc
