#include "compiler/api/netx_models.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compiler/api/inputs.h"
#include "compiler/lower/integers.h"
#include "models/netx/program.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/program/input_quantizer.h"

namespace lifc::api {
namespace {

std::string neuron_text(const netx::Neuron& neuron) {
  if (neuron.kind == netx::Neuron::Kind::sigma) return "sigma output";
  if (neuron.kind == netx::Neuron::Kind::sigma_delta)
    return fmt::format("sigma-delta, vThMant {}", neuron.threshold);
  return fmt::format("CUBA, iDecay {}, vDecay {}, vThMant {}", neuron.current_decay,
                     neuron.voltage_decay, neuron.threshold);
}

void refuse_quantizing(const Request& request) {
  for (const Option& option : std::vector<Option>{
           opt::from, opt::dt, opt::reset, opt::fire, opt::u0, opt::floor, opt::max_spikes,
           opt::weight_bits, opt::max_drop, opt::decay_bits, opt::plain_rounding, opt::no_overflow,
           opt::input_bits, opt::decay_groups}) {
    if (request.has(option))
      throw Error(option() + " cannot change a NetX file, whose integers are final",
                  "leave it out");
  }
}

void take_input_range(const Request& request, Input& input) {
  const auto range = request.for_input(opt::input_range, {input.name}, 0);
  if (!range) return;
  const RealRange levels = hull(*range, RealRange{}) * input.scale_of(0);
  if (levels.magnitude() > 32767)
    throw Error(opt::input_range() + " needs more than the chip's 16 bits", "narrow it");
  input.min = static_cast<std::int32_t>(std::floor(levels.low));
  input.max = static_cast<std::int32_t>(std::ceil(levels.high));
}

}  // namespace

ModelSummary summarise_chain(const netx::Chain& chain) {
  ModelSummary summary{.input_shape = chain.input_shape, .warnings = chain.warnings};
  for (const netx::Layer& layer : chain.layers) {
    NodeSummary node{layer.name, layer.type, layer.shape};
    if (!summary.nodes.empty()) node.inputs = {summary.nodes.back().name};
    if (layer.neuron) node.detail = neuron_text(*layer.neuron);
    for (const auto* synapses : {&layer.forward, &layer.recurrent}) {
      if (!*synapses) continue;
      node.parameters += stored_values((*synapses)->weights).size();
      if (!(*synapses)->delays.empty())
        node.detail += fmt::format(", delays up to {}", std::ranges::max((*synapses)->delays));
    }
    summary.neurons += layer.neuron ? layer.size : 0;
    summary.parameters += node.parameters;
    summary.nodes.push_back(std::move(node));
  }
  return summary;
}

Compilation restate_chain(const Request& request, const netx::Chain& chain, const Target& target,
                          Result& result) {
  refuse_quantizing(request);
  result.warn(chain.warnings);
  Compilation compilation{
      {.program = netx::to_program(chain, std::nullopt), .binning = binning_of(request)}};
  std::optional<std::size_t> steps = request[opt::steps];
  Samples<float> samples;
  if (request.has(opt::calibrate)) {
    Dataset data = open_calibration(request, compilation);
    samples = data.sample_for_calibration(calibration_samples).input;
    steps = samples.steps;
    compilation.binning = data.binning();
    result.warn(data.notes());
  }
  if (request.has(opt::continuous)) {
    compilation.window_steps = steps;
  } else if (steps) {
    compilation.program = netx::to_program(chain, steps);
  } else {
    throw Error("the number of time steps is unknown",
                fmt::format("give {} T, or {} for a stream", opt::steps(), opt::continuous()));
  }
  Program& program = compilation.program;
  take_input_range(request, program.inputs[0]);
  Output& output = program.outputs[0];
  const ModelSettings settings = model_settings(request);
  find_output(program.outputs, settings.output_node);
  output.decoder = settings.decoder.value_or(output.decoder);
  output.classes = settings.classes;
  check_decoder(program.taps[output.tap], output.decoder);
  if (output.classes) check_classes(program.taps[output.tap].size, *output.classes);
  if (samples.count > 0)
    compilation.levels = InputQuantizer(program.inputs, "the calibration data").quantize(samples);
  restate_integers(compilation, target);
  return compilation;
}

}  // namespace lifc::api
