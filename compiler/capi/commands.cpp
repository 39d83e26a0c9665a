// Calls the command line's commands, so that both have the same options, checks and results.

#include "compiler/capi/guard.h"
#include "compiler/capi/handles.h"
#include "compiler/cli/dispatch.h"
#include "compiler/cli/output_guard.h"
#include "compiler/cli/run.h"
#include "runtime/base/files.h"

namespace lifc::capi {
namespace {

using cli::CallOptions;
using cli::Result;

CallOptions options_of(const lifc_options* options, const lifc_array* input = nullptr,
                       const lifc_array* labels = nullptr) {
  CallOptions call = options != nullptr ? options->call : CallOptions{};
  if (input != nullptr) call.arrays.insert_or_assign("input", borrow("input", *input));
  if (labels != nullptr) call.arrays.insert_or_assign("labels", borrow("labels", *labels));
  return call;
}

/// `name` may have a kind as its second word.
const cli::Command& command_named(const std::string& name) {
  const std::size_t space = name.find(' ');
  const std::string first = name.substr(0, space);
  const cli::Command& command = cli::find_command(cli::all_commands(), first, "lifc");
  if (command.kinds.empty() && space == std::string::npos) return command;
  return cli::find_command(command.kinds, space == std::string::npos ? "" : name.substr(space + 1),
                           "lifc " + first);
}

cli::Arguments guarded_arguments(const std::string& name, const std::optional<std::string>& operand,
                                 const CallOptions& options) {
  const cli::Command& command = command_named(name);
  cli::Arguments arguments(name, command.options, operand, options);
  cli::guard_outputs(command, arguments);
  return arguments;
}

Result call(const std::string& name, const std::optional<std::string>& operand,
            const CallOptions& options) {
  return command_named(name).run(guarded_arguments(name, operand, options));
}

/// Devices and HDF5 read files, so the program is written out for as long as the command lasts.
Result call_on(const lifc_program* program, const std::string& name, const CallOptions& options) {
  const LoadedProgram& loaded = *required(program, "program")->loaded;
  if (name == "run") {
    return cli::run_fixed_point(guarded_arguments(name, "", options), loaded.file(),
                                [&] { return loaded.engine(); });
  }
  const TemporaryDirectory folder;
  write_directory(folder.path() / "program", loaded.files());
  return call(name, folder.path() / "program", options);
}

/// Hands over what `command` returns. Its result may be dropped unless it is `needed`.
template <class Command>
lifc_status deliver(lifc_result** result, bool needed, Command command) noexcept {
  clear(result);
  std::unique_ptr<lifc_result> made;
  const lifc_status status = guarded_long([&] {
    if (needed) required(result, "result");
    made = std::make_unique<lifc_result>(command());
  });
  if (status != LIFC_OK) return status;
  const bool passed = made->result.exit_status == 0;
  if (result != nullptr) *result = made.release();
  return passed ? LIFC_OK
                : record_failure(LIFC_CHECK_FAILED, "the program did not pass its checks",
                                 "the result says which failed, and where");
}

}  // namespace
}  // namespace lifc::capi

using namespace lifc::capi;

lifc_status lifc_compile(const char* model_path, const lifc_options* options,
                         lifc_program** program, lifc_result** result) {
  clear(program);
  std::unique_ptr<lifc_program> made;
  const lifc_status status = deliver(result, false, [&] {
    required(program, "program");
    CallOptions given = options_of(options);
    std::optional<lifc::TemporaryDirectory> folder;
    if (!given.values.contains("output"))
      given.values["output"] = folder.emplace().path() / "program";
    Result compiled = call("compile", required(model_path, "model_path"), given);
    made.reset(load_program(given.values["output"].value_or("")));
    return compiled;
  });
  if (status == LIFC_OK) *program = made.release();
  return status;
}

lifc_status lifc_run(const lifc_program* program, const lifc_array* input,
                     const lifc_options* options, lifc_result** result) {
  return deliver(result, true, [&] { return call_on(program, "run", options_of(options, input)); });
}

lifc_status lifc_verify(const lifc_program* program, const lifc_array* input,
                        const lifc_array* labels, const lifc_options* options,
                        lifc_result** result) {
  return deliver(result, false,
                 [&] { return call_on(program, "verify", options_of(options, input, labels)); });
}

lifc_status lifc_deploy(const lifc_program* program, const char* device, const lifc_array* input,
                        const lifc_options* options, lifc_result** result) {
  return deliver(result, true, [&] {
    CallOptions given = options_of(options, input);
    given.values["device"] = required(device, "device");
    return call_on(program, "deploy", given);
  });
}

lifc_status lifc_program_command(const lifc_program* program, const char* command,
                                 const lifc_options* options, lifc_result** result) {
  return deliver(result, false, [&] {
    return call_on(program, required(command, "command"), options_of(options));
  });
}

lifc_status lifc_command(const char* command, const char* operand, const lifc_options* options,
                         lifc_result** result) {
  return deliver(result, false, [&] {
    return call(required(command, "command"),
                operand != nullptr ? std::optional<std::string>(operand) : std::nullopt,
                options_of(options));
  });
}
