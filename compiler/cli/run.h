#pragma once

#include <functional>
#include <memory>

#include "compiler/cli/command.h"
#include "runtime/engine/engine.h"
#include "runtime/schema/program_file.h"

namespace lifc::cli {

/// Does `lifc run` for a program in memory. It calls `engine` unless the reference is asked for.
Result run_fixed_point(const Arguments& arguments, const ProgramFile& file,
                       const std::function<std::shared_ptr<const Engine>()>& engine);

}  // namespace lifc::cli
