#pragma once

#include <algorithm>
#include <cstddef>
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
  return population != from_input && !network.populations[population].firing &&
         std::ranges::any_of(network.projections, [&](const FloatProjection& projection) {
           return projection.source == population;
         });
}

/// Returns whether nothing of one step's voltage reaches the next.
inline bool forgets_voltage(const FloatPopulation& population) {
  return std::ranges::max(population.voltage_decay) == 0;
}

}  // namespace lifc
