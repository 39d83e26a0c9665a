#include "backends/loihi2/device/python.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <array>
#include <cstdlib>
#include <map>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"
#include "runtime/device/child_process.h"
#include "runtime/device/tools.h"

namespace lifc::loihi2 {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using Event = ChildProcess::Event;

/// Prints the facts as "key=value" lines, without the cost of importing Lava.
constexpr const char* probe_script = R"(
import importlib.util, os, sys, sysconfig
print("version=%d.%d" % sys.version_info[:2])
print("executable=" + sys.executable)
for package in "numpy", "asteval", "lava":
    if importlib.util.find_spec(package) is None:
        print("missing=" + package)
lava = importlib.util.find_spec("lava")
for root in lava and lava.submodule_search_locations or []:
    if os.path.isdir(os.path.join(root, "proc", "embedded_io")):
        print("extension=" + root)
for folder in sysconfig.get_config_var("LIBDIR") or "", os.path.join(sys.base_prefix, "lib"):
    library = os.path.join(folder, "libpython%d.%d.so.1.0" % sys.version_info[:2])
    if os.path.exists(library):
        print("library=" + library)
)";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

constexpr std::array lava_packages{"python=3.10", "lava=0.10.0", "asteval", "numpy=1.26"};

std::string how_to_get_lava() {
  return fmt::format("run 'lifc devices {} lava', or set LIFC_LAVA_PYTHON to a Python with {}",
                     spelled(option("install"), Spelling::flag), fmt::join(lava_packages, ", "));
}

fs::path lava_folder() {
  const fs::path data = variable("XDG_DATA_HOME");
  return (data.empty() ? fs::path(variable("HOME")) / ".local/share" : data) / "lifc/lava";
}

/// Keeps the user's own Python settings and packages out, and Lava's many processes on one thread.
ChildProcess::Options python_command(std::vector<std::string> command) {
  return {std::move(command),
          {{"PYTHONHOME", std::nullopt},
           {"PYTHONNOUSERSITE", "1"},
           {"PYTHONUNBUFFERED", "1"},
           {"OMP_NUM_THREADS", "1"},
           {"OPENBLAS_NUM_THREADS", "1"}}};
}

fs::path find_interpreter() {
  if (const std::string named = variable("LIFC_LAVA_PYTHON"); !named.empty()) {
    if (const auto found = find_executable(named)) return *found;
    throw DeviceError(
        fmt::format("Lava is missing: LIFC_LAVA_PYTHON names {}, which cannot run", quote(named)),
        how_to_get_lava());
  }
  const fs::path made = lava_folder() / "bin/python";
  if (const auto found = find_executable(made)) return *found;
  throw DeviceError(fmt::format("Lava is missing: there is no {}", quote(made.string())),
                    how_to_get_lava());
}

/// Returns the program or shared library that holds this code.
fs::path own_file() {
  Dl_info info{};
  link_map* module = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_file), &info, reinterpret_cast<void**>(&module),
          RTLD_DL_LINKMAP);
  std::error_code ignored;
  return fs::canonical(
      module != nullptr && *module->l_name != '\0' ? module->l_name : "/proc/self/exe", ignored);
}

/// Found at once, since the loader may have recorded a relative path.
const fs::path own_folder = own_file().parent_path();

fs::path find_worker() {
  for (const char* place : {".", "../libexec/lifc", "../../libexec/lifc"}) {
    if (const auto found = find_executable(own_folder / place / "lifc-python-worker"))
      return *found;
  }
  throw DeviceError(
      fmt::format("the worker lifc-python-worker is missing from {}", quote(own_folder.string())),
      "keep it in the same folder as lifc, or install lifc again");
}

[[noreturn]] void fail_by_timeout(std::string_view who, std::chrono::milliseconds timeout) {
  throw DeviceError(fmt::format("{} timed out after {:g} s without progress", who,
                                std::chrono::duration<double>(timeout).count()),
                    fmt::format("check it with 'lifc devices'; on a busy machine raise {}",
                                option("device-timeout")));
}

}  // namespace

