#pragma once

#include <filesystem>

#include "compiler/directory/directory.h"

namespace lifc {

/// Writes exported files into a folder, with a list of their checksums. It replaces those of an
/// earlier export unless they were changed, keeps all others, and on failure changes nothing.
void write_exported(const std::filesystem::path& folder, DirectoryFiles files);

}  // namespace lifc
