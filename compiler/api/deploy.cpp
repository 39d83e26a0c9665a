#include <fmt/format.h>

#include "compiler/api/command.h"
#include "compiler/api/decoding.h"
#include "compiler/api/describe.h"
#include "compiler/api/evaluate.h"
#include "compiler/api/inputs.h"
#include "compiler/evaluate/runner.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

/// A device may start anew for each batch, so its batches are this much larger.
constexpr std::size_t batch_factor = 16;

Result deploy(const Request& request) {
  const std::string name = request.required(opt::device);
  const Compiled& compiled = request.compiled();
  if (const auto changed = compiled.changed_tables(); !changed.empty()) {
    throw Error(fmt::format("{} differs from what was compiled", quote(changed.front())),
                "delete it, and compile the model again");
  }
  Dataset data = open_data(request, compiled.file(), "running");
  std::size_t position = 0;
  data.on_progress = [](std::size_t) {};
  DeviceRequest settings = device_request(request);
  settings.progress = [&](std::size_t done) {
    request.progress(name, position + done, data.count());
  };
  OpenDevice open;
  FixedRunner runner(
      compiled.program(), reading_of(request, compiled.program(), data.steps()),
      [&](const Samples<std::int32_t>& levels, const Recording& recording) {
        return open.device->run(levels, recording);
      },
      data.name());
  open = compiled.open_device(name, std::move(settings));

  CostSamples spaced(compiled.program(), data.steps(), data.count());
  const auto run_batch = [&](const Batch& batch) {
    position = batch.first;
    const Samples<std::int32_t> levels = runner.quantize(batch.input);
    if (data.at_end()) require_fitting_input(request, runner.quantizer(), compiled.file());
    spaced.add(levels, batch.first);
    return runner.run(levels);
  };
  Evaluation evaluation(request, data, runner.readout());
  evaluation.add_all(batch_factor * data.batch_size(runner.readout().values_per_step()), run_batch);
  Result result = evaluation.finish("on " + printable(name), "fixed_r2");
  result.json.set("device", name);
  add_measurements(result, *open.device);
  add_cost(result, compiled.file(), spaced.kept());
  result.warn(runner.warnings());
  return result;
}

}  // namespace

Command deploy_command() {
  return {"deploy",
          "DIR",
          {opt::device, opt::input},
          "Load a compiled directory onto a device, run the data there, and decode it.",
          {{"Deploying", {opt::device, opt::device_timeout, opt::output, opt::record}},
           data_options(opt::input),
           {"Reading the output", output_choices()},
           decoding_options()},
          deploy};
}

}  // namespace lifc::api
