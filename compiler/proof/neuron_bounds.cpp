#include "compiler/proof/neuron_bounds.h"

namespace lifc::proof {

void reconcile(NeuronBounds& bounds) {
  std::vector<Range>& totals = bounds.totals;
  for (std::size_t t = 0; t < totals.size(); ++t)
    totals[t] = overlap(totals[t], (t > 0 ? totals[t - 1] : Range{}) + bounds.states[t].message);
  for (std::size_t t = totals.size() - 1; t > 0; --t)
    totals[t - 1] = overlap(totals[t - 1], totals[t] - bounds.states[t].message);
  for (std::size_t t = 0; t < totals.size(); ++t) {
    Range& message = bounds.states[t].message;
    message = overlap(message, totals[t] - (t > 0 ? totals[t - 1] : Range{}));
  }
}

double largest_message(const NeuronBounds& bounds) {
  std::int64_t largest = 0;
  for (const StateRange& state : bounds.states)
    largest = std::max(largest, state.message.magnitude());
  return real(largest);
}

bool clears_later(const Population& population, std::size_t steps) {
  const auto& clearing = population.clearing;
  return clearing &&
         (clearing->offset_steps > 0 ? clearing->offset_steps : clearing->period_steps) < steps;
}

std::vector<RealRange> bias_currents(const Population& population, std::size_t neuron,
                                     const std::vector<BoundedInput>& links, std::size_t steps,
                                     RoundingMargin& margin) {
  const double unit = std::exp2(population.drive_shift);
  double floored = 0;
  for (const BoundedInput& link : links) floored += link.projection->shift < 0 ? unit : 0;
  margin.add_term(floored);
  for (const auto& bias : population.biases) margin.add_term(unit * bias.values[neuron]);
  const auto& stage = population.current;
  const double decay = stage ? decay_of(*stage, neuron) : 0;
  const double start = stage && !clears_at(population, 0) ? stage->initial[neuron] : 0;
  const double rounded = stage ? 1 : 0;
  std::vector<RealRange> currents(steps);
  RealRange current{start, start};
  for (std::size_t t = 0; t < steps; ++t) {
    const double bias = unit * real(bias_at<std::int64_t>(population, neuron, t));
    currents[t] = current = {decay * current.low + bias - floored - rounded,
                             decay * current.high + bias + rounded};
  }
  return currents;
}

}  // namespace lifc::proof
