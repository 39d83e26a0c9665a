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

ScriptExchange::ScriptExchange(Json request, const Samples<std::int32_t>& input, const Trace& trace)
    : rows_(input.count * input.steps) {
  write_request(std::move(request), input.steps, trace);
  write_file(path() / "input.npy",
             npy_bytes<std::int32_t>({input.count, input.constant ? 1 : input.steps, input.width},
                                     input.values));
}

ScriptExchange::ScriptExchange(Json request, const LevelFile& levels, const Trace& trace)
    : rows_(levels.steps()) {
  write_request(std::move(request), levels.steps(), trace);
  NpyWriter<std::int32_t> writer(path() / "input.npy", {1, levels.steps(), levels.width()});
  const std::size_t piece = 1 + (1 << 20) / levels.width();
  for (std::size_t first = 0; first < levels.steps(); first += piece)
    writer.append(levels.read(first, piece).values);
  writer.commit();
}

void ScriptExchange::write_request(Json request, std::size_t steps, const Trace& trace) const {
  Json::List wanted;
  for_each_record(trace, [&](std::size_t p, const char* name, const auto& /*values*/) {
    wanted.emplace_back(std::vector{Json(p), Json(name)});
  });
  request.set("wanted", wanted);
  request.set("steps", steps);
  write_file(path() / "request.json", request.text());
}

void ScriptExchange::read(Trace& trace, const Program& program, std::string_view who) {
  std::size_t rows = 0;
  for_each_record(trace, [&](std::size_t p, const char* name, std::vector<std::int32_t>& values) {
    const auto file = path() / fmt::format("{}{}.bin", name, p);
    const std::size_t size = program.populations[p].size;
    std::error_code ignored;
    if (std::filesystem::file_size(file, ignored) != rows_ * size * sizeof(std::int32_t) ||
        !read_integers(file, rows_read_ * size, values)) {
      throw DeviceError(fmt::format("{} returned an incomplete record of {}", who,
                                    quote(program.populations[p].name)),
                        "compile the model again, and check the temporary folder's free space");
    }
    rows = values.size() / size;
  });
  rows_read_ += rows;
}

}  // namespace lifc
