#include "backends/spinnaker2/device/tables_file.h"

#include <fmt/format.h>

#include <cstring>

#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/text.h"

namespace lifc::spinnaker2 {
namespace {

/// Whether the cores' records fill a trace of the program, each value once.
bool covers(const TablesFile& tables, const Program& program) {
  std::size_t p = 0;
  std::size_t neurons = 0;
  for (std::uint32_t c = 0; c < tables.network().cores; ++c) {
    const LifcCore& core = tables.core(c);
    if (p == program.populations.size() || population_of(core) != p ||
        core.layer.first_neuron != neurons ||
        core.start_step != program.populations[p].start_step) {
      return false;
    }
    neurons += core.layer.neurons;
    if (neurons == program.populations[p].size) {
      ++p;
      neurons = 0;
    }
  }
  return p == program.populations.size() && tables.network().steps == program.steps.value_or(0);
}

}  // namespace

TablesFile::TablesFile(const DeviceRequest& request) {
  const auto path = request.directory / tables_path;
  const std::string bytes = read_file(path, INT32_MAX);
  words_.resize(bytes.size() / sizeof(std::uint32_t) + 1);
  std::memcpy(words_.data(), bytes.data(), bytes.size());
  const auto damaged = [&](std::string_view fault) {
    return Error(fmt::format("{} is damaged: {}", quote(path.string()), fault),
                 "compile the model again");
  };
  if (const char* fault = lifc_tables_fault(&network(), static_cast<std::uint32_t>(bytes.size())))
    throw damaged(fault);
  words_.pop_back();  // Sound tables are whole words.
  const char* id = network().program_id;
  if (std::string_view(id, strnlen(id, lifc_id_bytes)) != request.program_id) {
    throw Error(
        fmt::format("{} comes from another compile than program.lifc", quote(path.string())),
        "compile the model again, and copy a compiled directory only as a whole");
  }
  if (!covers(*this, *request.program))
    throw damaged("its cores do not hold the program's neurons and steps");
}

}  // namespace lifc::spinnaker2
