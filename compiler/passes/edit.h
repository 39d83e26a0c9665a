#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <vector>

#include "models/network/network.h"

// Small queries and edits that several passes share.

namespace lifc {

/// Returns the vector of value_at(0) to value_at(size - 1).
template <class ValueAt>
std::vector<float> per_neuron(std::size_t size, ValueAt value_at) {
  std::vector<float> values(size);
  for (std::size_t i = 0; i < size; ++i) values[i] = static_cast<float>(value_at(i));
  return values;
}

/// Calls edit(part) for each tap's part that reads the population.
template <class Edit>
void edit_taps(Network& network, std::size_t population, Edit edit) {
  for (Tap& tap : network.taps) {
    for (TapPart& part : tap.parts) {
      if (part.population == population) edit(part);
    }
  }
}

/// Returns whether the population's messages are voltages that some projection carries.
inline bool sends_graded(const Network& network, std::size_t population) {
  return !is_input(population) && !network.populations[population].firing &&
         std::ranges::any_of(network.projections, [&](const FloatProjection& projection) {
           return projection.source == population;
         });
}

/// Returns whether the projection takes each neuron's spikes back to itself alone, as a reset does.
inline bool is_own_feedback(const Network& network, const FloatProjection& projection) {
  return projection.source == projection.target && network.populations[projection.source].firing &&
         is_diagonal(projection.weights);
}

inline bool sends_counts(const FloatPopulation& population) {
  return population.firing && population.firing->message == Message::count;
}

/// Returns how many consecutive neurons of a population, or values of the input, share a channel of
/// a convolution: 1 if none reads or feeds them.
inline std::size_t channel_size(const Network& network, std::size_t population) {
  std::size_t size = 1;
  for (const FloatProjection& projection : network.projections) {
    const auto* conv = std::get_if<ConvWeights<float>>(&projection.weights);
    if (conv == nullptr) continue;
    const ConvGeometry& g = conv->geometry;
    if (projection.target == population) size = std::lcm(size, g.rows.output * g.columns.output);
    if (projection.source == population) size = std::lcm(size, g.rows.input * g.columns.input);
  }
  return size;
}

/// Returns whether nothing of one step's voltage reaches the next.
inline bool forgets_voltage(const FloatPopulation& population) {
  return std::ranges::max(population.voltage.keep) == 0;
}

/// Returns whether stock neurons can share a threshold only by each being scaled to it. Where the
/// voltage has no memory, a voltage bias can move the threshold instead.
inline bool needs_one_threshold(const FloatPopulation& population) {
  return population.form.stock && population.firing && !forgets_voltage(population) &&
         std::ranges::max(population.firing->threshold) > 0;
}

}  // namespace lifc
