#include "compiler/api/compiling.h"

#include <fmt/format.h>

#include <set>

#include "compiler/api/describe.h"
#include "compiler/api/inputs.h"
#include "compiler/api/verdict.h"
#include "compiler/api/widths.h"
#include "compiler/pipeline/bit_search.h"
#include "compiler/quantize/grid.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

std::string size_text(const ProgramFile& file) {
  std::set<int> widths;
  for (const Projection& projection : file.program.projections) {
    if (!is_wiring(projection.weights)) widths.insert(projection.weight_bits);
  }
  return fmt::format(
      "  size       {} on {}; {}{}, latency {}\n", counted(file.mapping.cores.size(), "core"),
      counted(file.mapping.chips(), "chip"),
      widths.empty() ? "" : fmt::format("weights of {} bits; ", fmt::join(widths, " and ")),
      file.program.steps ? counted(*file.program.steps, "step") + " per sample" : "continuous",
      latency_steps(file.program));
}

}  // namespace

OptionGroup compiling_options() {
  return {"Compiling",
          {opt::target, opt::output_directory, opt::continuous, opt::weight_bits, opt::max_chips,
           opt::neurons_per_core, opt::tick, opt::decay_bits, opt::plain_rounding, opt::input_bits,
           opt::input_range, opt::decay_groups, opt::verbose}};
}

CompileOptions compile_options(const Request& request, const Target& target) {
  if (const auto directory = request[opt::output]) check_output_directory(*directory);
  return {.decay_bits = request.within(opt::decay_bits, 1, target.formats.voltage.decay_bits),
          .plain_rounding = request.has(opt::plain_rounding),
          .no_overflow = request.has(opt::no_overflow),
          .input_bits = request[opt::input_bits],
          .decay_groups = request[opt::decay_groups],
          .mapping = {request[opt::max_chips], request[opt::neurons_per_core], request[opt::tick]},
          .threads = thread_count(request),
          .on_stage = [&](std::string_view stage) { request.progress(stage, 0, 0); },
          .endless = request.has(opt::continuous),
          .allows_growth = request.has(opt::allow_loss)};
}

Model read_model_to_compile(const Request& request, const Target& target, CompileOptions& options) {
  ModelSettings settings = model_settings(request);
  settings.binning = binning_of(request);
  Model model =
      read_model(request.operands.front(), settings, [&](const std::vector<std::size_t>& sizes) {
        check_neurons_fit(sizes, target, options.mapping);
      });
  for (std::size_t k = 0; k < model.network.inputs.size(); ++k) {
    if (const auto range = request.for_input(opt::input_range, input_names(model.network), k))
      options.input_ranges[k] = *range;
  }
  read_widths(request, model.network, target, options);
  return model;
}

Dataset open_windows(const Request& request, const Data& source, const Model& model) {
  Dataset data = open_data(request, source, model, "reading");
  // A window of a stream has no label of its own.
  if (const auto window = model.settings.steps; request.has(opt::continuous) && window &&
                                                data.steps() > *window && !data.has_labels() &&
                                                !data.has_truth())
    data.cut_into_pieces(*window);
  return data;
}

Batch read_calibration(const Request& request, Model& model, Result& result) {
  Dataset data = open_windows(request, opt::calibrate, model);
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

void hand_over(const Request& request, Compilation compilation, const Target& target,
               const CompileOptions& options, const Model* model, Result& result) {
  Result checked = model != nullptr ? act_on_self_check(request, *model, target, compilation)
                                    : Result{"  result     the file's own integers, unchanged\n"};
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
  result.json.set("calibration_samples", levels.count);
  result.json.set("self_check", std::move(checked.json));
  result.is_brief = !request.has(opt::verbose);
  result.text =
      fmt::format("compiled {} for {}{}\n{}{}{}", file_label(request.operands.front()), target.name,
                  request.in_memory ? "" : " into " + quote(directory.value_or("")), checked.text,
                  result.text, size_text(file));
  result.add_detail(cores_text(file, 12));
  if (levels.count > 0) add_cost(result, file, levels);
  add_tunings(result, file);
  add_safety(result, file, 8);
  add_routes(result, file);
  result.text += notes_text(file, result.is_brief ? 2 : file.notes.size());
  if (!request.in_memory) {
    result.text += fmt::format(
        "next: measure it on test data with 'lifc verify', {} and {}{}\n", opt::input(),
        opt::labels(), result.is_brief ? fmt::format("; {} says more here", opt::verbose()) : "");
  }
  result.warn(checked.warnings);
}

}  // namespace lifc::api
