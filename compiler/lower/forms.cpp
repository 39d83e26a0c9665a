#include <fmt/format.h>

#include "compiler/lower/lower.h"
#include "compiler/passes/edit.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

void simplify(FloatPopulation& population, Notes& notes) {
  FloatFiring& firing = *population.firing;
  if (loses_spike_counts(population)) {
    firing.message = Message::spike;
    notes.push_back(fmt::format(
        "{} is capped at one spike per step, since copies of a neuron cannot share a reset to zero",
        quote(population.name)));
  }
  if (firing.reset == Reset::subtract_no_delay) {
    firing.reset = Reset::subtract;
    notes.push_back(fmt::format(
        "{} resets by 'subtract', not 'subtract-no-delay'; they differ while a potential stays "
        "above its threshold after a reset",
        quote(population.name)));
  }
}

}  // namespace

bool loses_spike_counts(const FloatPopulation& population) {
  return sends_counts(population) && population.firing->reset == Reset::zero;
}

Form form_on(const Target& target) {
  const Capabilities& chip = target.capabilities;
  return {.stock = chip.stock_neuron, .rigid_kernels = chip.rigid_convolution.has_value()};
}

void choose_forms(Network& network, const Target& target, Notes& notes) {
  require_features(network, target.capabilities.features, "the target " + quote(target.name),
                   "choose another target");
  for (std::size_t p = 0; p < network.populations.size(); ++p) {
    FloatPopulation& population = network.populations[p];
    Form& form = population.form = form_on(target);
    if (!form.stock) continue;
    if (population.firing) simplify(population, notes);
    form.voltage_in_relay = sends_graded(network, p);
    // Only a relay rectifies.
    if (population.floor && !form.voltage_in_relay)
      refuse_features(feature::floor, "the target " + quote(target.name), &population.name,
                      "choose another target");
    form.voltage_in_current = population.firing && population.firing->reset != Reset::zero;
    form.current_in_relay =
        population.current && (form.voltage_in_relay || form.voltage_in_current);
  }
}

}  // namespace lifc
