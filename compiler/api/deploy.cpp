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

void stream_through(Device& device, const LevelFile& levels, const Readout& readout,
                    Dataset& targets, Evaluation& evaluation) {
  RunningReadout running(readout);
  auto start = std::chrono::steady_clock::now();
  device.stream(levels, readout.recording(), targets.batch_steps(), [&](const Trace& trace) {
    evaluation.add_time(std::chrono::steady_clock::now() - start);
    const Batch batch = targets.next(1);
    evaluation.add(batch, [&] {
      return running.read(trace, batch.input.lengths, batch.piece.value().is_last);
    });
    start = std::chrono::steady_clock::now();
  });
}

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

  CostSamples spaced(compiled.program(), data.batch_steps(), data.count());
  const auto quantized = [&](const Batch& batch) {
    position = batch.first;
    Samples<std::int32_t> levels = runner.quantize(batch.input);
    if (data.at_end()) require_fitting_input(request, runner.quantizer(), compiled.file());
    if (!batch.piece || batch.piece->first_step == 0) spaced.add(levels, batch.first);
    return levels;
  };
  Evaluation evaluation(request, data, runner.readout());
  if (data.piece_steps()) {
    // A device takes its input ahead of its output, so the targets have a reader of their own.
    Dataset targets = open_data(request, compiled.file(), "running");
    targets.on_progress = data.on_progress;
    while (!data.at_end()) {
      LevelFile levels(compiled.program().input_size());
      while (levels.steps() < data.steps()) levels.append(quantized(data.next(1)).values);
      stream_through(*open.device, levels, runner.readout(), targets, evaluation);
    }
  }
  evaluation.add_all(batch_factor * data.batch_size(runner.readout().values_per_step()), 1,
                     [&](const Batch& batch) { return runner.run(quantized(batch)); });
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
