
#include <fmt/format.h>

#include <algorithm>

#include "compiler/api/decoding.h"
#include "compiler/api/evaluate.h"
#include "compiler/api/inputs.h"
#include "compiler/api/verdict.h"
#include "compiler/evaluate/runner.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

bool wants_reference(const Request& request) {
  const std::string engine = request[opt::engine].value_or("fast");
  if (engine == "fast" || engine == "reference") return engine == "reference";
  throw Error(fmt::format("unknown engine {}", quote(engine)), "choose fast or reference");
}

Result run_model(const Request& request, const Model& model) {
  const bool reference = wants_reference(request);
  Dataset data = open_data(request, opt::input, model, "running");
  const Network& network = model.network;
  FloatRunner runner(network, reading_of(request, network, data.steps()), thread_count(request));
  std::vector<std::string> scale_warnings;
  const auto run_batch = [&](const Batch& batch) {
    if (batch.first == 0 && scale_warnings.empty())
      scale_warnings = raw_pixel_warnings(request, data, batch.input);
    return runner.run(batch);
  };
  Evaluation evaluation(request, data, runner.readout());
  evaluation.add_all(data.batch_size(runner.readout().values_per_step()), thread_count(request),
                     run_batch);
  Result result = evaluation.finish("in float", "float_r2");
  if (evaluation.was_silent() && !request.has(opt::allow_loss)) {
    result.warnings.push_back(
        fmt::format("no spike reaches the output; {}", likely_causes(model.settings.dt)));
  }
  result.warn(scale_warnings);
  result.warn(model.warnings);
  if (reference)
    result.warnings.emplace_back(
        fmt::format("{} applies to a compiled directory; float has one simulator", opt::engine()));
  return result;
}

Result run(const Request& request) {
  if (!request.names_program())
    return run_model(request, read_model(request.operands.front(), model_settings(request)));
  const Compiled& compiled = request.compiled();
  const ProgramFile& file = compiled.file();
  const Program& program = file.program;
  refuse_model_options(request, program);
  const bool reference = wants_reference(request);
  Dataset data = open_data(request, file, "running");
  const std::size_t threads = std::min(thread_count(request), data.count());
  FixedRunner runner(program, reading_of(request, program, data.steps()),
                     reference ? reference_executor(program) : Executor(compiled.engine(), threads),
                     data.name());
  Evaluation evaluation(request, data, runner.readout());
  if (const auto view = data.view(); view && !reference) {
    evaluation.add(data.all_targets(), [&] { return runner.run(*view); });
  } else {
    evaluation.add_all(reference ? 1 : data.batch_size(runner.readout().values_per_step()),
                       thread_count(request), [&](const Batch& batch) {
                         return batch.piece ? runner.run(runner.quantize(batch.input), batch.piece)
                                            : runner.run(batch.input);
                       });
  }
  require_fitting_input(request, runner.quantizer(), file);
  Result result = evaluation.finish("in fixed point", "fixed_r2");
  result.json.set("overflows", runner.overflows());
  result.warn(runner.warnings());
  return result;
}

}  // namespace

Command run_command() {
  return {"run",
          "MODEL|DIR",
          {opt::input},
          "Simulate a NIR model in float, or a compiled directory in fixed point.",
          {data_options(opt::input),
           {"Output", {opt::output, opt::record}},
           decoding_options(),
           {"Running a compiled directory", {opt::engine}},
           model_options()},
          run};
}

}  // namespace lifc::api
