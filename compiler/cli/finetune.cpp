// Training needs PyTorch, so the command hands its words to the Python package.

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "compiler/api/trainer.h"
#include "compiler/cli/dispatch.h"
#include "runtime/base/text.h"
#include "runtime/device/child_process.h"

namespace lifc::cli {
namespace {

using namespace api;

/// Python would otherwise import from the working directory.
constexpr const char* script = R"(
import sys
del sys.path[0]
try:
    from lifc._training.command import main
except ImportError as error:
    print(f"error: {sys.executable} cannot import lifc: {error}", file=sys.stderr)
    print("  help: pip install 'lifc[torch]', or name another Python in LIFC_PYTHON", file=sys.stderr)
    sys.exit(2)
sys.exit(main(sys.argv[1], sys.argv[2:]))
)";

Result run_in_python(const Request& request) {
  for (const Option& option : std::vector<Option>{opt::target, opt::input, opt::output})
    request.require(option);
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const char* named = std::getenv("LIFC_PYTHON");
  const auto python = find_executable(named != nullptr ? named : "python3");
  if (!python)
    throw Error("'lifc finetune' finds no Python",
                "pip install 'lifc[torch]', or name a Python that has it in LIFC_PYTHON");
  // In a build folder, the library lies beside the command.
  if (const auto library = folder / "liblifc.so.0"; exists(library))
    setenv("LIFC_LIBRARY", library.c_str(), 0);
  std::vector<std::string> words{*python, "-c", script, request.operand("a NIR model")};
  for (const Setting& given : request.settings) {
    const auto* text = std::get_if<std::string>(&given.value);
    words.push_back(text != nullptr ? given.name + "=" + *text : given.name);
  }
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execv(python->c_str(), arguments.data());
  throw Error("cannot start " + quote(python->string()), "name another Python in LIFC_PYTHON");
}

}  // namespace

Command finetune_command() {
  Command command = finetune_options();
  command.run = run_in_python;
  return command;
}

}  // namespace lifc::cli
