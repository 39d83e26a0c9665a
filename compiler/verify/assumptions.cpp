#include "compiler/verify/assumptions.h"

#include <fmt/format.h>

#include "compiler/directory/compiled.h"
#include "compiler/pipeline/compile.h"
#include "runtime/base/error.h"
#include "runtime/reference/reference.h"

namespace lifc {

std::optional<std::string> refute(const Assumption& assumption, const Target& target,
                                  const std::string& device, DeviceRequest request) {
  const auto [program, input] = assumption.trial();
  Compilation compilation{{.program = program}};
  finish(compilation, target);
  const Compiled compiled(compilation, std::move(compilation.emitted), nullptr);
  const auto [folder, opened] = compiled.open_device(device, std::move(request));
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
