#pragma once

#include <string>
#include <vector>

#include "compiler/api/command.h"

namespace lifc::cli {

/// Returns lifc's commands, with those that only the command line has, as the kinds of one.
const api::Command& program();

/// Returns a command with the options that every command takes.
api::Command with_general_options(api::Command command);

api::Command completion_command();
api::Command demo_command();
api::Command finetune_command();

/// Runs a command line, without the program's name.
api::Result dispatch(const std::vector<std::string>& words);

}  // namespace lifc::cli
