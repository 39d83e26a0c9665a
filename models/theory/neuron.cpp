#include "models/theory/neuron.h"

#include <fmt/format.h>

#include <bitset>
#include <utility>

#include "models/network/symbolic.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::theory {
namespace {

/// The work grows with the cube of the steps, and somewhat faster than the fractions' length, which
/// is the steps times that of beta.
constexpr std::size_t max_work = std::size_t{1} << 36;

std::size_t bits(const Rational& value) {
  return mpz_sizeinbase(value.get_num_mpz_t(), 2) + mpz_sizeinbase(value.get_den_mpz_t(), 2);
}

void check(const Neuron& neuron, std::size_t steps) {
  if (neuron.beta < 0 || neuron.beta > 1)
    throw Error("beta cannot be " + neuron.beta.get_str(), "give a decay from 0 to 1");
  if (neuron.theta <= 0)
    throw Error("theta cannot be " + neuron.theta.get_str(), "give a positive threshold");
  const auto work = [&](std::size_t t) {
    const std::size_t length =
        t * bits(neuron.beta) + bits(neuron.theta) + bits(neuron.initial_potential);
    return t * t * t * length * (1 + length / 4096);
  };
  std::size_t most = max_neuron_steps;
  while (most > 1 && work(most) > max_work) --most;
  if (steps == 0 || steps > most) {
    throw Error(fmt::format("cannot follow this neuron for {}; the limit is {}",
                            counted(steps, "step"), most),
                "use fewer steps, or a beta with fewer digits");
  }
}

NeuronConstants<Rational> constants_of(const Neuron& neuron) {
  return {.voltage_decay = neuron.beta,
          .initial_voltage = neuron.initial_potential,
          .reset = neuron.reset,
          .threshold = neuron.theta};
}

}  // namespace

Breakpoints breakpoints(const Neuron& neuron, std::size_t steps) {
  check(neuron, steps);
  auto table = train_table<std::bitset<max_neuron_steps>>(constants_of(neuron), steps, Rational(0));
  Breakpoints result{std::move(table.breakpoints)};
  for (const auto& train : table.trains) {
    std::string& text = result.trains.emplace_back();
    for (std::size_t step = 0; step < steps; ++step) text += train[step] ? '1' : '0';
  }
  return result;
}

Shifts shifts(const Neuron& neuron, const Rational& drive, std::size_t steps) {
  check(neuron, steps);
  Shifts result;
  SymbolicState<DriveLine<Rational>> state{{}, {0, neuron.initial_potential}};
  const auto fires = [&](Meeting meeting, const DriveLine<Rational>& v) {
    const bool reached = v.slope * drive + v.offset >= neuron.theta;
    if (meeting == Meeting::owed) return reached;
    result.values.emplace_back((neuron.theta - v.offset) / v.slope);
    result.train += reached ? '1' : '0';
    return reached;
  };
  for (std::size_t step = 0; step < steps; ++step)
    step_symbolic(constants_of(neuron), {1, 0}, state, fires);
  return result;
}

}  // namespace lifc::theory
