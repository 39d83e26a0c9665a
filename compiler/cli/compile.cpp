#include "compiler/pipeline/compile.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/cli/command.h"
#include "compiler/cli/describe.h"
#include "compiler/cli/inputs.h"
#include "compiler/cli/progress.h"
#include "compiler/pipeline/targets.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/program/input_quantizer.h"

namespace lifc::cli {
namespace {

std::optional<InputRange> input_range(const Arguments& arguments) {
  const auto text = arguments.text("input-range");
  if (!text) return std::nullopt;
  const std::size_t colon = text->find(':');
  if (colon == std::string::npos) {
    throw Error(fmt::format("--input-range cannot be {}", quote(*text)),
                "give LOW:HIGH, such as -1:1");
  }
  return InputRange{parse_number("input-range", text->substr(0, colon)),
                    parse_number("input-range", text->substr(colon + 1))};
}

void read_calibration(const Arguments& arguments, const Model& model, CompileOptions& options,
                      Progress& progress, Result& result) {
  Dataset data = open_data(arguments, "calibrate", model);
  data.on_progress = [&](std::size_t done) { progress.show("reading", done, data.count()); };
  options.calibration = data.sample_for_calibration().input;
  options.steps = data.steps();
  result.warn(data.notes());
  result.warn(raw_pixel_warnings(arguments, data, *options.calibration));
}

void warn_of_unused_data_options(const Arguments& arguments, Result& result) {
  for (const Option& option : data_options({}).options) {
    if (option.name == "threads" || !arguments.has(option.name)) continue;
    result.warnings.push_back(fmt::format("--{} has no effect without --calibrate", option.name));
  }
}

Result compile_model(const Arguments& arguments) {
  const std::string& path = arguments.operand("a NIR model");
  const Target& target = find_target(arguments.required("target"));
  const std::string& directory = arguments.required("output");
  const WeightFormat& weights = target.formats.weights;
  Progress progress;
  CompileOptions options{
      .weight_bits = arguments.count("weight-bits", weights.min_bits, weights.max_bits),
      .decay_bits = arguments.count("decay-bits", 1, target.formats.voltage.decay_bits),
      .plain_rounding = arguments.has("plain-rounding"),
      .input_bits = static_cast<int>(arguments.count("input-bits", 1, 15).value_or(8)),
      .input_range = input_range(arguments),
      .decay_groups = arguments.count("decay-groups"),
      .mapping = {arguments.count("max-chips"), arguments.count("neurons-per-core")},
      .threads = thread_count(arguments),
      .on_stage = [&](std::string_view stage) { progress.show(stage); }};
  check_output_directory(directory);
  const Model model = read_model(path, model_settings(arguments));
  Result result;
  if (arguments.has("calibrate")) {
    read_calibration(arguments, model, options, progress, result);
  } else if (model.settings.steps) {
    options.steps = *model.settings.steps;
    warn_of_unused_data_options(arguments, result);
  } else {
    throw Error("the number of time steps is unknown",
                "give --steps T as in training, or --calibrate with sequences");
  }

  Compilation compilation = compile(model.network, target, options);
  result.warn(model.warnings);
  progress.show("writing");
  const ProgramFile file = write_directory(directory, model, target, std::move(compilation));
  result.json = program_json(file);
  const std::size_t calibrated = options.calibration ? options.calibration->count : 0;
  result.json.set("calibration_samples", calibrated);
  result.text = fmt::format(
      "compiled {} for {} into {}\n{} per sample, latency {}, {}\n{}{}", quote(path), target.name,
      quote(directory), counted(file.program.steps, "step"), latency_steps(file.program),
      calibrated > 0 ? "calibrated on " + counted(calibrated, "sample") : "not calibrated",
      cores_text(file, 12), notes_text(file));
  add_tunings(result, file);
  if (options.calibration) {
    add_cost(
        result, file,
        InputQuantizer(file.program.input, "the calibration data").quantize(*options.calibration));
  }
  return result;
}

}  // namespace

Command compile_command() {
  std::vector<std::string> targets;
  for (const Target* target : all_targets()) targets.push_back(target->name);
  return {"compile",
          "MODEL --target NAME --steps T [--calibrate DATA] -o DIR",
          "Quantize a NIR model and emit it for a chip.",
          {{"Compiling",
            {{"target", "NAME", fmt::format("the chip: {}", fmt::join(targets, " or "))},
             {"output,o", "DIR", "the directory to write"},
             {"weight-bits", "N", "bits per weight (default 8)"},
             {"max-chips", "N", "refuse a network that needs more chips (default: no limit)"},
             {"neurons-per-core", "N", "put fewer neurons on a core than it could hold"},
             {"decay-bits", "N", "round decays to N bits, as narrower hardware would"},
             {"plain-rounding", "", "round each weight and decay to nearest, for comparison"},
             {"input-bits", "N", "bits of the input's magnitude (default 8)"},
             {"input-range", "LOW:HIGH",
              "the input's range (default: from the calibration data, or 0:1)"},
             {"decay-groups", "N",
              "the most populations that per-neuron decays become, where a chip shares them"}}},
           model_options(),
           data_options({"calibrate", "DATA", "typical input, from which scales are chosen"})},
          compile_model};
}

}  // namespace lifc::cli
