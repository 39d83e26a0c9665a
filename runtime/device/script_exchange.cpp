#include "runtime/device/script_exchange.h"

#include <fmt/format.h>

#include <cstring>

#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/data/npy_writer.h"

namespace lifc {
namespace {

template <class AnyTrace, class Visit>
void for_each_record(AnyTrace& trace, Visit visit) {
  for (std::size_t p = 0; p < trace.size(); ++p) {
    if (trace[p].messages.count > 0) visit(p, "s", trace[p].messages.values);
    if (trace[p].currents.count > 0) visit(p, "u", trace[p].currents.values);
    if (trace[p].voltages.count > 0) visit(p, "v", trace[p].voltages.values);
  }
}

}  // namespace

ScriptExchange::ScriptExchange(Json request, const Samples<std::int32_t>& input,
                               const Trace& trace) {
  Json::List wanted;
  for_each_record(trace, [&](std::size_t p, const char* name, const auto& /*values*/) {
    wanted.emplace_back(std::vector{Json(p), Json(name)});
  });
  request.set("wanted", wanted);
  request.set("steps", input.steps);
  write_file(path() / "request.json", request.text());
  write_file(path() / "input.npy",
             npy_bytes<std::int32_t>({input.count, input.constant ? 1 : input.steps, input.width},
                                     input.values));
}

void ScriptExchange::read(Trace& trace, const Program& program, std::string_view who) const {
  for_each_record(trace, [&](std::size_t p, const char* name, std::vector<std::int32_t>& values) {
    const auto file = path() / fmt::format("{}{}.bin", name, p);
    const std::size_t size = values.size() * sizeof(std::int32_t);
    std::error_code ignored;
    if (std::filesystem::file_size(file, ignored) != size) {
      throw DeviceError(fmt::format("{} returned an incomplete record of {}", who,
                                    quote(program.populations[p].name)),
                        "compile the model again, and check the temporary folder's free space");
    }
    std::memcpy(values.data(), read_file(file, size).data(), size);
  });
}

}  // namespace lifc
