#include <fmt/format.h>

#include "compiler/cli/command.h"
#include "compiler/cli/decoding.h"
#include "compiler/cli/describe.h"
#include "compiler/cli/evaluate.h"
#include "compiler/cli/inputs.h"
#include "compiler/cli/progress.h"
#include "compiler/pipeline/runner.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::cli {
namespace {

/// A device may start anew for each batch, so its batches are this much larger.
constexpr std::size_t batch_factor = 16;

Result deploy(const Arguments& arguments) {
  const std::string& path = arguments.operand("a compiled directory");
  const std::string& name = arguments.required("device");
  const CompiledDirectory compiled(as_compiled_directory(path).value_or(path));
  if (const auto changed = compiled.changed_tables(); !changed.empty()) {
    throw Error(fmt::format("{} differs from what was compiled", quote(changed.front())),
                "delete it, and compile the model again");
  }
  Dataset data = open_data(arguments, compiled);
  Progress progress;
  std::size_t position = 0;
  DeviceRequest request = device_request(arguments);
  request.progress = [&](std::size_t done) { progress.show(name, position + done, data.count()); };
  std::unique_ptr<Device> device;
  FixedRunner runner(
      compiled.program(), reading_of(arguments, compiled.program()),
      [&](const Samples<std::int32_t>& levels, const Recording& recording) {
        return device->run(levels, recording);
      },
      data.name());
  device = compiled.open_device(name, std::move(request));

  CostSamples spaced(compiled.program(), data.count());
  const auto run_batch = [&](const Batch& batch) {
    position = batch.first;
    const Samples<std::int32_t> levels = runner.quantize(batch.input);
    if (data.at_end()) require_fitting_input(arguments, runner.quantizer(), compiled.file());
    spaced.add(levels, batch.first);
    return runner.run(levels);
  };
  Evaluation evaluation(arguments, data, runner.readout());
  evaluation.add_all(batch_factor * data.batch_size(runner.readout().values_per_step()), run_batch);
  Result result = evaluation.finish("on " + printable(name), "fixed_r2");
  result.json.set("device", name);
  add_measurements(result, *device);
  add_cost(result, compiled.file(), spaced.kept());
  result.warn(runner.warnings());
  return result;
}

}  // namespace

Command deploy_command() {
  return {"deploy",
          "DIR --device NAME --input DATA [--labels FILE] [-o OUT.npy]",
          "Load a compiled directory onto a device, run the data there, and decode it.",
          {{"Deploying",
            {{"device", "NAME", "where to run; see 'lifc devices'"},
             device_timeout_option(),
             decode_option(),
             classes_option()}},
           data_options({"input", "DATA", "the samples: npy, npz, IDX, CSV, HDF5, or events"}),
           output_options(),
           decoding_options()},
          deploy};
}

}  // namespace lifc::cli
