#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <string>

namespace lifc {

/// Calls `write` with an empty staging folder, then moves the files that it wrote into `directory`
/// and removes the `outdated` ones, which are relative paths. Other files stay. If anything fails,
/// `directory` is as it was.
void replace_files(const std::filesystem::path& directory, const std::set<std::string>& outdated,
                   const std::function<void(const std::filesystem::path&)>& write);

}  // namespace lifc
