#include "compiler/api/measure.h"

#include <fmt/format.h>

#include "compiler/api/inputs.h"
#include "compiler/mapping/cost.h"
#include "compiler/targets/targets.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

void describe(const Figures& figures, const char* how, Result& result) {
  Json::List layers;
  std::vector<std::string> fused;
  for (const LayerFigures& layer : figures.layers) {
    layers.push_back({{"name", layer.name},
                      {"weights", layer.weights},
                      {"zero_weights", layer.zero_weights},
                      {"dense", layer.dense},
                      {"effective_acs", layer.accumulates ? layer.effective : 0},
                      {"effective_macs", layer.accumulates ? 0 : layer.effective}});
    if (!layer.has_own_zeros) fused.push_back(quote(layer.name));
  }
  for (auto& [key, value] : Json::Object{{"samples", figures.samples},
                                         {"footprint_bytes", figures.footprint_bytes},
                                         {"connection_sparsity", figures.connection_sparsity},
                                         {"activation_sparsity", figures.activation_sparsity},
                                         {"spikes", figures.spikes},
                                         {"dense", figures.dense},
                                         {"effective_acs", figures.effective_acs},
                                         {"effective_macs", figures.effective_macs},
                                         {"layers", layers}})
    result.json.set(key, std::move(value));
  result.text = fmt::format(
      "NeuroBench's figures {}, per sample, over {}:\n"
      "  footprint            {} bytes\n"
      "  connection sparsity  {:.4f}\n"
      "  activation sparsity  {:.4f} ({:.1f} spikes)\n"
      "  dense operations     {:.0f}\n"
      "  effective            {:.0f} accumulates, {:.0f} multiply-accumulates\n{}",
      how, counted(figures.samples, "sample"), figures.footprint_bytes, figures.connection_sparsity,
      figures.activation_sparsity, figures.spikes, figures.dense, figures.effective_acs,
      figures.effective_macs, result.text);
  if (!fused.empty())
    result.text += fmt::format(
        "note: the program has fused {} with other layers, so their zeros are the float model's\n",
        fmt::join(fused, ", "));
}

Result measure(const Request& request) {
  Result result;
  if (!request.names_program()) {
    const Model model = read_model(request.operands.front(), model_settings(request));
    Dataset data = open_data(request, opt::input, model, "measuring");
    const auto see = [&](const Batch& batch) {
      if (batch.first == 0 && result.warnings.empty())
        result.warn(raw_pixel_warnings(request, data, batch.input));
      return Samples<std::int32_t>();
    };
    describe(measure_figures(&model, nullptr, data, thread_count(request), see), "in float",
             result);
    result.warn(model.warnings);
    result.warn(data.notes());
    return result;
  }
  const Compiled& compiled = request.compiled();
  refuse_model_options(request, compiled.program());
  const Model model = compiled.has_model() ? compiled.model() : Model();
  describe(measure_program(request, compiled, compiled.has_model() ? &model : nullptr, result),
           "in fixed point", result);
  return result;
}

}  // namespace

Figures measure_program(const Request& request, const Compiled& compiled, const Model* model,
                        Result& result) {
  const ProgramFile& file = compiled.file();
  Dataset data = open_data(request, file, "measuring");
  InputQuantizer quantizer(file.program.inputs, data.name());
  CostSamples spaced(file.program, data.batch_steps(), data.count());
  Figures figures =
      measure_figures(model, &file.program, data, thread_count(request), [&](const Batch& batch) {
        Samples<std::int32_t> levels = quantizer.quantize(batch.input);
        if (!batch.piece || batch.piece->first_step == 0) spaced.add(levels, batch.first);
        return levels;
      });
  // A report says itself whether the data fits.
  if (request.command == "measure") require_fitting_input(request, quantizer, file);
  result.warn(quantizer.warnings());
  result.warn(data.notes());
  const Cost cost =
      estimate_cost(file.program, file.mapping, find_target(file.target), spaced.kept());
  const double seconds = file.mapping.tick_seconds.value_or(cost.step_seconds) *
                         static_cast<double>(data.steps() + latency_steps(file.program));
  // A stream's cost is taken from its first piece.
  const double pieces = static_cast<double>(data.steps()) / static_cast<double>(data.batch_steps());
  result.json = {{"latency_seconds", seconds},
                 {"energy_joules", pieces * cost.joules},
                 {"messages", pieces * cost.spikes},
                 {"cost_samples", cost.samples}};
  result.text = fmt::format(
      "  on {:<17} an estimated {:.3g} ms and {:.3g} uJ without idle power; {:.0f} messages\n",
      file.target, 1e3 * seconds, 1e6 * pieces * cost.joules, pieces * cost.spikes);
  return figures;
}

Command measure_command() {
  return {"measure",
          "MODEL|DIR",
          {opt::input},
          "Give NeuroBench's figures: footprint, sparsities and synaptic operations.",
          {data_options(opt::input), model_options()},
          measure};
}

}  // namespace lifc::api
