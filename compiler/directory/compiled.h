#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "backends/target/target.h"
#include "compiler/directory/directory.h"
#include "models/nir/model.h"
#include "runtime/base/files.h"
#include "runtime/base/fork_safe_mutex.h"
#include "runtime/device/device.h"
#include "runtime/engine/engine.h"
#include "runtime/schema/program_file.h"

namespace lifc {

struct OpenDevice {
  /// Where the emitted files were written for it, if they were in memory.
  std::unique_ptr<TemporaryDirectory> folder;
  std::unique_ptr<Device> device;
};

/// A compiled directory, on disk or in memory. Threads may share it.
class Compiled {
 public:
  /// `path` is the directory or its program.lifc.
  explicit Compiled(const std::filesystem::path& path);
  /// Throws if the files include no program, or one that it does not list.
  explicit Compiled(DirectoryFiles files);
  /// Gathers a finished program's files. `model` is null if it has no float model.
  Compiled(ProgramFile file, std::vector<EmittedFile> emitted, const Model* model);

  /// Whether a path names such a directory rather than a model.
  static bool is_at(const std::filesystem::path& path);

  const ProgramFile& file() const { return file_; }
  const Program& program() const { return file_.program; }
  /// Returns the program and those of its files that exist.
  DirectoryFiles read_files() const;
  /// The same, if it is in memory.
  const DirectoryFiles& files() const { return files_; }
  /// Makes the engine when it is first needed.
  std::shared_ptr<const Engine> engine() const;

  bool has_model() const;
  /// Reads the float model. Throws if there is none, or it is not the one that was compiled.
  Model model(const ModelSettings& settings = {}) const;

  /// Returns the emitted tables that exist but differ from what the compile wrote. Throws if
  /// one of them no longer names this program, as when it comes from another compile.
  std::vector<std::string> changed_tables() const;
  /// Returns the emitted tables that are not there.
  std::vector<std::string> missing_tables() const;

  /// Opens a device on the emitted code, which is emitted anew if its format is outdated. `request`
  /// gives the timeout and the progress callback.
  OpenDevice open_device(std::string_view name, DeviceRequest request) const;

 private:
  bool has(const std::string& name) const;
  std::string read(const std::string& name) const;
  std::string label(const std::string& name) const;

  /// Empty in memory.
  std::filesystem::path path_;
  DirectoryFiles files_;
  ProgramFile file_;
  mutable ForkSafeMutex mutex_;
  mutable std::shared_ptr<const Engine> engine_;
};

}  // namespace lifc
