#include "compiler/proof/propagate.h"

#include <fmt/format.h>

#include "compiler/proof/filtered_trains.h"
#include "compiler/proof/reset_windows.h"
#include "compiler/proof/steady_trains.h"
#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/text.h"

namespace lifc::proof {
namespace {

/// Whether a population that receives the same in every step also sends the same.
bool is_memoryless(const Population& population, const Incoming& incoming) {
  const auto forgets = [](const Stage& stage) { return std::ranges::max(stage.keep) == 0; };
  return !population.firing && incoming.feedback.empty() && forgets(population.voltage) &&
         (!population.current || forgets(*population.current)) &&
         (population.biases.empty() || population.biases.back().first_step == 0);
}

/// Returns what the links bring to a neuron in each step.
std::vector<Range> arrivals(const std::vector<BoundedInput>& links, std::size_t neuron,
                            std::size_t steps, bool& wraps) {
  std::vector<Range> arriving(steps);
  for (const auto& [projection, source, lag] : links) {
    std::vector<RangeSum> sums(source->steady ? 1 : steps - lag);
    const std::vector<NeuronBounds>& senders = source->neurons;
    for_each_synapse(projection->weights, neuron, [&](std::size_t j, std::int64_t weight) {
      for (std::size_t t = 0; t < sums.size(); ++t)
        sums[t] += interval_cast<__int128_t>(senders[j].states[t].message * weight);
    });
    Range term;
    for (std::size_t t = 0; t + lag < steps; ++t) {
      if (t < sums.size()) term = term_of(sums[t], projection->shift, wraps);
      arriving[t + lag] = arriving[t + lag] + term;
    }
  }
  return arriving;
}

LayerBounds bound_layer(const Population& population, const Incoming& incoming,
                        const std::vector<BoundedInput>& links, std::size_t steps) {
  const bool steady_drive = std::ranges::all_of(
      links, [](const BoundedInput& link) { return link.source->steady && link.lag_steps == 0; });
  LayerBounds layer{.steady = steady_drive && is_memoryless(population, incoming)};
  FilteredTrains filtered(population, incoming, links, steps);
  ResetWindows windows(population, incoming, links, steps);
  for (std::size_t i = 0; i < population.size; ++i) {
    throw_if_interrupted();
    bool wraps = false;
    const std::vector<Range> arriving = arrivals(links, i, steps, wraps);
    if (steady_drive && population.firing) {
      if (auto table = tabulate_trains(population, incoming, i, arriving[0], steps)) {
        layer.neurons.push_back(std::move(*table));
        continue;
      }
    }
    NeuronBounds& bounds = layer.neurons.emplace_back();
    NeuronRanges neuron(population, incoming, i);
    bounds.states.reserve(steps);
    bounds.totals.reserve(steps);
    Range total;
    for (const Range sum : arriving) {
      bounds.states.push_back(neuron.step(sum));
      total = total + bounds.states.back().message;
      bounds.totals.push_back(total);
    }
    const bool can_gain = !layer.steady && !std::ranges::all_of(arriving, &Range::is_point);
    if (!can_gain || wraps || neuron.may_overflow()) continue;
    filtered.tighten(i, bounds);
    if (windows.applies() && !bounds.totals.back().is_point()) windows.tighten(i, bounds);
  }
  return layer;
}

}  // namespace

Propagator::Propagator(const Program& program)
    : program_(program), incoming_(incoming_projections(program)) {
  // The bounds below rest on the linearity of these neurons.
  require_features(program, feature::integer_lif | feature::several_inputs, "certify");
  std::vector<bool> placed(incoming_.size());
  const auto missing_source = [&](std::size_t p) -> const Projection* {
    for (const Projection* projection : incoming_[p].others) {
      if (!is_input(projection->source) && !placed[projection->source]) return projection;
    }
    return nullptr;
  };
  while (order_.size() < placed.size()) {
    const std::size_t before = order_.size();
    std::size_t waiting = 0;
    for (std::size_t p = 0; p < placed.size(); ++p) {
      if (placed[p]) continue;
      if (missing_source(p) != nullptr) {
        waiting = p;
        continue;
      }
      placed[p] = true;
      order_.push_back(p);
    }
    if (order_.size() > before) continue;
    // Walking back this far must end within a loop.
    for (std::size_t k = 0; k < placed.size(); ++k) waiting = missing_source(waiting)->source;
    if (has_copies(program, waiting)) {
      throw Error(fmt::format("certify does not cover the copies by which {} sends several spikes "
                              "a step",
                              quote(program.populations[waiting].name)),
                  "compile for a target whose neurons count spikes, such as spinnaker2");
    }
    throw Error(fmt::format("certify covers feed-forward networks, but {} lies on a recurrent loop",
                            quote(missing_source(waiting)->name)),
                "use 'lifc run' on perturbed samples to test this network; that proves nothing");
  }
}

std::vector<LayerBounds> Propagator::propagate(std::span<const Range> box) const {
  std::vector<LayerBounds> inputs;
  for (const Input& input : program_.inputs) {
    LayerBounds& own = inputs.emplace_back(LayerBounds{.steady = true});
    for (const Range levels : box.first(input.size()))
      own.neurons.push_back({.states = {{.message = levels}}});
    box = box.subspan(input.size());
  }
  std::vector<LayerBounds> layers(order_.size());
  for (const std::size_t p : order_) {
    std::vector<BoundedInput> links;
    for (const Projection* projection : incoming_[p].others) {
      links.push_back({projection,
                       is_input(projection->source) ? &inputs[input_index(projection->source)]
                                                    : &layers[projection->source],
                       static_cast<std::size_t>(lag_steps(program_, *projection))});
    }
    layers[p] = bound_layer(program_.populations[p], incoming_[p], links, program_.most_steps());
  }
  return layers;
}

}  // namespace lifc::proof
