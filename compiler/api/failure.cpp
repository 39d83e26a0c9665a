#include "compiler/api/failure.h"

#include <fmt/format.h>

#include <filesystem>
#include <new>

#include "compiler/api/options.h"
#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/text.h"

namespace lifc::api {

Failure current_failure() {
  using enum Failure::Kind;
  try {
    throw;
  } catch (const Interrupted& error) {
    return {interrupted, error.what(), "call it again"};
  } catch (const CheckError& error) {
    return {too_much_loss, error.what(), error.help()};
  } catch (const DeviceError& error) {
    return {device, error.what(), error.help()};
  } catch (const UsageError& error) {
    return {bad_input, error.what(), error.help() + "the manual lists each command's options"};
  } catch (const Error& error) {
    return {bad_input, error.what(), error.help()};
  } catch (const std::filesystem::filesystem_error& error) {
    return {bad_input,
            fmt::format("cannot use {}: {}", quote(error.path1().string()), error.code().message()),
            "check the path and its permissions"};
  } catch (const std::bad_alloc&) {
    return {out_of_memory, "there is not enough memory",
            fmt::format("use fewer {} or {}, or a smaller model", opt::steps(), opt::threads())};
  } catch (const std::exception& error) {
    return {internal, fmt::format("internal error: {}", printable(error.what())),
            "this is a bug in lifc; please report it with the command and the model"};
  }
}

}  // namespace lifc::api
