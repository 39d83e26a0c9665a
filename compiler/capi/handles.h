#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/capi/include/lifc/lifc.h"
#include "compiler/cli/command.h"
#include "compiler/pipeline/directory.h"
#include "runtime/base/fork_safe_mutex.h"
#include "runtime/engine/engine.h"

namespace lifc::capi {

/// A compiled directory in memory. Steppers share it with its handle.
class LoadedProgram {
 public:
  LoadedProgram(ProgramFile file, DirectoryFiles files);

  const ProgramFile& file() const { return file_; }
  const DirectoryFiles& files() const { return files_; }
  const std::vector<lifc_file>& listing() const { return listing_; }
  /// Makes the engine when it is first needed.
  std::shared_ptr<const Engine> engine() const;

 private:
  ProgramFile file_;
  DirectoryFiles files_;
  std::vector<lifc_file> listing_;
  mutable ForkSafeMutex mutex_;
  mutable std::shared_ptr<const Engine> engine_;
};

lifc_program* load_program(const std::filesystem::path& directory);

/// Copies the shape, but not the data. Throws for an array that is malformed.
MemoryArray borrow(const std::string& option, const lifc_array& array);

}  // namespace lifc::capi

// NOLINTBEGIN(readability-identifier-naming): the C header names these.
struct lifc_options {
  lifc::cli::CallOptions call;
};

struct lifc_result {
  explicit lifc_result(lifc::cli::Result from);

  lifc::cli::Result result;
  std::string json;
  lifc_array output;
};

struct lifc_program {
  std::shared_ptr<const lifc::capi::LoadedProgram> loaded;
};
// NOLINTEND(readability-identifier-naming)
