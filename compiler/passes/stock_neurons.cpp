#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "compiler/passes/edit.h"
#include "compiler/passes/passes.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

float spikes_at(const FloatFiring& firing, std::size_t i, float potential) {
  const float threshold = firing.threshold[i];
  if (firing.comparison == Comparison::gt ? potential <= threshold : potential < threshold)
    return 0;
  return firing.message == Message::count ? std::floor(potential / threshold) : 1;
}

/// Adds `values` to the drive in one step only.
void add_pulse(FloatPopulation& population, std::size_t step, const std::vector<float>& values) {
  add_bias(population, step, values);
  add_bias(population, step + 1, per_neuron(values.size(), [&](auto i) { return -values[i]; }));
}

void add_diagonal(Network& network, const std::string& name, std::size_t source, std::size_t target,
                  const std::vector<float>& weights) {
  network.projections.push_back({name, source, target, 1, diagonal(weights)});
}

/// Moves the current into a relay: c = alpha c' + I there, and v = beta v' + I + alpha c' here.
/// Both receive the whole drive, so no path and no loop grows longer.
void split_off_current(Network& network, std::size_t index, Notes& notes) {
  FloatPopulation& population = network.populations[index];
  const std::vector<float> alpha = std::exchange(population.current_decay, {});
  if (std::ranges::max(alpha) == 0) return;
  FloatPopulation relay = junction(population.name + "/current", population.size);
  relay.biases = population.biases;
  const std::size_t relay_index = network.populations.size();
  std::size_t weights = 2 * population.size;
  for (std::size_t k = 0, count = network.projections.size(); k < count; ++k) {
    if (network.projections[k].target != index) continue;
    FloatProjection copy = network.projections[k];
    copy.target = relay_index;
    weights += stored_values(copy.weights).size();
    network.projections.push_back(std::move(copy));
  }
  add_diagonal(network, relay.name, relay_index, relay_index, alpha);
  add_diagonal(network, relay.name, relay_index, index, alpha);
  notes.push_back(fmt::format(
      "the synaptic current of {} lives in a relay, which costs {} and {} more, and up to {} per "
      "step; its decay is rounded like a weight",
      quote(population.name), counted(population.size, "neuron"), counted(weights, "weight"),
      counted(population.size, "graded spike")));
  network.populations.push_back(std::move(relay));
}

/// Replaces a subtracting reset with a synapse from each neuron to itself. The voltage is then the
/// model's potential before this step's reset.
void subtract_by_feedback(Network& network, std::size_t index) {
  FloatPopulation& population = network.populations[index];
  FloatFiring& firing = *population.firing;
  const bool delayed = firing.reset == Reset::subtract_delayed;
  add_diagonal(network, population.name + "/reset", index, index,
               per_neuron(population.size, [&](auto i) {
                 return -firing.threshold[i] * (delayed ? 1 : population.voltage_decay[i]);
               }));
  if (delayed) {
    add_pulse(population, 0, per_neuron(population.size, [&](auto i) {
                return -firing.threshold[i] * spikes_at(firing, i, population.initial_voltage[i]);
              }));
  } else {
    edit_taps(network, index, [&](TapPart& part) {
      for (std::size_t i = 0; i < population.size; ++i) {
        part.spike_gain[i] -= part.gain[i] * firing.threshold[i];
      }
    });
  }
  firing.reset = Reset::none;
}

/// Shifts the potential so that a reset leads to zero and no threshold is below zero.
void shift_potential(Network& network, std::size_t index) {
  FloatPopulation& population = network.populations[index];
  FloatFiring& firing = *population.firing;
  const auto shift = per_neuron(population.size, [&](auto i) {
    if (firing.reset == Reset::zero) return -firing.reset_value[i];
    return std::max(-2 * firing.threshold[i], 0.0F);
  });
  for (std::size_t i = 0; i < population.size; ++i) {
    if (firing.reset == Reset::zero && firing.threshold[i] < firing.reset_value[i]) {
      throw Error(
          fmt::format("neuron {} of {} has the threshold {}, below its reset value {}; "
                      "this target's neuron cannot reset to above its threshold",
                      i, quote(population.name), firing.threshold[i], firing.reset_value[i]),
          "keep thresholds above the reset value in training, or choose another target");
    }
    population.voltage_bias[i] += (1 - population.voltage_decay[i]) * shift[i];
    population.initial_voltage[i] += shift[i];
    firing.threshold[i] += shift[i];
    firing.reset_value[i] = 0;
  }
  edit_taps(network, index, [&](TapPart& part) {
    for (std::size_t i = 0; i < population.size; ++i) part.offset[i] -= part.gain[i] * shift[i];
  });
}

/// Delivers the leak and the initial potential as drive, since state is cleared to zero. Where the
/// drive passes a current stage, each step takes back what that stage would carry over.
void move_constants_to_drive(FloatPopulation& population) {
  const std::size_t size = population.size;
  const auto leak = std::exchange(population.voltage_bias, std::vector<float>(size));
  const auto start = per_neuron(
      size, [&](auto i) { return population.voltage_decay[i] * population.initial_voltage[i]; });
  std::ranges::fill(population.initial_voltage, 0.0F);
  add_bias(population, 0, leak);
  add_pulse(population, 0, start);
  if (!population.has_current()) return;
  const std::vector<float>& alpha = population.current_decay;
  add_bias(population, 1, per_neuron(size, [&](auto i) { return -alpha[i] * leak[i]; }));
  add_pulse(population, 1, per_neuron(size, [&](auto i) { return -alpha[i] * start[i]; }));
}

/// A spike zeroes the voltage but not the current, so a potential that must outlast it lives there.
void keep_potential_in_current(Network& network, std::size_t index) {
  FloatPopulation& population = network.populations[index];
  population.current_decay =
      std::exchange(population.voltage_decay, std::vector<float>(population.size));
  population.firing->reset = Reset::zero;
  edit_taps(network, index, [](TapPart& part) { part.variable = Variable::current; });
}

/// A relay remembers through a synapse to itself.
void make_relay(Network& network, std::size_t index, Notes& notes) {
  FloatPopulation& population = network.populations[index];
  if (forgets_voltage(population)) return;
  add_diagonal(network, population.name + "/decay", index, index,
               std::exchange(population.voltage_decay, std::vector<float>(population.size)));
  notes.push_back(
      fmt::format("{} sends its potential on, so it is a relay whose decay is rounded "
                  "like a weight",
                  quote(population.name)));
}

}  // namespace

StockForm stock_form(const Network& network, std::size_t population) {
  const FloatPopulation& neurons = network.populations[population];
  const bool graded = sends_graded(network, population);
  const bool outlasts_spike = neurons.firing && neurons.firing->reset != Reset::zero;
  return {neurons.has_current() && (graded || outlasts_spike), graded, outlasts_spike};
}

void lower_to_stock_neurons(Network& network, Notes& notes) {
  for (std::size_t p = 0, count = network.populations.size(); p < count; ++p) {
    const StockForm form = stock_form(network, p);
    if (form.current_in_relay) split_off_current(network, p, notes);
    if (form.voltage_in_current && network.populations[p].firing->reset != Reset::none) {
      subtract_by_feedback(network, p);
    }
    if (network.populations[p].firing) shift_potential(network, p);
    move_constants_to_drive(network.populations[p]);
    if (form.voltage_in_current) keep_potential_in_current(network, p);
    if (form.voltage_in_relay) make_relay(network, p, notes);
  }
  sort_populations(network);
}

}  // namespace lifc
