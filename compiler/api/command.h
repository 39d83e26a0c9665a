#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/api/options.h"
#include "runtime/base/json.h"

// lifc's commands. The command line and the C API both turn their callers' words into a `Request`,
// and spell the options that a `Result` or an error mentions.

namespace lifc::api {

struct Result {
  /// For people.
  std::string text;
  /// For programs. The warnings are added to it.
  Json json;
  std::vector<std::string> warnings;
  bool passed = true;
  /// What an output file would hold, for a request that is `in_memory` and names none.
  std::vector<std::size_t> output_shape;
  std::vector<float> output;
  /// What `compile` made.
  std::shared_ptr<const Compiled> program;

  /// Whether the text leaves out details.
  bool is_brief = false;

  void add_detail(const std::string& lines) { text += is_brief ? "" : lines; }
  void warn(const std::vector<std::string>& more) {
    warnings.insert(warnings.end(), more.begin(), more.end());
  }
};

struct OptionGroup {
  std::string title;
  std::vector<Option> options;
};

struct Command {
  std::string name;
  /// What follows the name, and the options that come with it as a rule.
  std::string operand;
  std::vector<Option> usage;
  std::string summary;
  std::vector<OptionGroup> options;
  Result (*run)(const Request&) = nullptr;
  /// In place of options and `run`: the commands that the next word chooses from.
  std::vector<Command> kinds;

  std::vector<Option> all_options() const;
};

Command inspect_command();
Command compile_command();
Command run_command();
Command verify_command();
Command deploy_command();
Command export_command();
Command devices_command();
Command measure_command();
Command certify_command();
Command report_command();
Command analyze_bound_command();
Command analyze_relu_command();
Command analyze_neuron_command();
Command analyze_regions_command();
Command construct_command();
Command sweep_command();

const std::vector<Command>& all_commands();

/// Throws a `UsageError` that lists the choices. `before` is the command whose kinds they are, if
/// any.
const Command& find_command(const std::vector<Command>& commands, const std::string& name,
                            const std::string& before = "");

/// Throws a `UsageError` for an option that the command lacks. Messages show it as `typed`.
[[noreturn]] void refuse_unknown(const Command& command, const std::string& name,
                                 const std::string& typed);

/// Checks the request against the command's options, and guards its outputs.
void check_request(const Command& command, const Request& request);

/// Checks the request, and runs it.
Result execute(const Command& command, const Request& request);

}  // namespace lifc::api
