#include "compiler/directory/exported.h"

#include <fmt/format.h>

#include <climits>
#include <fstream>
#include <set>

#include "compiler/directory/replace_files.h"
#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"
#include "runtime/schema/program_file.h"

namespace lifc {
namespace {

namespace fs = std::filesystem;

constexpr const char* list_name = ".lifc-export";

std::string entry_for(const std::string& name, std::string_view bytes) {
  return fmt::format("{:08x} {}", checksum(bytes), name);
}

}  // namespace

void write_exported(const fs::path& folder, DirectoryFiles files) {
  const std::string remedy = fmt::format("name another folder with {}", option("output"));
  if (folder.empty() || (fs::exists(folder) && !fs::is_directory(folder)))
    throw Error(fmt::format("the output {} is not a folder", quote(folder.string())), remedy);
  finish_replacing(folder);
  // Entries stay, since the folder may hold the files of an export under another name.
  std::set<std::string> entries;
  std::ifstream list(folder / list_name);
  for (std::string line; std::getline(list, line);) entries.insert(line);
  for (const auto& [name, bytes] : files) entries.insert(entry_for(name, bytes));
  files[list_name] = fmt::format("{}\n", fmt::join(entries, "\n"));

  const auto replaceable = [&](const fs::path&) {
    for (const auto& [name, bytes] : files) {
      const fs::path path = folder / name;
      if (name == list_name || !fs::exists(fs::symlink_status(path))) continue;
      if (fs::is_regular_file(path) && entries.contains(entry_for(name, read_file(path, INT_MAX))))
        continue;
      throw Error(fmt::format("exporting would replace {}, which lifc did not write as it is now",
                              quote(path.string())),
                  "move or delete it, or " + remedy);
    }
    return FileNames();
  };
  replace_files(
      folder, [&](const fs::path& stage) { write_files(stage, files); }, replaceable);
}

}  // namespace lifc
