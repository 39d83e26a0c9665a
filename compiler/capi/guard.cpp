#include "compiler/capi/guard.h"

#include <fmt/format.h>

#include <atomic>
#include <string>

#include "compiler/api/failure.h"
#include "compiler/capi/handles.h"
#include "runtime/base/error.h"
#include "runtime/base/interrupt_scope.h"

namespace lifc::capi {
namespace {

struct ThreadState {
  std::string message;
  std::string help;
  std::string option;
  int (*should_stop)(void*) = nullptr;
  void* context = nullptr;
};

thread_local ThreadState state;
std::atomic<Spelling> chosen_spelling = Spelling::flag;

lifc_status status_of(api::Failure::Kind kind) {
  using enum api::Failure::Kind;
  switch (kind) {
    case too_much_loss:
      return LIFC_CHECK_FAILED;
    case bad_input:
      return LIFC_BAD_INPUT;
    case device:
      return LIFC_DEVICE_FAILED;
    case interrupted:
      return LIFC_INTERRUPTED;
    case out_of_memory:
      return LIFC_OUT_OF_MEMORY;
    case internal:
      break;
  }
  return LIFC_INTERNAL_ERROR;
}

}  // namespace

Spelling spelling() { return chosen_spelling; }

lifc_status record_failure(lifc_status status, const char* message, const char* help) noexcept {
  try {
    state.message = spelled(message, spelling());
    state.help = spelled(help, spelling());
    state.option = first_option(message);
  } catch (const std::bad_alloc&) {
    state.message.clear();
    state.help.clear();
    state.option.clear();
  }
  return status;
}

lifc_status record_exception() noexcept {
  try {
    const api::Failure failure = api::current_failure();
    return record_failure(status_of(failure.kind), failure.message.c_str(), failure.help.c_str());
  } catch (const std::bad_alloc&) {
    return record_failure(LIFC_OUT_OF_MEMORY, "out of memory", "free some");
  } catch (...) {
    return record_failure(LIFC_INTERNAL_ERROR, "an unknown exception was thrown",
                          "this is a bug in lifc; please report it");
  }
}

void run_interruptibly(const std::function<void()>& work) {
  const InterruptScope scope([ask = state.should_stop, context = state.context] {
    return ask != nullptr && ask(context) != 0;
  });
  work();
}

void fail_on_null(const char* name) {
  throw Error(fmt::format("the argument {} is NULL", name),
              "check the status of the call that made it");
}

}  // namespace lifc::capi

const char* lifc_version() { return LIFC_VERSION; }
const char* lifc_error_message() { return lifc::capi::state.message.c_str(); }
const char* lifc_error_help() { return lifc::capi::state.help.c_str(); }

const char* lifc_error_option() { return lifc::capi::state.option.c_str(); }

void lifc_spell_options_as_keywords() { lifc::capi::chosen_spelling = lifc::Spelling::keyword; }

void lifc_set_interrupt_check(int (*should_stop)(void*), void* context) {
  lifc::capi::state.should_stop = should_stop;
  lifc::capi::state.context = context;
}
