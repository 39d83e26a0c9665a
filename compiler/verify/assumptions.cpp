#include "compiler/verify/assumptions.h"

#include <fmt/format.h>

#include "compiler/mapping/mapping.h"
#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/program/validate.h"
#include "runtime/reference/reference.h"
#include "runtime/schema/program_file.h"

namespace lifc {

std::optional<std::string> refute(const Assumption& assumption, const Target& target,
                                  const NamedDevice& device, DeviceRequest request) {
  const auto [program, input] = assumption.trial();
  validate(program);
  target.check(program);
  const Mapping mapping = map_to_cores(program, target);
  const TemporaryDirectory folder;
  request.directory = folder.path();
  request.program = &program;
  request.program_id = program_id(program, mapping);
  request.argument = device.argument;
  for (const EmittedFile& file : target.emit(program, mapping, request.program_id)) {
    std::filesystem::create_directories((folder.path() / file.path).parent_path());
    write_file(folder.path() / file.path, file.bytes);
  }
  const std::unique_ptr<Device> opened = device.kind->open(request);
  Recording recording;
  for (const Population& population : program.populations)
    recording.push_back({opened->shows(population), opened->shows(population)});
  try {
    const TraceComparison found =
        compare(run_reference(program, input, recording), opened->run(input, recording));
    if (!found.first) return std::nullopt;
    return fmt::format("{} values differ; the first is a {} of {}, where the reference has {}",
                       found.mismatches, found.first->variable, found.first->actual,
                       found.first->expected);
  } catch (const DeviceError& error) {
    return error.what();
  }
}

}  // namespace lifc
