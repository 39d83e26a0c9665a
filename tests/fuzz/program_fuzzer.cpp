#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "runtime/base/error.h"
#include "runtime/base/random.h"
#include "runtime/program/dump.h"
#include "runtime/reference/reference.h"
#include "runtime/schema/program_file.h"
#include "runtime/trace/decode.h"

namespace {

/// A valid program may take hours, which is no fault.
bool is_small(const lifc::Program& program) {
  std::size_t neurons = program.input_size();
  for (const lifc::Population& population : program.populations) neurons += population.size;
  return neurons <= 2000 && program.most_steps() + lifc::latency_steps(program) <= 100;
}

void run(const lifc::Program& program) {
  auto input = lifc::Samples<std::int32_t>::zeros(1, program.most_steps(), program.input_size());
  lifc::Random random(0);
  for (std::int32_t& value : input.values) {
    value = static_cast<std::int32_t>(random.integer(program.inputs[0].min, program.inputs[0].max));
  }
  const lifc::Trace trace =
      lifc::run_reference(program, input, lifc::record_everything(program.populations.size()));
  for (const lifc::Tap& tap : program.taps) lifc::decode(tap, lifc::Decoder::none, trace);
}

}  // namespace

/// The input is the payload alone: sealing it here gets mutations past the checksum. Parsing may
/// refuse it, but whatever parses must print, survive a round trip and run.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view payload(reinterpret_cast<const char*>(data), size);
  lifc::ProgramFile file;
  try {
    file = lifc::parse_program_file(lifc::seal(payload), "the input");
  } catch (const lifc::Error&) {
    return 0;
  }
  lifc::dump(file.program);
  if (lifc::parse_program_file(lifc::serialise(file), "the copy") != file) std::abort();
  if (is_small(file.program)) run(file.program);
  return 0;
}
