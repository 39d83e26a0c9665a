#pragma once

#include <string>
#include <vector>

#include "compiler/cli/command.h"

namespace lifc::cli {

const std::vector<Command>& all_commands();

/// Throws an error that lists the choices. `context` is the words before, such as "lifc analyze".
const Command& find_command(const std::vector<Command>& commands, const std::string& name,
                            const std::string& context);

/// Returns a command's options, with those that every command takes.
std::vector<OptionGroup> all_options(const Command& command);

/// Runs a command line, without the program's name.
Result dispatch(const std::vector<std::string>& words);

}  // namespace lifc::cli
