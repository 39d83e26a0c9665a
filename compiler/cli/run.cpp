#include <fmt/format.h>

#include "compiler/cli/command.h"
#include "compiler/cli/decoding.h"
#include "compiler/cli/evaluate.h"
#include "compiler/cli/inputs.h"
#include "compiler/cli/progress.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::cli {
namespace {

bool wants_reference(const Arguments& arguments) {
  const std::string engine = arguments.text("engine").value_or("fast");
  if (engine == "fast" || engine == "reference") return engine == "reference";
  throw Error(fmt::format("unknown engine {}", quote(engine)), "choose fast or reference");
}

Result run_compiled(const Arguments& arguments, const CompiledDirectory& compiled,
                    Progress& progress) {
  const Program& program = compiled.program();
  refuse_model_options(arguments, program);
  if (const auto output = arguments.text("output")) compiled.refuse_to_overwrite(*output);
  const bool reference = wants_reference(arguments);
  Dataset data = open_data(arguments, compiled);
  data.on_progress = [&](std::size_t done) { progress.show("running", done, data.count()); };
  FixedRunner runner(
      program, reading_of(arguments),
      reference ? reference_executor(program) : engine_executor(program, thread_count(arguments)),
      data.name());
  Result result = evaluate(
      arguments, data, runner.readout(),
      reference ? 1 : data.batch_size(runner.readout().values_per_step()),
      [&](const Batch& batch) { return runner.run(batch.input); }, "in fixed point");
  result.json.set("overflows", runner.overflows());
  result.warn(runner.warnings());
  return result;
}

Result run_model(const Arguments& arguments, const Model& model, Progress& progress) {
  const bool reference = wants_reference(arguments);
  Dataset data = open_data(arguments, "input", model);
  data.on_progress = [&](std::size_t done) { progress.show("running", done, data.count()); };
  const FloatRunner runner(model.network, reading_of(arguments), thread_count(arguments));
  std::vector<std::string> scale_warnings;
  const auto run_batch = [&](const Batch& batch) {
    if (batch.first == 0) scale_warnings = raw_pixel_warnings(arguments, data, batch.input);
    return runner.run(batch.input);
  };
  Result result =
      evaluate(arguments, data, runner.readout(),
               data.batch_size(runner.readout().values_per_step()), run_batch, "in float");
  result.warn(scale_warnings);
  result.warn(model.warnings);
  if (reference)
    result.warnings.emplace_back(
        "--engine applies to a compiled directory; float has one simulator");
  return result;
}

Result run(const Arguments& arguments) {
  const std::string& path = arguments.operand("a NIR model or a compiled directory");
  Progress progress;
  if (const auto directory = as_compiled_directory(path)) {
    return run_compiled(arguments, CompiledDirectory(*directory), progress);
  }
  return run_model(arguments, read_model(path, model_settings(arguments)), progress);
}

}  // namespace

Command run_command() {
  return {"run",
          "MODEL|DIR --input DATA [--labels FILE] [-o OUT.npy]",
          "Simulate a NIR model in float, or a compiled directory in fixed point.",
          {data_options({"input", "DATA", "the samples: npy, npz, IDX, CSV or a NIR data file"}),
           output_options(),
           decoding_options(),
           {"Running a compiled directory",
            {{"engine", "NAME", "fast (the default) or reference; they are equal"}}},
           model_options()},
          run};
}

}  // namespace lifc::cli
