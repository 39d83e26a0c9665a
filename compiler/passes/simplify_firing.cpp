#include <fmt/format.h>

#include "compiler/passes/edit.h"
#include "compiler/passes/passes.h"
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

void simplify_firing(Network& network, Notes& notes) {
  for (FloatPopulation& population : network.populations) {
    if (population.firing) simplify(population, notes);
  }
}

}  // namespace lifc
