#include "backends/spinnaker2/format/neurons.h"
#include "backends/spinnaker2/format/bytes.h"

namespace lifc::spinnaker2 {
namespace {

LifcBounds bounds_record(const Bounds& bounds) { return {bounds.min, bounds.max}; }

LifcReset reset_code(Reset reset) {
  switch (reset) {
    case Reset::subtract:
      return lifc_reset_subtract;
    case Reset::subtract_delayed:
      return lifc_reset_subtract_delayed;
    case Reset::subtract_no_delay:
      return lifc_reset_subtract_no_delay;
    case Reset::zero:
      return lifc_reset_to_value;
    case Reset::zero_delayed:
      return lifc_reset_to_value_delayed;
    case Reset::none:
      break;
  }
  return lifc_reset_none;
}

}  // namespace

LifcNeuronModel neuron_model(const Population& population) {
  LifcNeuronModel model{.drive = bounds_record(population.drive_bounds),
                        .voltage = bounds_record(population.voltage.bounds),
                        .message = lifc_message_graded,
                        .reset = lifc_reset_none};
  if (has_extras(population)) model.parts |= lifc_part_extras;
  if (population.current) {
    model.parts |= lifc_part_current;
    model.current = bounds_record(population.current->bounds);
  }
  if (const auto& firing = population.firing) {
    model.message = firing->message == Message::count ? lifc_message_count : lifc_message_spike;
    model.reset = reset_code(firing->reset);
    model.fires_at_threshold = firing->comparison == Comparison::ge ? 1 : 0;
  }
  return model;
}

bool has_extras(const Population& population) {
  return population.floor || population.adaptation ||
         (population.firing && population.firing->message == Message::count &&
          population.firing->max_spikes);
}

std::string extras_table(const Population& population, std::size_t first, std::size_t neurons) {
  static_assert(factor_bits == lifc_factor_bits);
  constexpr Bounds any;
  const auto& adaptation = population.adaptation;
  const std::span terms = adaptation ? adaptation->terms : std::span<const Term<std::int32_t>>();
  std::string bytes;
  if (!has_extras(population)) return bytes;
  for (std::size_t i = first; i < first + neurons; ++i) {
    append(bytes, population.floor ? (*population.floor)[i] : any.min);
    append(bytes, adaptation ? adaptation->initial[i] : 0);
    for (const auto& term : terms) append(bytes, term.factors[i]);
  }
  for (const auto& term : terms)
    append(bytes, LifcTerm{static_cast<std::uint8_t>(term.to), static_cast<std::uint8_t>(term.from),
                           static_cast<std::uint8_t>(term.after_spike), 0});
  append(bytes,
         LifcExtras{population.firing ? population.firing->max_spikes.value_or(any.max) : any.max,
                    word(terms.size())});
  return bytes;
}

LifcNeuronParameters neuron_parameters(const Population& population, std::size_t neuron) {
  LifcNeuronParameters parameters{
      .voltage_keep = static_cast<std::uint16_t>(population.voltage.keep[neuron]),
      .voltage_bias = population.voltage_bias[neuron],
      .initial = {.voltage = population.voltage.initial[neuron]}};
  if (const auto& current = population.current) {
    parameters.current_keep = static_cast<std::uint16_t>(current->keep[neuron]);
    parameters.initial.current = current->initial[neuron];
  }
  if (const auto& firing = population.firing) {
    parameters.threshold = firing->threshold[neuron];
    parameters.reset_value = firing->reset_value[neuron];
  }
  return parameters;
}

}  // namespace lifc::spinnaker2
