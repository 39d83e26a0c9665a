#include "compiler/pipeline/directory.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <set>

#include "compiler/pipeline/replace_files.h"
#include "compiler/pipeline/targets.h"
#include "runtime/base/directory_lock.h"
#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

namespace fs = std::filesystem;

constexpr const char* program_name = "program.lifc";
constexpr const char* model_name = "model.nir";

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
      "move or delete each, or name another directory with -o");
}

void replace_compile(const fs::path& path, const std::function<void(const fs::path&)>& write) {
  check_output_directory(path);
  replace_files(path, write, [&](const fs::path& fresh) { return replaceable_files(path, fresh); });
}

void write_into(const fs::path& folder, const fs::path& relative, std::string_view bytes) {
  throw_if_interrupted();
  fs::create_directories((folder / relative).parent_path());
  write_file(folder / relative, bytes);
}

}  // namespace

void check_output_directory(const fs::path& path) {
  const std::string name = quote(path.string());
  if (path.empty() || (fs::exists(path) && !fs::is_directory(path))) {
    throw Error(fmt::format("the output {} is not a directory", name),
                "name a new directory with -o");
  }
  if (!fs::exists(path)) return;
  finish_replacing(path);
  const DirectoryLock lock(path);
  if (fs::exists(path / program_name)) {
    replaceable_files(path, {});
    return;
  }
  std::vector<std::string> own{model_name};
  for (const Target* target : all_targets()) own.push_back(target->name);
  for (const std::string& entry : own) {
    if (!fs::exists(path / entry)) continue;
    throw Error(fmt::format("{} holds {}, but is not a compiled directory", name, quote(entry)),
                "name a new directory with -o, so that nothing is overwritten");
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

ProgramFile write_directory(const fs::path& path, const Model& model, const Target& target,
                            Compilation compilation) {
  ProgramFile file{.target = target.name,
                   .program = std::move(compilation.program),
                   .mapping = std::move(compilation.mapping),
                   .notes = std::move(compilation.notes),
                   .dt = model.settings.dt,
                   .tunings = std::move(compilation.tunings),
                   .safety = std::move(compilation.safety),
                   .reduced_precision = compilation.reduced_precision,
                   .binning = model.settings.binning};
  file.id = program_id(file.program, file.mapping);
  const std::vector<EmittedFile> emitted = target.emit(file.program, file.mapping, file.id);

  replace_compile(path, [&](const fs::path& stage) {
    Model stored = model;
    stored.settings.steps = file.program.steps;
    write_model(stored, stage / model_name);
    file.files.push_back({model_name, checksum(read_file(stage / model_name, INT_MAX))});
    for (const EmittedFile& one : emitted) {
      const fs::path relative = fs::path(target.name) / one.path;
      write_into(stage, relative, one.bytes);
      file.files.push_back({relative.string(), checksum(one.bytes), one.table});
    }
    write_file(stage / program_name, serialise(file));
  });
  return file;
}

ProgramFile parse_directory(const DirectoryFiles& files) {
  constexpr const char* remedy = "pass the files of one compiled directory";
  const auto program = files.find(program_name);
  if (program == files.end()) throw Error("the files include no program.lifc", remedy);
  ProgramFile file = parse_program_file(program->second, quote(program_name));
  std::set<std::string_view> listed{program_name};
  for (const CompanionFile& companion : file.files) listed.insert(companion.path);
  for (const auto& [path, bytes] : files) {
    if (!listed.contains(path))
      throw Error(fmt::format("program.lifc does not list {}", quote(path)), remedy);
  }
  return file;
}

void write_directory(const fs::path& path, const DirectoryFiles& files) {
  replace_compile(path, [&](const fs::path& stage) {
    for (const auto& [relative, bytes] : files) write_into(stage, relative, bytes);
  });
}

CompiledDirectory::CompiledDirectory(fs::path path) : path_(std::move(path)) {
  finish_replacing(path_);
  std::error_code error;
  if (!fs::exists(path_ / program_name, error)) {
    throw Error(
        fmt::format("{} {}", quote(path_.string()),
                    fs::exists(path_, error) ? "is not a compiled directory: it has no program.lifc"
                                             : "does not exist"),
        "name the directory that 'lifc compile -o' wrote");
  }
  file_ = read_program_file(path_ / program_name);
}

bool CompiledDirectory::is_unchanged(const CompanionFile& companion) const {
  return checksum(read_file(path_ / companion.path, INT_MAX)) == companion.checksum;
}

DirectoryFiles CompiledDirectory::read_files() const {
  DirectoryFiles files{{program_name, read_file(path_ / program_name, INT_MAX)}};
  for (const CompanionFile& companion : file_.files) {
    if (fs::exists(path_ / companion.path))
      files[companion.path] = read_file(path_ / companion.path, INT_MAX);
  }
  return files;
}

Model CompiledDirectory::model() const {
  const auto listed = std::ranges::find(file_.files, model_name, &CompanionFile::path);
  if (listed == file_.files.end() || !is_unchanged(*listed)) {
    throw Error(fmt::format("{} is damaged, or comes from another compile than program.lifc",
                            quote((path_ / model_name).string())),
                "move it away, and compile the model again");
  }
  return read_model(path_ / model_name, {});
}

std::vector<std::string> CompiledDirectory::changed_tables() const {
  std::vector<std::string> changed;
  for (const CompanionFile& companion : file_.files) {
    if (companion.table && fs::exists(path_ / companion.path) && !is_unchanged(companion)) {
      changed.push_back(companion.path);
    }
  }
  if (changed.empty()) return changed;
  // Emitting again shows which tables carry the program's id, whatever the target's formats are.
  const Target& target = find_target(file_.target);
  for (const EmittedFile& one : target.emit(file_.program, file_.mapping, file_.id)) {
    const fs::path relative = fs::path(target.name) / one.path;
    if (std::ranges::count(changed, relative.string()) == 0 ||
        one.bytes.find(file_.id) == std::string::npos ||
        read_file(path_ / relative, INT_MAX).find(file_.id) != std::string::npos) {
      continue;
    }
    throw Error(
        fmt::format("{} is damaged, or comes from another compile than program.lifc",
                    quote((path_ / relative).string())),
        "compile the model into a new directory, and copy a compiled directory only as a whole");
  }
  return changed;
}

std::vector<std::string> CompiledDirectory::missing_tables() const {
  std::vector<std::string> missing;
  for (const CompanionFile& companion : file_.files) {
    if (companion.table && !fs::exists(path_ / companion.path)) missing.push_back(companion.path);
  }
  return missing;
}

std::unique_ptr<Device> CompiledDirectory::open_device(std::string_view name,
                                                       DeviceRequest request) const {
  const NamedDevice device = find_device(name, file_.target);
  request.directory = fs::absolute(path_ / file_.target);
  request.program = &file_.program;
  request.program_id = file_.id;
  request.argument = device.argument;
  std::unique_ptr<Device> opened = device.kind->open(request);
  for (const CompanionFile& companion : file_.files) {
    if (companion.path == model_name || fs::exists(path_ / companion.path)) continue;
    throw Error(
        fmt::format("the emitted file {} is missing", quote((path_ / companion.path).string())),
        "copy the whole directory, or compile the model again");
  }
  return opened;
}

}  // namespace lifc
