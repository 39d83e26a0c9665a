#include "compiler/cli/run.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/cli/decoding.h"
#include "compiler/cli/evaluate.h"
#include "compiler/cli/inputs.h"
#include "compiler/cli/progress.h"
#include "compiler/cli/verdict.h"
#include "compiler/pipeline/runner.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::cli {
namespace {

bool wants_reference(const Arguments& arguments) {
  const std::string engine = arguments.text("engine").value_or("fast");
  if (engine == "fast" || engine == "reference") return engine == "reference";
  throw Error(fmt::format("unknown engine {}", quote(engine)), "choose fast or reference");
}

Result run_model(const Arguments& arguments, const Model& model) {
  Progress progress;
  const bool reference = wants_reference(arguments);
  Dataset data = open_data(arguments, "input", model);
  data.on_progress = [&](std::size_t done) { progress.show("running", done, data.count()); };
  const Network& network = model.network;
  const FloatRunner runner(
      network, reading_of(arguments, data.steps(), network.taps[network.output.tap].size),
      thread_count(arguments));
  std::vector<std::string> scale_warnings;
  const auto run_batch = [&](const Batch& batch) {
    if (batch.first == 0) scale_warnings = raw_pixel_warnings(arguments, data, batch.input);
    return runner.run(batch.input);
  };
  Evaluation evaluation(arguments, data, runner.readout());
  evaluation.add_all(data.batch_size(runner.readout().values_per_step()), run_batch);
  Result result = evaluation.finish("in float", "float_r2");
  if (evaluation.was_silent() && !arguments.has("allow-loss")) {
    result.warnings.push_back(
        fmt::format("no spike reaches the output; {}", likely_causes(model.settings.dt)));
  }
  result.warn(scale_warnings);
  result.warn(model.warnings);
  if (reference)
    result.warnings.emplace_back(
        "--engine applies to a compiled directory; float has one simulator");
  return result;
}

Result run(const Arguments& arguments) {
  const std::string& path = arguments.operand("a NIR model or a compiled directory");
  const auto directory = as_compiled_directory(path);
  if (!directory) return run_model(arguments, read_model(path, model_settings(arguments)));
  const CompiledDirectory compiled(*directory);
  return run_fixed_point(arguments, compiled.file(),
                         [&] { return std::make_shared<const Engine>(compiled.program()); });
}

}  // namespace

Result run_fixed_point(const Arguments& arguments, const ProgramFile& file,
                       const std::function<std::shared_ptr<const Engine>()>& engine) {
  const Program& program = file.program;
  refuse_model_options(arguments, program);
  const bool reference = wants_reference(arguments);
  Dataset data = open_data(arguments, file);
  Progress progress;
  data.on_progress = [&](std::size_t done) { progress.show("running", done, data.count()); };
  const std::size_t threads = std::min(thread_count(arguments), data.count());
  FixedRunner runner(program, reading_of(arguments, program),
                     reference ? reference_executor(program) : Executor(engine(), threads),
                     data.name());
  Evaluation evaluation(arguments, data, runner.readout());
  if (const auto view = data.view(); view && !reference) {
    evaluation.add(data.all_targets(), [&] { return runner.run(*view); });
  } else {
    evaluation.add_all(reference ? 1 : data.batch_size(runner.readout().values_per_step()),
                       [&](const Batch& batch) { return runner.run(batch.input); });
  }
  require_fitting_input(arguments, runner.quantizer(), file);
  Result result = evaluation.finish("in fixed point", "fixed_r2");
  result.json.set("overflows", runner.overflows());
  result.warn(runner.warnings());
  return result;
}

Command run_command() {
  return {"run",
          "MODEL|DIR --input DATA [--labels FILE] [-o OUT.npy]",
          "Simulate a NIR model in float, or a compiled directory in fixed point.",
          {data_options({"input", "DATA", "the samples: npy, npz, IDX, CSV, HDF5, or events"}),
           output_options(),
           decoding_options(),
           {"Running a compiled directory",
            {{"engine", "NAME", "fast (the default) or reference; they are equal"}}},
           model_options()},
          run};
}

}  // namespace lifc::cli
