#include "compiler/api/command.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/api/output_guard.h"
#include "compiler/api/suggest.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

void check_setting(const Option& option, const Setting& given, const Request& request) {
  const bool is_flag = std::holds_alternative<std::monostate>(given.value);
  if (option.value.empty() != is_flag)
    throw UsageError(option() + (is_flag ? " needs a value" : " is a flag, and takes no value"),
                     "");
  if (const auto* array = std::get_if<MemoryArray>(&given.value);
      array != nullptr && !option.takes_arrays) {
    throw UsageError(fmt::format("{} takes a single value, not an array of shape {}", option(),
                                 shape_text(array->shape)),
                     "");
  }
  if (option.each_input) return;
  if (given.input) throw UsageError(option() + " takes a single value, not one for each name", "");
  if (std::ranges::count(request.settings, given.name, &Setting::name) > 1)
    throw UsageError(option() + " is given twice", "");
}

}  // namespace

std::vector<Option> Command::all_options() const {
  std::vector<Option> all;
  for (const OptionGroup& group : options)
    all.insert(all.end(), group.options.begin(), group.options.end());
  return all;
}

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands{
      inspect_command(),
      compile_command(),
      run_command(),
      verify_command(),
      measure_command(),
      deploy_command(),
      export_command(),
      devices_command(),
      certify_command(),
      report_command(),
      {.name = "analyze",
       .operand = "bound|relu|neuron|regions",
       .summary = "Count exactly what another time step or neuron buys.",
       .kinds = {analyze_bound_command(), analyze_relu_command(), analyze_neuron_command(),
                 analyze_regions_command()}},
      construct_command(),
      sweep_command()};
  return commands;
}

const Command& find_command(const std::vector<Command>& commands, const std::string& name,
                            const std::string& before) {
  std::vector<std::string> names;
  for (const Command& command : commands) {
    if (command.name == name) return command;
    names.push_back(command.name);
  }
  std::string message = before.empty()
                            ? "unknown command " + quote(name)
                            : fmt::format("'lifc {}' has no kind {}", before, quote(name));
  if (name.empty())
    message = before.empty() ? "no command was given"
                             : fmt::format("'lifc {}' needs a kind as its next word", before);
  throw UsageError(
      message, fmt::format("{}choose one of {}; ", name.empty() ? "" : did_you_mean(name, names),
                           fmt::join(names, ", ")));
}

void refuse_unknown(const Command& command, const std::string& name, const std::string& typed) {
  std::vector<std::string> names;
  for (const Option& option : command.all_options()) names.emplace_back(option.name);
  throw UsageError("unknown option " + typed, did_you_mean(name, names, option));
}

void check_request(const Command& command, const Request& request) {
  const std::vector<Option> options = command.all_options();
  for (const Setting& given : request.settings) {
    const auto found = std::ranges::find(options, given.name, &Option::name);
    if (found == options.end()) refuse_unknown(command, given.name, option(printable(given.name)));
    check_setting(*found, given, request);
  }
  guard_outputs(options, request);
}

Result execute(const Command& command, const Request& request) {
  check_request(command, request);
  return command.run(request);
}

}  // namespace lifc::api
