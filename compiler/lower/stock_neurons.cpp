#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/lower/lower.h"
#include "compiler/passes/edit.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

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
  const std::vector<float> alpha = std::exchange(population.current, std::nullopt).value().keep;
  if (std::ranges::max(alpha) == 0) return;
  FloatPopulation relay = junction(population.name + "/current", population.size);
  relay.form = population.form;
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
                 return -firing.threshold[i] * (delayed ? 1 : population.voltage.keep[i]);
               }));
  if (delayed) {
    add_pulse(population, 0, per_neuron(population.size, [&](auto i) {
                return -firing.threshold[i] * firing.spikes_at(i, population.voltage.initial[i]);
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
    population.voltage_bias[i] += (1 - population.voltage.keep[i]) * shift[i];
    population.voltage.initial[i] += shift[i];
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
      size, [&](auto i) { return population.voltage.keep[i] * population.voltage.initial[i]; });
  std::ranges::fill(population.voltage.initial, 0.0F);
  add_bias(population, 0, leak);
  add_pulse(population, 0, start);
  if (!population.current) return;
  const std::vector<float>& alpha = population.current->keep;
  add_bias(population, 1, per_neuron(size, [&](auto i) { return -alpha[i] * leak[i]; }));
  add_pulse(population, 1, per_neuron(size, [&](auto i) { return -alpha[i] * start[i]; }));
}

/// A spike zeroes the voltage but not the current, so a potential that must outlast it lives there.
void keep_potential_in_current(Network& network, std::size_t index) {
  FloatPopulation& population = network.populations[index];
  const std::vector<float> zeros(population.size);
  population.current = {std::exchange(population.voltage.keep, zeros), zeros};
  population.firing->reset = Reset::zero;
  edit_taps(network, index, [](TapPart& part) { part.variable = Variable::current; });
}

/// A relay remembers through a synapse to itself.
void make_relay(Network& network, std::size_t index, Notes& notes) {
  FloatPopulation& population = network.populations[index];
  if (forgets_voltage(population)) return;
  add_diagonal(network, population.name + "/decay", index, index,
               std::exchange(population.voltage.keep, std::vector<float>(population.size)));
  notes.push_back(
      fmt::format("{} sends its potential on, so it is a relay whose decay is rounded "
                  "like a weight",
                  quote(population.name)));
}

void split_by_decay(Network& network, Notes& notes) {
  std::vector<std::vector<std::size_t>> groups;
  for (const FloatPopulation& population : network.populations) {
    const auto decays = [&](std::size_t i) {
      return std::pair(population.current_keep(i), population.voltage.keep[i]);
    };
    std::map<std::pair<float, float>, std::size_t> numbers;
    for (std::size_t i = 0; i < population.size; ++i) numbers[decays(i)] = 0;
    std::size_t next = 0;
    for (auto& [pair, number] : numbers) number = next++;
    auto& own = groups.emplace_back(population.size);
    for (std::size_t i = 0; population.form.stock && i < population.size; ++i)
      own[i] = numbers[decays(i)];
  }
  split_populations(network, groups, "one for each decay", notes);

  groups.assign(network.populations.size(), {});
  for (std::size_t p = 0; p < groups.size(); ++p) {
    const auto& firing = network.populations[p].firing;
    if (!firing || !network.populations[p].form.stock) continue;
    for (const float threshold : firing->threshold) groups[p].push_back(threshold == 0 ? 1 : 0);
  }
  split_populations(network, groups, "since only some of its thresholds are zero", notes);
}

}  // namespace

void lower_to_stock_neurons(Network& network, Notes& notes) {
  for (std::size_t p = 0, count = network.populations.size(); p < count; ++p) {
    const Form form = network.populations[p].form;
    if (!form.stock) continue;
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
  split_by_decay(network, notes);
}

}  // namespace lifc
