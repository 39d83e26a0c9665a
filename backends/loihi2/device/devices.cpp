#include "backends/loihi2/device/devices.h"

#include <fmt/format.h>

#include <climits>
#include <cstring>
#include <nlohmann/json.hpp>

#include "backends/loihi2/device/python.h"
#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/text.h"
#include "runtime/data/npy_writer.h"

namespace lifc::loihi2 {
namespace {

using namespace std::chrono_literals;

/// An interpreter that only has to start answers in well under a second.
constexpr std::chrono::milliseconds probe_timeout = 20s;

void check_tables(const DeviceRequest& request) {
  const auto path = request.directory / "network.json";
  const auto tables = nlohmann::json::parse(read_file(path, INT_MAX), nullptr, false);
  if (!tables.is_object() || !tables.contains("program_id")) {
    throw Error(fmt::format("{} is damaged", quote(path.string())), "compile the model again");
  }
  if (tables["program_id"] != request.program_id) {
    throw Error(
        fmt::format("{} comes from another compile than program.lifc", quote(path.string())),
        "compile the model again, and copy a compiled directory only as a whole");
  }
}

/// Calls visit(population, Lava's name for the variable, values) for all that a trace records.
template <class Visit>
void for_each_variable(Trace& trace, Visit visit) {
  for (std::size_t p = 0; p < trace.size(); ++p) {
    if (trace[p].messages.count > 0) visit(p, "s", trace[p].messages.values);
    if (trace[p].currents.count > 0) visit(p, "u", trace[p].currents.values);
    if (trace[p].voltages.count > 0) visit(p, "v", trace[p].voltages.values);
  }
}

class LavaDevice : public Device {
 public:
  explicit LavaDevice(DeviceRequest request) : request_(std::move(request)) {
    check_tables(request_);
    python_ = find_lava_python(request_.timeout.value_or(probe_timeout));
  }

  Trace run(const Samples<std::int32_t>& input, const Recording& recording) override {
    const Program& program = *request_.program;
    Trace trace = blank_trace(program, input, recording);
    if (input.count == 0) return trace;
    const TemporaryDirectory exchange;
    nlohmann::json wanted = nlohmann::json::array();
    for_each_variable(trace, [&](std::size_t p, const char* name, auto&) {
      wanted.push_back({p, name});
    });
    write_file(exchange.path() / "request.json", nlohmann::json{{"wanted", wanted}}.dump());
    write_file(exchange.path() / "input.npy",
               npy_bytes<std::int32_t>({input.count, input.constant ? 1 : input.steps, input.width},
                                       input.values));

    // Lava reports nothing while it starts an operating-system process for each of its own.
    const auto start_up = 30s + 500ms * (program.populations.size() + program.projections.size());
    call_in_worker(python_, {request_.directory / "run.py", "serve", exchange.path(),
                             request_.timeout.value_or(start_up), request_.progress});

    for_each_variable(trace, [&](std::size_t p, const char* name,
                                 std::vector<std::int32_t>& values) {
      const auto path = exchange.path() / fmt::format("{}{}.bin", name, p);
      const std::size_t size = values.size() * sizeof(std::int32_t);
      std::error_code ignored;
      if (std::filesystem::file_size(path, ignored) != size) {
        throw DeviceError(fmt::format("Lava returned an incomplete record of {}",
                                      quote(program.populations[p].name)),
                          "compile the model again, and check the temporary folder's free space");
      }
      std::memcpy(values.data(), read_file(path, size).data(), size);
    });
    return trace;
  }

 private:
  DeviceRequest request_;
  LavaPython python_;
};

DeviceStatus lava_status() {
  try {
    return {true, find_lava_python(probe_timeout).interpreter.string()};
  } catch (const DeviceError& error) {
    return {false, fmt::format("{}; {}", error.what(), error.help())};
  }
}

}  // namespace

DeviceKind lava_device() {
  return {.name = "lava",
          .target = "loihi2",
          .description = "the emitted network on Lava's fixed-point CPU models",
          .status = lava_status,
          .open = [](const DeviceRequest& request) -> std::unique_ptr<Device> {
            return std::make_unique<LavaDevice>(request);
          }};
}

}  // namespace lifc::loihi2
