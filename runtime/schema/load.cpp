#include <fmt/format.h>

#include <cstring>

#include "runtime/base/error.h"
#include "runtime/schema/convert.h"

namespace lifc::schema {
namespace {

[[noreturn]] void fail(const std::string& fault) {
  throw Error("invalid program: " + fault, "compile the model again");
}

template <class T>
std::vector<T> copy(const google::protobuf::RepeatedField<T>& field) {
  return {field.begin(), field.end()};
}

template <class Enum>
Enum choice(std::uint32_t code, Enum last, const char* field) {
  if (code > static_cast<std::uint32_t>(last)) fail(fmt::format("unknown {} {}", field, code));
  return static_cast<Enum>(code);
}

lifc::Bounds load(const Bounds& message) {
  return {message.min(), message.max(), choice(message.overflow(), Overflow::keep, "overflow rule"),
          message.register_bits()};
}

lifc::Stage load(const Stage& message) {
  return {copy(message.keep()), message.decay_bits(),
          choice(message.rounding(), Rounding::nearest, "rounding"), load(message.bounds()),
          copy(message.initial())};
}

lifc::Firing load(const Firing& message) {
  return {copy(message.threshold()),
          choice(message.comparison(), Comparison::ge, "comparison"),
          choice(message.reset(), Reset::zero_delayed, "reset rule"),
          copy(message.reset_value()),
          choice(message.message(), Message::count, "message"),
          message.has_max_spikes() ? std::optional(message.max_spikes()) : std::nullopt};
}

lifc::Population load(const Population& message) {
  lifc::Population population{.name = message.name(),
                              .size = message.size(),
                              .start_step = message.start_step(),
                              .drive_bounds = load(message.drive_bounds()),
                              .drive_shift = message.drive_shift(),
                              .voltage = load(message.voltage()),
                              .voltage_bias = copy(message.voltage_bias())};
  for (const TimedBias& bias : message.biases()) {
    population.biases.push_back({bias.first_step(), copy(bias.values())});
  }
  if (message.has_current()) population.current = load(message.current());
  if (message.has_clearing()) {
    population.clearing = {message.clearing().period_steps(), message.clearing().offset_steps()};
  }
  if (message.has_firing()) population.firing = load(message.firing());
  if (!message.floor().empty()) population.floor = copy(message.floor());
  if (const Delta& delta = message.delta(); message.has_delta())
    population.delta = {delta.threshold(), delta.shift(), delta.rectifies()};
  if (!message.has_adaptation()) return population;
  population.adaptation = {{}, copy(message.adaptation().initial())};
  for (const Term& term : message.adaptation().terms()) {
    population.adaptation->terms.push_back({choice(term.to(), TermTarget::threshold, "term"),
                                            choice(term.from(), TermSource::one, "term"),
                                            term.after_spike(), copy(term.factors())});
  }
  return population;
}

lifc::ConvAxis load(const ConvAxis& message) {
  return {message.input(),  message.output(),   message.kernel(),
          message.stride(), message.dilation(), message.padding()};
}

Weights<std::int16_t> load_weights(const Projection& message) {
  if (message.values().size() % sizeof(std::int16_t) != 0) fail("a weight is cut in half");
  std::vector<std::int16_t> values(message.values().size() / sizeof(std::int16_t));
  if (!values.empty()) std::memcpy(values.data(), message.values().data(), message.values().size());
  if (message.has_dense()) {
    return DenseWeights<std::int16_t>{message.dense().targets(), message.dense().sources(),
                                      std::move(values)};
  }
  if (message.has_sparse()) {
    const Sparse& sparse = message.sparse();
    return SparseWeights<std::int16_t>{sparse.targets(), sparse.sources(),
                                       copy(sparse.row_starts()), copy(sparse.columns()),
                                       std::move(values)};
  }
  if (!message.has_conv()) fail("a projection has no weights");
  const Conv& conv = message.conv();
  return ConvWeights<std::int16_t>{{conv.in_channels(), conv.out_channels(), conv.groups(),
                                    load(conv.rows()), load(conv.columns())},
                                   std::move(values)};
}

lifc::Tap load(const Tap& message) {
  lifc::Tap tap{message.name(), message.size(), message.spiking()};
  for (const TapPart& part : message.parts()) {
    tap.parts.push_back({part.population(), copy(part.positions()),
                         choice(part.variable(), Variable::current, "variable"), copy(part.gain()),
                         copy(part.offset()), copy(part.spike_gain())});
  }
  return tap;
}

}  // namespace

lifc::Program load(const Program& message) {
  lifc::Program program{.steps =
                            message.has_steps() ? std::optional(message.steps()) : std::nullopt};
  for (const Input& input : message.inputs()) {
    program.inputs.push_back({copy(input.shape()), copy(input.levels_per_unit()), input.min(),
                              input.max(), input.constant(),
                              input.has_name() ? input.name() : "input"});
  }
  for (const Output& output : message.outputs()) {
    program.outputs.push_back(
        {output.tap(), choice(output.decoder(), Decoder::max, "decoder"),
         output.has_classes() ? std::optional(output.classes()) : std::nullopt, output.name(),
         output.is_default()});
  }
  if (program.outputs.empty())
    program.outputs.push_back(
        {message.output_tap(), choice(message.decoder(), Decoder::max, "decoder")});
  for (const auto& population : message.populations()) {
    program.populations.push_back(load(population));
  }
  for (const Projection& projection : message.projections()) {
    program.projections.push_back({projection.name(), static_cast<std::size_t>(projection.source()),
                                   projection.target(), projection.delay_steps(),
                                   projection.shift(), projection.weight_bits(),
                                   load_weights(projection)});
  }
  for (const Tap& tap : message.taps()) program.taps.push_back(load(tap));
  return program;
}

lifc::Tuning load(const Tuning& message) {
  lifc::Tuning tuning{message.node(), copy(message.current_decay()), copy(message.voltage_decay()),
                      copy(message.threshold_factor()), copy(message.bias())};
  const std::size_t size = tuning.voltage_decay.size();
  if (tuning.threshold_factor.size() != size || tuning.bias.size() != size ||
      (!tuning.current_decay.empty() && tuning.current_decay.size() != size)) {
    fail("a node's tuning does not have one value per neuron");
  }
  if (message.has_tuned_share()) tuning.shares = {message.rounded_share(), message.tuned_share()};
  return tuning;
}

lifc::Mapping load(const Mapping& message) {
  lifc::Mapping mapping;
  if (message.has_tick_seconds()) mapping.tick_seconds = message.tick_seconds();
  if (message.has_longest_step_seconds())
    mapping.longest_step_seconds = message.longest_step_seconds();
  for (const Core& core : message.cores()) {
    mapping.cores.push_back({core.chip(), core.slot(), core.population(), core.first_neuron(),
                             core.neurons(), core.synapses(), core.memory_bytes(),
                             core.routing_entries()});
  }
  return mapping;
}

}  // namespace lifc::schema
