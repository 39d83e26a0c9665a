#include "compiler/directory/compiled.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <mutex>

#include "compiler/directory/replace_files.h"
#include "compiler/mapping/mapping.h"
#include "compiler/targets/targets.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc {

namespace fs = std::filesystem;

namespace {

bool is_model(const CompanionFile& file) {
  return file.path == model_name || file.path == own_model_name;
}

}  // namespace

bool Compiled::is_at(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) || path.filename() == program_name;
}

Compiled::Compiled(const fs::path& path) : path_(path) {
  std::error_code error;
  if (is_at(path) && !fs::is_directory(path, error))
    path_ = path.has_parent_path() ? path.parent_path() : ".";
  finish_replacing(path_);
  if (!has(program_name)) {
    throw Error(
        fmt::format("{} {}", quote(path_.string()),
                    fs::exists(path_, error) ? "is not a compiled directory: it has no program.lifc"
                                             : "does not exist"),
        "name the directory that 'lifc compile' wrote");
  }
  file_ = read_program_file(path_ / program_name);
}

Compiled::Compiled(DirectoryFiles files) : files_(std::move(files)) {
  constexpr const char* remedy = "pass the files of one compiled directory";
  if (!has(program_name)) throw Error("the files include no program.lifc", remedy);
  file_ = parse_program_file(files_.at(program_name), quote(program_name));
  for (const auto& [path, bytes] : files_) {
    if (path != program_name && std::ranges::count(file_.files, path, &CompanionFile::path) == 0)
      throw Error(fmt::format("program.lifc does not list {}", quote(path)), remedy);
  }
}

Compiled::Compiled(ProgramFile file, std::vector<EmittedFile> emitted, const Model* model)
    : file_(std::move(file)) {
  const auto add = [&](const std::string& path, std::string bytes, bool is_table) {
    file_.files.push_back({path, checksum(bytes), is_table});
    files_[path] = std::move(bytes);
  };
  if (model != nullptr) {
    file_.dt = model->settings.dt;
    file_.binning = model->settings.binning;
    add(is_standard_nir(*model) ? model_name : own_model_name, model_bytes(*model), false);
  }
  for (EmittedFile& one : emitted)
    add(file_.target + "/" + one.path, std::move(one.bytes), one.table);
  files_[program_name] = serialise(file_);
}

bool Compiled::has(const std::string& name) const {
  std::error_code ignored;
  return path_.empty() ? files_.contains(name) : fs::exists(path_ / name, ignored);
}

std::string Compiled::read(const std::string& name) const {
  if (path_.empty() && !has(name))
    throw Error(label(name) + " is missing", "pass all the files of the compiled directory");
  return path_.empty() ? files_.at(name) : read_file(path_ / name, INT_MAX);
}

std::string Compiled::label(const std::string& name) const {
  return quote((path_ / name).string());
}

DirectoryFiles Compiled::read_files() const {
  DirectoryFiles files{{program_name, read(program_name)}};
  for (const CompanionFile& companion : file_.files) {
    if (has(companion.path)) files[companion.path] = read(companion.path);
  }
  return files;
}

std::shared_ptr<const Engine> Compiled::engine() const {
  std::unique_lock lock(mutex_);
  if (engine_) return engine_;
  // Making one asks the interrupt check, which may wait for a lock that another caller holds.
  lock.unlock();
  auto made = std::make_shared<const Engine>(file_.program);
  lock.lock();
  return engine_ = std::move(made);
}

bool Compiled::has_model() const { return std::ranges::any_of(file_.files, is_model); }

Model Compiled::model(const ModelSettings& settings) const {
  if (!has_model())
    throw Error("the program was given as integers, so it has no float model",
                "use 'lifc run', 'lifc deploy' or a plain 'lifc verify' on it");
  const CompanionFile& stored = *std::ranges::find_if(file_.files, is_model);
  const std::string bytes = read(stored.path);
  if (checksum(bytes) != stored.checksum) {
    throw Error(label(stored.path) + " is damaged, or comes from another compile than program.lifc",
                "move it away, and compile the model again");
  }
  return read_model(MemoryFile("the model", bytes).path(), settings);
}

std::vector<std::string> Compiled::changed_tables() const {
  std::vector<std::string> changed;
  for (const CompanionFile& companion : file_.files) {
    if (companion.table && has(companion.path) &&
        checksum(read(companion.path)) != companion.checksum) {
      changed.push_back(companion.path);
    }
  }
  if (changed.empty()) return changed;
  // Emitting again shows which tables carry the program's id, whatever the target's formats are.
  const Target& target = find_target(file_.target);
  for (const EmittedFile& one : target.emit(file_.program, file_.mapping, file_.id)) {
    const std::string relative = target.name + "/" + one.path;
    if (std::ranges::count(changed, relative) == 0 ||
        one.bytes.find(file_.id) == std::string::npos ||
        read(relative).find(file_.id) != std::string::npos) {
      continue;
    }
    throw Error(
        fmt::format("{} is damaged, or comes from another compile than program.lifc",
                    label(relative)),
        "compile the model into a new directory, and copy a compiled directory only as a whole");
  }
  return changed;
}

std::vector<std::string> Compiled::missing_tables() const {
  std::vector<std::string> missing;
  for (const CompanionFile& companion : file_.files) {
    if (companion.table && !has(companion.path)) missing.push_back(companion.path);
  }
  return missing;
}

OpenDevice Compiled::open_device(std::string_view name, DeviceRequest request) const {
  const NamedDevice named = find_device(name, file_.target);
  OpenDevice opened;
  fs::path folder = path_;
  if (folder.empty()) {
    opened.folder = std::make_unique<TemporaryDirectory>();
    write_files(folder = opened.folder->path(), files_);
  }
  if (const Target& target = find_target(file_.target);
      target.is_outdated != nullptr && target.is_outdated(folder / target.name)) {
    DirectoryFiles fresh;
    Mapping mapping = map_to_cores(file_.program, target);
    mapping.tick_seconds = file_.mapping.tick_seconds;
    for (EmittedFile& one : target.emit(file_.program, mapping, file_.id))
      fresh[target.name + "/" + one.path] = std::move(one.bytes);
    opened.folder = std::make_unique<TemporaryDirectory>();
    write_files(folder = opened.folder->path(), fresh);
  }
  request.directory = fs::absolute(folder / file_.target);
  request.program = &file_.program;
  request.program_id = file_.id;
  request.argument = named.argument;
  opened.device = named.kind->open(request);
  for (const CompanionFile& companion : file_.files) {
    if (is_model(companion) || has(companion.path)) continue;
    throw Error(fmt::format("the emitted file {} is missing", label(companion.path)),
                "copy the whole directory, or compile the model again");
  }
  return opened;
}

}  // namespace lifc
