#include <memory>

#include "compiler/capi/guard.h"
#include "compiler/capi/handles.h"

namespace lifc::capi {
namespace {

using api::Request;
using api::Result;

/// What an argument gives, an option must not give again.
Request request_of(const char* command, const lifc_options* options,
                   const lifc_array* input = nullptr, const lifc_array* labels = nullptr) {
  lifc_options given;
  if (input != nullptr) set(given, "input", input);
  if (labels != nullptr) set(given, "labels", labels);
  if (options != nullptr) std::ranges::copy(options->settings, std::back_inserter(given.settings));
  return {.command = required(command, "command"),
          .settings = std::move(given.settings),
          .in_memory = true};
}

/// The command's name may have a kind as its second word.
Result call(const Request& request) {
  const std::size_t space = request.command.find(' ');
  const std::string first = request.command.substr(0, space);
  const api::Command& command = api::find_command(api::all_commands(), first);
  if (command.kinds.empty() && space == std::string::npos) return execute(command, request);
  return execute(
      find_command(command.kinds,
                   space == std::string::npos ? "" : request.command.substr(space + 1), first),
      request);
}

Result call_on(const lifc_program* program, Request request) {
  request.program = required(program, "program")->compiled;
  return call(request);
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
  const bool passed = made->result.passed;
  if (result != nullptr) *result = made.release();
  return passed ? LIFC_OK
                : record_failure(LIFC_CHECK_FAILED, "the program did not pass its checks",
                                 "the result says which failed, and where");
}

/// Also hands over the program in what `command` returns.
template <class Command>
lifc_status deliver_program(lifc_program** program, lifc_result** result,
                            Command command) noexcept {
  clear(program);
  std::unique_ptr<lifc_program> made;
  const lifc_status status = deliver(result, false, [&] {
    required(program, "program");
    Result compiled = command();
    made = std::make_unique<lifc_program>(std::move(compiled.program));
    return compiled;
  });
  if (status == LIFC_OK) *program = made.release();
  return status;
}

}  // namespace
}  // namespace lifc::capi

using namespace lifc::capi;

lifc_status lifc_compile(const char* model_path, const lifc_options* options,
                         lifc_program** program, lifc_result** result) {
  return deliver_program(program, result, [&] {
    Request request = request_of("compile", options);
    request.operands = {required(model_path, "model_path")};
    return call(request);
  });
}

lifc_status lifc_run(const lifc_program* program, const lifc_array* input,
                     const lifc_options* options, lifc_result** result) {
  return deliver(result, true, [&] { return call_on(program, request_of("run", options, input)); });
}

lifc_status lifc_verify(const lifc_program* program, const lifc_array* input,
                        const lifc_array* labels, const lifc_options* options,
                        lifc_result** result) {
  return deliver(result, false,
                 [&] { return call_on(program, request_of("verify", options, input, labels)); });
}

lifc_status lifc_deploy(const lifc_program* program, const char* device, const lifc_array* input,
                        const lifc_options* options, lifc_result** result) {
  return deliver(result, true, [&] {
    lifc_options given = options != nullptr ? *options : lifc_options{};
    set(given, "device", required(device, "device"));
    return call_on(program, request_of("deploy", &given, input));
  });
}

lifc_status lifc_program_command(const lifc_program* program, const char* command,
                                 const lifc_options* options, lifc_result** result) {
  return deliver(result, false, [&] { return call_on(program, request_of(command, options)); });
}

lifc_status lifc_command(const char* command, const char* operand, const lifc_options* options,
                         lifc_result** result) {
  return deliver(result, false, [&] {
    Request request = request_of(command, options);
    if (operand != nullptr) request.operands = {operand};
    return call(request);
  });
}

lifc_status lifc_trainer_create(const char* model_path, const lifc_options* options,
                                lifc_trainer** trainer, lifc_result** result) {
  clear(trainer);
  return deliver(result, true, [&] {
    required(trainer, "trainer");
    Request request = request_of("finetune", options);
    request.operands = {required(model_path, "model_path")};
    check_request(lifc::api::finetune_options(), request);
    auto made = std::make_unique<lifc_trainer>(std::move(request));
    Result described = made->trainer.start();
    *trainer = made.release();
    return described;
  });
}

lifc_status lifc_trainer_step(lifc_trainer* trainer, const char* step, const lifc_options* options,
                              lifc_result** result) {
  return deliver(result, true, [&] {
    lifc::api::Trainer& own = required(trainer, "trainer")->trainer;
    const Request request = request_of(step, options);
    if (request.command != "read") return own.offer(request);
    check_request(lifc::api::finetune_options(), request);
    return own.read(request);
  });
}

lifc_status lifc_trainer_finish(lifc_trainer* trainer, lifc_program** program,
                                lifc_result** result) {
  return deliver_program(program, result,
                         [&] { return required(trainer, "trainer")->trainer.finish(); });
}

void lifc_trainer_free(lifc_trainer* trainer) { delete trainer; }
