#include <fmt/format.h>

#include "compiler/passes/passes.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

void simplify(FloatPopulation& population, Notes& notes) {
  FloatFiring& firing = *population.firing;
  if (firing.message == Message::count) {
    firing.message = Message::spike;
    notes.push_back(fmt::format("{} is capped at one spike per step; the model may send several",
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

void simplify_firing(Network& network, Notes& notes) {
  for (FloatPopulation& population : network.populations) {
    if (population.firing) simplify(population, notes);
  }
}

}  // namespace lifc
