#include "runtime/schema/convert.h"

namespace lifc::schema {
namespace {

template <class Values, class Field>
void copy(const Values& values, Field* field) {
  field->Add(values.begin(), values.end());
}

template <class Enum>
std::uint32_t code(Enum value) {
  return static_cast<std::uint32_t>(value);
}

void store(const lifc::Bounds& bounds, Bounds& message) {
  message.set_min(bounds.min);
  message.set_max(bounds.max);
  message.set_overflow(code(bounds.overflow));
  message.set_register_bits(bounds.register_bits);
}

void store(const lifc::Stage& stage, Stage& message) {
  copy(stage.keep, message.mutable_keep());
  message.set_decay_bits(stage.decay_bits);
  message.set_rounding(code(stage.rounding));
  store(stage.bounds, *message.mutable_bounds());
  copy(stage.initial, message.mutable_initial());
}

void store(const lifc::Firing& firing, Firing& message) {
  copy(firing.threshold, message.mutable_threshold());
  message.set_comparison(code(firing.comparison));
  message.set_reset(code(firing.reset));
  copy(firing.reset_value, message.mutable_reset_value());
  message.set_message(code(firing.message));
  if (firing.max_spikes) message.set_max_spikes(*firing.max_spikes);
}

void store(const lifc::Population& population, Population& message) {
  message.set_name(population.name);
  message.set_size(population.size);
  message.set_start_step(population.start_step);
  for (const auto& bias : population.biases) {
    TimedBias& stored = *message.add_biases();
    stored.set_first_step(bias.first_step);
    copy(bias.values, stored.mutable_values());
  }
  store(population.drive_bounds, *message.mutable_drive_bounds());
  message.set_drive_shift(population.drive_shift);
  if (population.current) store(*population.current, *message.mutable_current());
  store(population.voltage, *message.mutable_voltage());
  copy(population.voltage_bias, message.mutable_voltage_bias());
  if (population.clearing) {
    message.mutable_clearing()->set_period_steps(population.clearing->period_steps);
    message.mutable_clearing()->set_offset_steps(population.clearing->offset_steps);
  }
  if (population.firing) store(*population.firing, *message.mutable_firing());
  if (population.floor) copy(*population.floor, message.mutable_floor());
  if (const auto& delta = population.delta) {
    message.mutable_delta()->set_threshold(delta->threshold);
    message.mutable_delta()->set_shift(delta->shift);
    message.mutable_delta()->set_rectifies(delta->rectifies);
  }
  if (!population.adaptation) return;
  copy(population.adaptation->initial, message.mutable_adaptation()->mutable_initial());
  for (const auto& term : population.adaptation->terms) {
    Term& stored = *message.mutable_adaptation()->add_terms();
    stored.set_to(code(term.to));
    stored.set_from(code(term.from));
    stored.set_after_spike(term.after_spike);
    copy(term.factors, stored.mutable_factors());
  }
}

void store(const lifc::ConvAxis& axis, ConvAxis& message) {
  message.set_input(axis.input);
  message.set_output(axis.output);
  message.set_kernel(axis.kernel);
  message.set_stride(axis.stride);
  message.set_dilation(axis.dilation);
  message.set_padding(axis.padding);
}

void store(const lifc::Projection& projection, Projection& message) {
  message.set_name(projection.name);
  message.set_source(static_cast<std::int64_t>(projection.source));
  message.set_target(projection.target);
  message.set_delay_steps(projection.delay_steps);
  message.set_shift(projection.shift);
  message.set_weight_bits(projection.weight_bits);
  const auto& values = stored_values(projection.weights);
  if (!values.empty()) message.set_values(values.data(), values.size() * sizeof(std::int16_t));
  if (const auto* dense = std::get_if<DenseWeights<std::int16_t>>(&projection.weights)) {
    message.mutable_dense()->set_targets(dense->targets);
    message.mutable_dense()->set_sources(dense->sources);
  } else if (const auto* sparse = std::get_if<SparseWeights<std::int16_t>>(&projection.weights)) {
    Sparse& stored = *message.mutable_sparse();
    stored.set_targets(sparse->targets);
    stored.set_sources(sparse->sources);
    copy(sparse->row_starts, stored.mutable_row_starts());
    copy(sparse->columns, stored.mutable_columns());
  } else {
    const ConvGeometry& geometry = std::get<ConvWeights<std::int16_t>>(projection.weights).geometry;
    Conv& stored = *message.mutable_conv();
    stored.set_in_channels(geometry.in_channels);
    stored.set_out_channels(geometry.out_channels);
    stored.set_groups(geometry.groups);
    store(geometry.rows, *stored.mutable_rows());
    store(geometry.columns, *stored.mutable_columns());
  }
}

void store(const lifc::Tap& tap, Tap& message) {
  message.set_name(tap.name);
  message.set_size(tap.size);
  message.set_spiking(tap.spiking);
  for (const lifc::TapPart& part : tap.parts) {
    TapPart& stored = *message.add_parts();
    stored.set_population(part.population);
    copy(part.positions, stored.mutable_positions());
    stored.set_variable(code(part.variable));
    copy(part.gain, stored.mutable_gain());
    copy(part.offset, stored.mutable_offset());
    copy(part.spike_gain, stored.mutable_spike_gain());
  }
}

}  // namespace

void store(const lifc::Program& program, Program& message) {
  require_features(program,
                   feature::integer_lif | feature::beyond_lif | feature::delta | feature::endless |
                       feature::several_inputs,
                   "program.lifc");
  if (program.steps) message.set_steps(*program.steps);
  for (const lifc::Input& input : program.inputs) {
    Input& stored = *message.add_inputs();
    copy(input.shape, stored.mutable_shape());
    copy(input.levels_per_unit, stored.mutable_levels_per_unit());
    stored.set_min(input.min);
    stored.set_max(input.max);
    stored.set_constant(input.constant);
    stored.set_name(input.name);
  }
  for (const auto& population : program.populations) store(population, *message.add_populations());
  for (const auto& projection : program.projections) store(projection, *message.add_projections());
  for (const auto& tap : program.taps) store(tap, *message.add_taps());
  for (const lifc::Output& output : program.outputs) {
    Output& stored = *message.add_outputs();
    stored.set_tap(output.tap);
    stored.set_decoder(code(output.decoder));
    if (output.classes) stored.set_classes(*output.classes);
    stored.set_name(output.name);
    stored.set_is_default(output.is_default);
  }
}

void store(const lifc::Tuning& tuning, Tuning& message) {
  message.set_node(tuning.node);
  copy(tuning.current_decay, message.mutable_current_decay());
  copy(tuning.voltage_decay, message.mutable_voltage_decay());
  copy(tuning.threshold_factor, message.mutable_threshold_factor());
  copy(tuning.bias, message.mutable_bias());
  if (!tuning.shares) return;
  message.set_rounded_share(tuning.shares->rounded);
  message.set_tuned_share(tuning.shares->tuned);
}

void store(const lifc::Mapping& mapping, Mapping& message) {
  if (mapping.tick_seconds) message.set_tick_seconds(*mapping.tick_seconds);
  if (mapping.longest_step_seconds) message.set_longest_step_seconds(*mapping.longest_step_seconds);
  for (const lifc::Core& core : mapping.cores) {
    Core& stored = *message.add_cores();
    stored.set_chip(core.chip);
    stored.set_slot(core.slot);
    stored.set_population(core.population);
    stored.set_first_neuron(core.first_neuron);
    stored.set_neurons(core.neurons);
    stored.set_synapses(core.synapses);
    stored.set_memory_bytes(core.memory_bytes);
    stored.set_routing_entries(core.routing_entries);
  }
}

}  // namespace lifc::schema