LavaPython find_lava_python(std::chrono::milliseconds timeout) {
  const fs::path interpreter = find_interpreter();
  const std::string name = quote(interpreter.string());
  // Python would otherwise import from the working directory.
  ChildProcess probe(python_command(
      {interpreter, "-c", fmt::format("import sys; del sys.path[0]{}", probe_script)}));
  std::map<std::string, std::string> facts;
  const auto deadline = Clock::now() + timeout;
  std::string line;
  for (Event event; (event = probe.next(deadline, line)) != Event::ended;) {
    if (event == Event::timed_out) fail_by_timeout("Lava's interpreter " + name, timeout);
    const std::size_t equals = line.find('=');
    if (equals != std::string::npos && facts.size() < 100)
      facts[line.substr(0, equals)] = line.substr(equals + 1);
  }
  std::string fault;
  if (!probe.failure().empty() || !facts.contains("version")) {
    fault = "does not run as Python";
  } else if (facts.contains("missing")) {
    fault = "has no package " + quote(facts["missing"]);
  } else if (facts["version"] != "3.10") {
    fault = fmt::format("is Python {}, and Lava needs 3.10", printable(facts["version"]));
  } else if (!facts.contains("library")) {
    fault = "has no shared libpython";
  } else {
    return {facts["executable"], facts["library"], facts.contains("extension")};
  }
  throw DeviceError(fmt::format("Lava is missing: {} {}", name, fault), how_to_get_lava());
}

void install_lava(const std::function<void(const std::string&)>& announce) {
  using namespace std::chrono_literals;
  try {
    find_lava_python(1min);
    return;
  } catch (const DeviceError&) {
    if (!variable("LIFC_LAVA_PYTHON").empty()) throw;
  }
  const fs::path folder = lava_folder();
  if (exists(folder))
    throw DeviceError(fmt::format("{} exists, but holds no working Lava", quote(folder.string())),
                      "move it away or delete it, and try again");
  for (const char* name : {"micromamba", "mamba", "conda"}) {
    const auto tool = find_executable(name);
    if (!tool) continue;
    std::vector<std::string> command{
        *tool,       "create",     "--yes", "--quiet", "--prefix", folder, "--override-channels",
        "--channel", "conda-forge"};
    command.insert(command.end(), lava_packages.begin(), lava_packages.end());
    announce(fmt::format(
        "downloading Lava from conda-forge into {}, where it takes about 450 MB, with\n  {}\n",
        quote(folder.string()), printable(fmt::format("{}", fmt::join(command, " ")))));
    try {
      ChildProcess process({command});
      if (const std::string failure = failure_of(process, 1h); !failure.empty())
        throw DeviceError(fmt::format("{} could not install Lava: {}", name, failure),
                          "check the network, or run that command by hand");
    } catch (...) {
      remove_all(folder);
      throw;
    }
    find_lava_python(1min);
    return;
  }
  throw DeviceError("installing Lava needs micromamba, mamba or conda on PATH",
                    "get one; see https://mamba.readthedocs.io");
}

void call_in_worker(const LavaPython& python, const PythonCall& call) {
  using namespace std::chrono_literals;
  ChildProcess worker(python_command({find_worker(), python.library, python.interpreter,
                                      call.script, call.function, call.argument}));
  auto deadline = Clock::now() + call.timeout;
  bool failing = false;
  std::string last_words;
  std::string line;
  Event event{};
  while ((event = worker.next(deadline, line)) == Event::line) {
    if (line.starts_with("progress ")) {
      if (!failing) deadline = Clock::now() + call.timeout;
      call.progress(std::strtoull(line.c_str() + 9, nullptr, 10));
    } else if (line.starts_with("Traceback")) {
      // Lava hangs after an exception in one of its processes, so wait only for the message.
      if (!failing) deadline = std::min(deadline, Clock::now() + 2s);
      failing = true;
    } else if (!line.empty() && line[0] != ' ' &&
               !(failing && last_words.find("Error") != std::string::npos)) {
      last_words = line;
    }
  }
  if (event == Event::timed_out && !failing) fail_by_timeout("Lava", call.timeout);
  if (event == Event::ended && worker.failure().empty()) return;
  throw DeviceError(
      fmt::format("Lava failed: {}", last_words.empty() ? worker.failure() : printable(last_words)),
      "compile the model again, and check Lava with 'lifc devices'; running run.py by "
      "hand shows the whole message");
}

}  // namespace lifc::loihi2
