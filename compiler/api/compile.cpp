#include "compiler/pipeline/compile.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/api/command.h"
#include "compiler/api/describe.h"
#include "compiler/api/inputs.h"
#include "compiler/api/netx_models.h"
#include "compiler/api/verdict.h"
#include "compiler/pipeline/bit_search.h"
#include "compiler/targets/targets.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

/// Leaves in the model how the data was binned.
Batch read_calibration(const Request& request, Model& model, Result& result) {
  Dataset data = open_data(request, opt::calibrate, model, "reading");
  // A window of a stream has no label of its own.
  if (const auto window = model.settings.steps; request.has(opt::continuous) && window &&
                                                data.steps() > *window && !data.has_labels() &&
                                                !data.has_truth())
    data.cut_into_pieces(*window);
  Batch batch = data.sample_for_calibration(request.has(opt::max_drop) ? bit_search_samples
                                                                       : calibration_samples);
  model.settings.binning = data.binning();
  result.warn(data.notes());
  result.warn(raw_pixel_warnings(request, data, batch.input));
  for (const Data& targets : {opt::labels, opt::truth}) {
    if (request.has(targets) && !request.has(opt::max_drop))
      result.warnings.push_back(targets() + " has no effect without " + opt::max_drop());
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

void warn_of_unused_data_options(const Request& request, Result& result) {
  const std::vector<Option> used{opt::threads, opt::allow_loss, opt::bin, opt::bin_origin,
                                 opt::events};
  for (const Option& option : data_options(opt::calibrate).options) {
    if (std::ranges::count(used, option) == 0 && request.has(option))
      result.warnings.push_back(option() + " has no effect without " + opt::calibrate());
  }
}

/// Finishes and writes the program, and describes it. `model` is null for an integer model.
void hand_over(const Request& request, Compilation compilation, const Target& target,
               const CompileOptions& options, const Model* model,
               const std::optional<BitSearch>& search, Result& result) {
  finish(compilation, target, options);
  const Samples<std::int32_t> levels = std::move(compilation.levels);
  std::vector<EmittedFile> emitted = std::move(compilation.emitted);
  result.program =
      std::make_shared<const Compiled>(std::move(compilation), std::move(emitted), model);
  request.progress("writing", 0, 0);
  const std::optional<std::string> directory = request[opt::output];
  if (directory) write_directory(*directory, result.program->files());

  const ProgramFile& file = result.program->file();
  result.json = program_json(file);
  const std::size_t calibrated = levels.count;
  result.json.set("calibration_samples", calibrated);
  result.text = fmt::format(
      "compiled {} for {}{}\n{}, latency {}, {}\n{}{}", file_label(request.operands.front()),
      target.name, request.in_memory ? "" : " into " + quote(directory.value_or("")),
      file.program.steps ? counted(*file.program.steps, "step") + " per sample" : "continuous",
      latency_steps(file.program),
      calibrated > 0 && model != nullptr ? "calibrated on " + counted(calibrated, "sample")
      : model != nullptr                 ? "not calibrated"
                                         : "the file's own integers",
      cores_text(file, 12), notes_text(file));
  if (search) add_search(result, *search);
  add_tunings(result, file);
  add_safety(result, file, 8);
  if (calibrated > 0) add_cost(result, file, levels);
  add_routes(result, file);
}

Result compile_model(const Request& request) {
  const std::string& path = request.operand("a NIR model");
  const Target& target = find_target(request.required(opt::target));
  if (!request.in_memory) request.require(opt::output);
  const std::optional<std::string> directory = request[opt::output];
  const WeightFormat& weights = target.formats.weights;
  CompileOptions options{
      .weight_bits = request.within(opt::weight_bits, weights.min_bits, weights.max_bits),
      .decay_bits = request.within(opt::decay_bits, 1, target.formats.voltage.decay_bits),
      .plain_rounding = request.has(opt::plain_rounding),
      .no_overflow = request.has(opt::no_overflow),
      .input_bits = request[opt::input_bits],
      .decay_groups = request[opt::decay_groups],
      .mapping = {request[opt::max_chips], request[opt::neurons_per_core], request[opt::tick]},
      .threads = thread_count(request),
      .on_stage = [&](std::string_view stage) { request.progress(stage, 0, 0); },
      .endless = request.has(opt::continuous),
      .allows_growth = request.has(opt::allow_loss)};
  if (directory) check_output_directory(*directory);
  Result result;
  ModelSettings settings = model_settings(request);
  if (const auto chain = netx::read_chain(path)) {
    hand_over(request, restate_chain(request, *chain, target, result), target, options, nullptr, {},
              result);
    result.json.set("self_check", Json());
    return result;
  }
  settings.binning = binning_of(request);
  Model model = read_model(path, settings, [&](const std::vector<std::size_t>& sizes) {
    check_neurons_fit(sizes, target, options.mapping);
  });
  for (std::size_t k = 0; k < model.network.inputs.size(); ++k) {
    if (const auto range = request.for_input(opt::input_range, input_names(model.network), k))
      options.input_ranges[k] = *range;
  }

  const std::optional<double> allowed_drop = max_drop(request);
  Batch data;
  if (request.has(opt::calibrate) || allowed_drop) {
    data = read_calibration(request, model, result);
    options.steps = data.input.steps;
    if (!allowed_drop) options.calibration = std::move(data.input);
  } else if (model.settings.steps) {
    options.steps = *model.settings.steps;
    warn_of_unused_data_options(request, result);
  } else {
    throw Error("the number of time steps is unknown",
                fmt::format("give {} T as in training, or {} with sequences", opt::steps(),
                            opt::calibrate()));
  }

  std::optional<BitSearch> search;
  if (allowed_drop) search = search_bits(model.network, target, options, data, *allowed_drop);
  Compilation compilation =
      search ? std::move(search->compilation) : quantize_model(model.network, target, options);
  result.warn(model.warnings);
  Result checked = act_on_self_check(request, model, target, compilation);
  model.settings.steps = options.steps;
  hand_over(request, std::move(compilation), target, options, &model, search, result);
  result.text += checked.text;
  result.json.set("self_check", std::move(checked.json));
  result.warn(checked.warnings);
  return result;
}

}  // namespace

Command compile_command() {
  const Option search = opt::max_drop.described(
      "find the fewest bits per layer within this loss of accuracy or R²; needs validation data to "
      "calibrate on, with its labels or targets");
  return {"compile",
          "MODEL",
          {opt::target, opt::steps, opt::calibrate, opt::output_directory},
          "Quantize a NIR model, or take a NetX file as it is, and emit it for a chip.",
          {{"Compiling",
            {opt::target, opt::output_directory, opt::continuous, opt::weight_bits, search,
             opt::max_chips, opt::neurons_per_core, opt::tick, opt::decay_bits, opt::plain_rounding,
             opt::no_overflow, opt::input_bits, opt::input_range, opt::decay_groups}},
           model_options(),
           data_options(opt::calibrate)},
          compile_model};
}

}  // namespace lifc::api
