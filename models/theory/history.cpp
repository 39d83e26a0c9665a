#include "models/theory/history.h"

#include <set>

#include "runtime/base/interrupt.h"

namespace lifc::theory {
namespace {

void trace_sources(const Network& network, std::vector<Wiring>& wiring, std::size_t population) {
  std::set<std::size_t> seen;
  std::vector<std::size_t> open{population};
  while (!open.empty()) {
    const std::size_t target = open.back();
    open.pop_back();
    for (const FloatProjection* projection : wiring[target].incoming) {
      const std::size_t source = projection->source;
      if (!seen.insert(source).second) continue;
      if (is_input(source)) {
        wiring[population].analog = true;
      } else if (network.populations[source].firing) {
        wiring[population].spike_sources.push_back(source);
      } else {
        open.push_back(source);
      }
    }
  }
}

}  // namespace

History::History(const Network& network, const Plane& plane, std::size_t steps)
    : network_(network),
      plane_(plane),
      steps_(steps),
      frames_(plane.origin.size() / network.input_size()),
      wiring_(network.populations.size()) {
  for (const FloatProjection& projection : network.projections)
    wiring_[projection.target].incoming.push_back(&projection);
  for (std::size_t p = 0; p < wiring_.size(); ++p) {
    wiring_[p].first = neurons_;
    neurons_ += network.populations[p].size;
    trace_sources(network, wiring_, p);
  }
  spikes_.resize(neurons_ * steps);
}

const ExactAffine& History::input_sum(const FloatProjection& projection, std::size_t frame,
                                      std::size_t neuron) {
  const auto number = static_cast<std::size_t>(&projection - network_.projections.data());
  const auto [entry, is_new] = input_sums_.try_emplace({number * frames_ + frame, neuron});
  ExactAffine& sum = entry->second;
  if (!is_new) return sum;
  const std::size_t first = frame * network_.input_size();
  // A double holds the product of two floats exactly.
  for_each_synapse(projection.weights, neuron, [&](std::size_t source, double weight) {
    sum.terms[0] += Rational(weight * plane_.x_end[first + source]);
    sum.terms[1] += Rational(weight * plane_.y_end[first + source]);
    sum.add_constant(weight * plane_.origin[first + source]);
  });
  sum.terms[0] -= sum.terms[constant_term];
  sum.terms[1] -= sum.terms[constant_term];
  return sum;
}

ExactAffine History::summed_projections(const Place& place) {
  ExactAffine sum;
  for (const FloatProjection* projection : wiring_[place.population].incoming) {
    if (place.step < projection->delay_steps) continue;
    const std::size_t then = place.step - projection->delay_steps;
    const std::size_t source = projection->source;
    if (is_input(source)) {
      sum.add(input_sum(*projection, then % frames_, place.neuron));
      continue;
    }
    const bool fires = network_.populations[source].firing.has_value();
    for_each_synapse(projection->weights, place.neuron, [&](std::size_t j, double weight) {
      if (fires) {
        sum.add_constant(weight * spikes({then, source, j}));
      } else if (weight != 0) {
        ExactAffine message = state_before({then + 1, source, j}).voltage;
        message.scale(weight);
        sum.add(message);
      }
    });
  }
  return sum;
}

SymbolicState<ExactAffine> History::state_before(const Place& place) {
  const FloatPopulation& population = network_.populations[place.population];
  const bool lasts = !population.firing && wiring_[place.population].spike_sources.empty();
  States& known = (lasts ? lasting_ : passing_)[{place.population, place.neuron}];
  if (known.empty())
    known.emplace_back().voltage.add_constant(population.voltage.initial[place.neuron]);
  while (known.size() <= place.step) {
    throw_if_interrupted();
    const Place now{known.size() - 1, place.population, place.neuron};
    SymbolicState<ExactAffine> state = known.back();
    step_affine(population, now.neuron, now.step, summed_projections(now), state,
                [&](Meeting meeting, const ExactAffine&) { return spikes(now, meeting); });
    known.push_back(std::move(state));
  }
  return known[place.step];
}

ExactAffine History::compared_potential(const Place& place, Meeting meeting) {
  passing_.clear();
  SymbolicState<ExactAffine> state = state_before(place);
  if (meeting == Meeting::owed) return state.voltage;
  ExactAffine compared;
  step_affine(network_.populations[place.population], place.neuron, place.step,
              summed_projections(place), state, [&](Meeting now, const ExactAffine& potential) {
                compared = potential;
                return spikes(place, now);
              });
  return compared;
}

std::vector<SymbolicState<ExactAffine>> History::states(std::size_t population,
                                                        std::size_t neuron) {
  passing_.clear();
  States all;
  all.reserve(steps_);
  for (std::size_t step = 1; step <= steps_; ++step)
    all.push_back(state_before({step, population, neuron}));
  return all;
}

}  // namespace lifc::theory
