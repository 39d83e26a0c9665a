#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/target/target.h"
#include "compiler/pipeline/compile.h"
#include "models/nir/model.h"
#include "runtime/device/device.h"
#include "runtime/schema/program_file.h"

namespace lifc {

/// Throws unless a compile may write to `path`, so that a user learns of it before the work.
void check_output_directory(const std::filesystem::path& path);

/// Returns the compiled directory whose compile wrote a file, or an empty path.
std::filesystem::path compiled_directory_of(const std::filesystem::path& file);

/// Writes a compiled directory. It replaces the files of an earlier compile unless they were
/// changed, keeps all others, and on failure leaves everything as it was.
ProgramFile write_directory(const std::filesystem::path& path, const Model& model,
                            const Target& target, Compilation compilation);

/// The bytes of a compiled directory's files, by their paths within it.
using DirectoryFiles = std::map<std::string, std::string>;

/// Returns the program among the files. Throws if there is none, or a file that it does not list.
ProgramFile parse_directory(const DirectoryFiles& files);

/// Writes files that `parse_directory` accepts, as a compile would.
void write_directory(const std::filesystem::path& path, const DirectoryFiles& files);

/// A compiled directory, opened.
class CompiledDirectory {
 public:
  explicit CompiledDirectory(std::filesystem::path path);

  const ProgramFile& file() const { return file_; }
  const Program& program() const { return file_.program; }

  /// Reads the program and those of its files that exist.
  DirectoryFiles read_files() const;

  /// Reads the float model. Throws if it is not the one that was compiled.
  Model model() const;

  /// Returns the emitted tables that exist but differ from what the compile wrote. Throws if
  /// one of them no longer names this program, as when it comes from another compile.
  std::vector<std::string> changed_tables() const;

  /// Returns the emitted tables that are not there.
  std::vector<std::string> missing_tables() const;

  /// Opens a device on the emitted code. `request` gives the timeout and the progress callback.
  std::unique_ptr<Device> open_device(std::string_view name, DeviceRequest request) const;

 private:
  bool is_unchanged(const CompanionFile& companion) const;

  std::filesystem::path path_;
  ProgramFile file_;
};

}  // namespace lifc
