#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/program/vocabulary.h"
#include "runtime/program/weights.h"

namespace lifc {

/// Refuses what one part of a model lacks.
struct Checker {
  /// Comes before each fault.
  std::string lead;
  std::string help;

  void require(bool holds, std::string_view fault) const {
    if (!holds) throw Error(lead + std::string(fault), help);
  }
  void require_within(std::int64_t value, Range range, std::string_view field) const;
  template <class T>
  void require_within(const std::vector<T>& values, Range range, std::string_view field) const {
    if (values.empty()) return;
    require_within(std::ranges::min(values), range, field);
    require_within(std::ranges::max(values), range, field);
  }
};

// Each of these returns what is wrong, or an empty string.

std::string geometry_fault(const ConvGeometry& geometry);

/// Defined for float and std::int16_t.
template <class T>
std::string weights_fault(const Weights<T>& weights, std::size_t targets, std::size_t sources);

std::string tap_fault(const Tap& tap, const std::vector<std::size_t>& population_sizes);

/// The checks that a network and a program share. `part(label)` gives a part's checker.
template <class Model>
void check_structure(const Model& model, Checker (*part)(const std::string&)) {
  const Checker whole = part("the network");
  whole.require(!model.inputs.empty() && model.inputs.size() < limits::inputs,
                "it has no input, or too many");
  for (const auto& input : model.inputs) {
    whole.require(limits::product(input.shape, limits::neurons).value_or(0) > 0,
                  "its input is empty or above the size limit");
  }
  std::vector<std::size_t> sizes;
  for (const auto& population : model.populations) {
    const Checker own = part("population " + quote(population.name));
    own.require(population.size > 0 && population.size <= limits::neurons,
                "its size is zero or above the limit");
    for_each_per_neuron(population, [&](const auto& values) {
      own.require(values.size() == population.size, "it does not have one value per neuron");
    });
    std::size_t earliest = 0;
    for (const auto& bias : population.biases) {
      own.require(bias.first_step >= earliest, "its biases are out of order");
      earliest = bias.first_step + 1;
    }
    const auto& firing = population.firing;
    own.require(
        !firing || firing->message == Message::spike || std::ranges::min(firing->threshold) > 0,
        "several spikes a step need positive thresholds");
    own.require(!firing || firing->max_spikes.value_or(1) > 0, "its cap on spikes is not positive");
    if (const auto& adaptation = population.adaptation) {
      own.require(firing && firing->reset == Reset::none && firing->message == Message::spike,
                  "adaptation needs single spikes, and no reset but its own");
      std::set<std::tuple<TermTarget, TermSource, bool>> kinds;
      for (const auto& term : adaptation->terms)
        own.require(kinds.emplace(term.to, term.from, term.after_spike).second,
                    "a term is repeated");
    }
    sizes.push_back(population.size);
  }
  for (const auto& projection : model.projections) {
    const Checker own = part("projection " + quote(projection.name));
    own.require(
        projection.target < sizes.size() && (projection.source < sizes.size() ||
                                             input_index(projection.source) < model.inputs.size()),
        "it joins a missing population");
    own.require(projection.delay_steps <= limits::steps, "its delay is above the limit");
    own.require(projection.delay_steps > 0 || is_input(projection.source) ||
                    projection.source < projection.target,
                "without delay it must lead to a later population");
    const std::string fault = weights_fault(projection.weights, sizes[projection.target],
                                            source_size(model, projection.source));
    own.require(fault.empty(), fault);
  }
  for (const Tap& tap : model.taps) {
    const std::string fault = tap_fault(tap, sizes);
    part("node " + quote(tap.name)).require(fault.empty(), fault);
  }
  whole.require(!model.outputs.empty(), "its output is missing");
  for (const Output& output : model.outputs) {
    whole.require(output.tap < model.taps.size(), "its output is missing");
    const std::size_t classes = output.classes.value_or(1);
    whole.require(classes > 0 && model.taps[output.tap].size % classes == 0,
                  "its classes do not divide its outputs");
  }
}

}  // namespace lifc
