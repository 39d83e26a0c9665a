#include "compiler/pipeline/compile.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/cli/command.h"
#include "compiler/cli/describe.h"
#include "compiler/cli/inputs.h"
#include "compiler/cli/progress.h"
#include "compiler/cli/verdict.h"
#include "compiler/pipeline/bit_search.h"
#include "compiler/pipeline/targets.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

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

/// Leaves in the model how the data was binned.
Batch read_calibration(const Arguments& arguments, Model& model, Progress& progress,
                       Result& result) {
  Dataset data = open_data(arguments, "calibrate", model);
  data.on_progress = [&](std::size_t done) { progress.show("reading", done, data.count()); };
  Batch batch = data.sample_for_calibration(arguments.has("max-drop") ? bit_search_samples
                                                                      : calibration_samples);
  model.settings.binning = data.binning();
  result.warn(data.notes());
  result.warn(raw_pixel_warnings(arguments, data, batch.input));
  for (const char* option : {"labels", "truth"}) {
    if (arguments.has(option) && !arguments.has("max-drop"))
      result.warnings.push_back(fmt::format("--{} has no effect without --max-drop", option));
  }
  return batch;
}

void add_search(Result& result, const BitSearch& search) {
  Json::List layers;
  std::vector<std::string> texts;
  for (const auto& [name, bits] : search.layer_bits) {
    layers.push_back({{"layer", name}, {"weight_bits", bits}});
    texts.push_back(fmt::format("{} for {}", bits, quote(name)));
  }
  result.text += fmt::format(
      "weight bits: {}\n  loss       {:.2f} points, standard error {:.2f}, on {} not used for "
      "fitting\n"
      "  this holds for validation data; on data that the model was trained on, it is too low\n",
      fmt::join(texts, ", "), 100 * search.drop, 100 * search.standard_error,
      counted(search.judged_samples, "sample"));
  result.json.set("bit_search", {{"layers", layers},
                                 {"drop", search.drop},
                                 {"standard_error", search.standard_error},
                                 {"judged_samples", search.judged_samples}});
}

void warn_of_unused_data_options(const Arguments& arguments, Result& result) {
  constexpr std::array used{"threads", "allow-loss", "bin", "bin-origin", "events"};
  for (const Option& option : data_options({}).options) {
    if (std::ranges::count(used, option.name) > 0 || !arguments.has(option.name)) continue;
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
      .no_overflow = arguments.has("no-overflow"),
      .input_bits = arguments.count("input-bits", 1, 15),
      .input_range = input_range(arguments),
      .decay_groups = arguments.count("decay-groups"),
      .mapping = {arguments.count("max-chips"), arguments.count("neurons-per-core"),
                  arguments.number("tick")},
      .threads = thread_count(arguments),
      .on_stage = [&](std::string_view stage) { progress.show(stage); }};
  check_output_directory(directory);
  ModelSettings settings = model_settings(arguments);
  settings.binning = binning_of(arguments);
  Model model = read_model(path, settings, [&](const std::vector<std::size_t>& sizes) {
    check_neurons_fit(sizes, target, options.mapping);
  });
  Result result;
  const std::optional<double> allowed_drop = max_drop(arguments);
  Batch data;
  if (arguments.has("calibrate") || allowed_drop) {
    data = read_calibration(arguments, model, progress, result);
    options.steps = data.input.steps;
    if (!allowed_drop) options.calibration = std::move(data.input);
  } else if (model.settings.steps) {
    options.steps = *model.settings.steps;
    warn_of_unused_data_options(arguments, result);
  } else {
    throw Error("the number of time steps is unknown",
                "give --steps T as in training, or --calibrate with sequences");
  }

  std::optional<BitSearch> search;
  if (allowed_drop) search = search_bits(model.network, target, options, data, *allowed_drop);
  Compilation compilation =
      search ? std::move(search->compilation) : compile(model.network, target, options);
  result.warn(model.warnings);
  Result checked = act_on_self_check(arguments, model, target, compilation);
  const Samples<std::int32_t> levels = std::move(compilation.levels);
  progress.show("writing");
  const ProgramFile file = write_directory(directory, model, target, std::move(compilation));
  result.json = program_json(file);
  const std::size_t calibrated = levels.count;
  result.json.set("calibration_samples", calibrated);
  result.text = fmt::format(
      "compiled {} for {}{}\n{} per sample, latency {}, {}\n{}{}", quote(path), target.name,
      arguments.called() ? "" : " into " + quote(directory), counted(file.program.steps, "step"),
      latency_steps(file.program),
      calibrated > 0 ? "calibrated on " + counted(calibrated, "sample") : "not calibrated",
      cores_text(file, 12), notes_text(file));
  if (search) add_search(result, *search);
  add_tunings(result, file);
  add_safety(result, file, 8);
  if (calibrated > 0) add_cost(result, file, levels);
  add_routes(result, file);
  result.text += checked.text;
  result.json.set("self_check", std::move(checked.json));
  result.warn(checked.warnings);
  return result;
}

}  // namespace

Command compile_command() {
  std::vector<std::string> targets;
  for (const Target* target : all_targets()) targets.push_back(target->name);
  return {
      "compile",
      "MODEL --target NAME --steps T [--calibrate DATA] -o DIR",
      "Quantize a NIR model and emit it for a chip.",
      {{"Compiling",
        {{"target", "NAME", fmt::format("the chip: {}", fmt::join(targets, " or "))},
         {"output,o", "DIR", "the directory to write"},
         {"weight-bits", "N", "bits per weight (default: 8, or more if the output needs them)"},
         {"max-drop", "POINTS",
          "find the fewest bits per layer within this loss of accuracy or R²; needs validation "
          "data as --calibrate, with --labels or --truth"},
         {"max-chips", "N", "refuse a network that needs more chips (default: no limit)"},
         {"neurons-per-core", "N", "put fewer neurons on a core than it could hold"},
         {"tick", "SECONDS", "the period of a chip's timer (default: 1 ms, or what a step needs)"},
         {"decay-bits", "N", "round decays to N bits, as narrower hardware would"},
         {"plain-rounding", "", "round each weight and decay to nearest, for comparison"},
         {"no-overflow", "", "pick scales that are proven safe for any input in range"},
         {"input-bits", "N", "bits of the input's magnitude (default: likewise)"},
         {"input-range", "LOW:HIGH",
          "the input's range (default: from the calibration data, or 0:1)"},
         {"decay-groups", "N",
          "the most populations that per-neuron decays become, where a chip shares them"}}},
       model_options(),
       data_options({"calibrate", "DATA", "typical input, from which scales are chosen"})},
      compile_model};
}

}  // namespace lifc::cli
