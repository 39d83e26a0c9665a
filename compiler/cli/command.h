#pragma once

#include <string>
#include <vector>

#include "compiler/cli/arguments.h"
#include "compiler/cli/json.h"

namespace lifc::cli {

struct Result {
  /// For people.
  std::string text;
  /// For --json. The warnings are added to it.
  Json json;
  /// Printed on standard error.
  std::vector<std::string> warnings;
  int exit_status = 0;
  /// What -o would hold, for a program that called the command without it.
  std::vector<std::size_t> output_shape;
  std::vector<float> output;

  void warn(const std::vector<std::string>& more) {
    warnings.insert(warnings.end(), more.begin(), more.end());
  }
};

struct Command {
  std::string name;
  /// What follows the name.
  std::string usage;
  std::string summary;
  std::vector<OptionGroup> options;
  Result (*run)(const Arguments&) = nullptr;
  /// In place of options and `run`: the commands that the next word chooses from.
  std::vector<Command> kinds;
};

Command inspect_command();
Command compile_command();
Command run_command();
Command verify_command();
Command deploy_command();
Command devices_command();
Command certify_command();
Command report_command();
Command analyze_command();
Command construct_command();
Command sweep_command();
Command completion_command();

}  // namespace lifc::cli
