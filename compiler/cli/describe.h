#pragma once

#include <string>

#include "compiler/cli/json.h"
#include "runtime/schema/program_file.h"

// What `compile` and `inspect` both say of a program.

namespace lifc::cli {

Json program_json(const ProgramFile& file);

/// Lists the cores' use, one line each up to `max_lines`.
std::string cores_text(const ProgramFile& file, std::size_t max_lines);

std::string notes_text(const ProgramFile& file);

}  // namespace lifc::cli
