#include "compiler/directory/directory.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "compiler/directory/replace_files.h"
#include "compiler/targets/targets.h"
#include "runtime/base/directory_lock.h"
#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"
#include "runtime/schema/program_file.h"

namespace lifc {
namespace {

namespace fs = std::filesystem;

using Checksums = std::map<std::string, std::uint32_t>;

/// Returns the files that an earlier compile wrote. A damaged program lists none.
Checksums earlier_files(const fs::path& path) try {
  Checksums files;
  for (const auto& companion : read_program_file(path / program_name).files)
    files[companion.path] = companion.checksum;
  return files;
} catch (const Error&) {
  return {};
}

std::optional<std::uint32_t> checksum_of(const fs::path& file) {
  if (!fs::is_regular_file(file) || fs::file_size(file) > INT_MAX) return std::nullopt;
  return checksum(read_file(file, INT_MAX));
}

/// Returns the earlier compile's files. Throws if one of them, or a file in the place of one that
/// is below `fresh`, is the user's work.
FileNames replaceable_files(const fs::path& path, const fs::path& fresh) {
  const Checksums earlier = earlier_files(path);
  FileNames touched = fresh.empty() ? FileNames{} : files_below(fresh);
  for (const auto& [name, sum] : earlier) touched.insert(name);
  std::vector<std::string> foreign;
  FileNames outdated;
  for (const std::string& name : touched) {
    if (!fs::exists(fs::symlink_status(path / name))) continue;
    const std::optional<std::uint32_t> sum = checksum_of(path / name);
    // A damaged program is still lifc's.
    const bool is_own = name == program_name
                            ? sum && starts_as_program(read_file(path / name, INT_MAX))
                            : earlier.contains(name) && earlier.at(name) == sum;
    if (is_own || (sum && !fresh.empty() && sum == checksum_of(fresh / name))) {
      outdated.insert(name);
    } else {
      foreign.push_back(quote(name));
    }
  }
  if (foreign.empty()) return outdated;
  const std::size_t count = foreign.size();
  foreign.resize(std::min<std::size_t>(count, 12));
  throw Error(
      fmt::format(
          "{} holds {} that lifc did not write as {} now, and compiling would replace: {}{}",
          quote(path.string()), counted(count, "file"), count == 1 ? "it is" : "they are",
          fmt::join(foreign, ", "), count > foreign.size() ? " and more" : ""),
      fmt::format("move or delete each, or name another directory with {}", option("output")));
}

}  // namespace

void check_output_directory(const fs::path& path) {
  const std::string name = quote(path.string());
  if (path.empty() || (fs::exists(path) && !fs::is_directory(path))) {
    throw Error(fmt::format("the output {} is not a directory", name),
                fmt::format("name a new directory with {}", option("output")));
  }
  if (!fs::exists(path)) return;
  finish_replacing(path);
  const DirectoryLock lock(path);
  if (fs::exists(path / program_name)) {
    replaceable_files(path, {});
    return;
  }
  std::vector<std::string> own{model_name, own_model_name};
  for (const Target* target : all_targets()) own.push_back(target->name);
  for (const std::string& entry : own) {
    if (!fs::exists(path / entry)) continue;
    throw Error(fmt::format("{} holds {}, but is not a compiled directory", name, quote(entry)),
                fmt::format("name a new directory with {}, so that nothing is overwritten",
                            option("output")));
  }
}

fs::path compiled_directory_of(const fs::path& file) {
  constexpr int deepest = 5;
  std::error_code error;
  const fs::path real = fs::canonical(file, error);
  fs::path folder = real.parent_path();
  for (int depth = 0; !error && depth < deepest; ++depth, folder = folder.parent_path()) {
    const std::string name = real.lexically_relative(folder).string();
    if (std::error_code ignored; !fs::exists(folder / program_name, ignored)) continue;
    if (name == program_name || earlier_files(folder).contains(name)) return folder;
  }
  return {};
}

void write_files(const fs::path& folder, const DirectoryFiles& files) {
  for (const auto& [name, bytes] : files) {
    throw_if_interrupted();
    fs::create_directories((folder / name).parent_path());
    write_file(folder / name, bytes);
  }
}

void write_directory(const fs::path& path, const DirectoryFiles& files) {
  check_output_directory(path);
  replace_files(
      path, [&](const fs::path& stage) { write_files(stage, files); },
      [&](const fs::path& fresh) { return replaceable_files(path, fresh); });
}

}  // namespace lifc
