#include <fmt/format.h>

#include <cmath>

#include "models/construct/builder.h"
#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/limits.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc::construct {
namespace {

using nir::NodeType;

/// Returns what remains in a potential of a drive of 1, `age` steps later.
double response(const FloatPopulation& neurons, std::size_t i, std::size_t age) {
  const double beta = neurons.voltage.keep[i];
  if (!neurons.current) return std::pow(beta, age);
  double sum = 0;
  for (std::size_t k = 0; k <= age; ++k)
    sum += std::pow(neurons.current_keep(i), k) * std::pow(beta, age - k);
  return sum;
}

/// Returns what a neuron's own spike adds to its potential `age` steps later, for an age from 1.
double reset_response(const FloatPopulation& neurons, std::size_t i, std::size_t age) {
  if (!neurons.firing || neurons.firing->reset == Reset::none) return 0;
  const bool delayed = neurons.firing->reset == Reset::subtract_delayed;
  return -neurons.firing->threshold[i] * std::pow(neurons.voltage.keep[i], age - (delayed ? 1 : 0));
}

/// Returns the part of a potential in step `now` that no input or spike affects.
double constant_part(const FloatPopulation& neurons, std::size_t i, std::size_t now) {
  const double beta = neurons.voltage.keep[i];
  const float start = neurons.voltage.initial[i];
  double sum = start * std::pow(beta, now + 1);
  for (std::size_t step = 0; step <= now; ++step) {
    sum += neurons.voltage_bias[i] * std::pow(beta, now - step);
    for (const auto& bias : neurons.biases) {
      if (bias.first_step > step) break;
      sum += response(neurons, i, now - step) * neurons.gain[i] * bias.values[i];
    }
  }
  if (const auto& firing = neurons.firing; firing && firing->reset == Reset::subtract_delayed) {
    const float threshold = firing->threshold[i];
    if (start > threshold || (start == threshold && firing->comparison == Comparison::ge))
      sum += reset_response(neurons, i, now + 1);
  }
  return sum;
}

/// Returns the comparison that all neurons share, as a NIR file needs.
Comparison check_neurons(const Network& network) {
  // The other resets are not linear in the spikes.
  constexpr Features nonlinear =
      feature::reset(Reset::zero) | feature::reset(Reset::subtract_no_delay);
  require_features(
      network, feature::float_lif & ~nonlinear, "unrolling",
      "unroll a model with one input, and the reset subtract, subtract-delayed or none");
  std::optional<Comparison> comparison;
  for (const FloatPopulation& neurons : network.populations) {
    if (!neurons.firing) continue;
    const FloatFiring& firing = *neurons.firing;
    if (firing.message != Message::spike ||
        comparison.value_or(firing.comparison) != firing.comparison) {
      throw Error(fmt::format("{} does not fire as the Threshold nodes would", quote(neurons.name)),
                  fmt::format("give {}, {} and {} in place of {}", option("dt"), option("reset"),
                              option("fire"), option("from")));
    }
    comparison = firing.comparison;
  }
  return comparison.value_or(Comparison::ge);
}

void check_size(const Network& network, std::size_t steps) {
  check_count("steps", steps, limits::steps);
  const auto t = static_cast<double>(steps);
  const double nodes = t * ((t + 3) * static_cast<double>(network.populations.size()) +
                            static_cast<double>(network.projections.size()) + 1);
  if (nodes + 2 > limits::populations) {
    throw Error(fmt::format("unrolling {} would need up to {:.0f} nodes; the limit is {}",
                            counted(steps, "step"), nodes + 2, limits::populations),
                "use fewer steps");
  }
  double weights =
      std::pow(t * static_cast<double>(network.taps[find_output(network.outputs).tap].size), 2);
  for (const FloatPopulation& neurons : network.populations)
    weights += t * t * static_cast<double>(neurons.size);
  for (const FloatProjection& projection : network.projections) {
    weights += (is_input(projection.source) ? 1 : t) *
               static_cast<double>(target_count(projection.weights)) *
               static_cast<double>(source_count(projection.weights));
  }
  check_weights(weights, "use fewer steps, or a smaller model");
}

class Unroller {
 public:
  explicit Unroller(const Network& network)
      : network_(network), builder_({network.input_size()}), drives_(network.populations.size()) {}

  void add_step(std::size_t now) {
    for (std::size_t p = 0; p < network_.populations.size(); ++p) {
      throw_if_interrupted();
      drives_[p].push_back(add_drive(p, now));
      add_neurons(p, now);
    }
  }

  Model finish(std::size_t steps, Comparison comparison) && {
    const Tap& tap = network_.taps[find_output(network_.outputs).tap];
    std::vector<std::string> rows;
    for (std::size_t step = 0; step < steps; ++step) {
      for (const TapPart& part : tap.parts) {
        const std::size_t size = part.positions.size();
        nir::Tensor place = zero_matrix(steps * tap.size, size);
        for (std::size_t i = 0; i < size; ++i)
          place.values[(step * tap.size + part.positions[i]) * size + i] = 1;
        rows.push_back(add_linear(std::move(place), neurons_name(part.population, step)));
      }
    }
    Model model = std::move(builder_).finish({.dt = 1, .comparison = comparison, .steps = 1}, rows);
    // They only say that the last steps of delayed paths cannot reach the output.
    model.warnings.clear();
    return model;
  }

 private:
  /// The number keeps names apart that the model repeats.
  std::string neurons_name(std::size_t p, std::size_t step) const {
    return fmt::format("{} {} at {}", p + 1, network_.populations[p].name, step + 1);
  }

  std::string add_linear(nir::Tensor weight, const std::string& source) {
    nir::Node node{fmt::format("linear{}", ++helpers_), NodeType::linear};
    node.fields.emplace("weight", std::move(weight));
    return builder_.add(std::move(node), {source});
  }

  std::string add_projection(std::size_t k, const std::string& source) {
    std::string& name = products_[{k, source}];
    if (!name.empty()) return name;
    const FloatProjection& projection = network_.projections[k];
    const FloatPopulation& target = network_.populations[projection.target];
    const std::size_t columns = source_count(projection.weights);
    nir::Tensor weight = zero_matrix(target.size, columns);
    for (std::size_t i = 0; i < target.size; ++i) {
      for_each_synapse(projection.weights, i, [&](std::size_t j, double value) {
        weight.values[i * columns + j] += value * target.gain[i];
      });
    }
    return name = add_linear(std::move(weight), source);
  }

  /// Returns the nodes whose sum is the population's drive in this step, without its bias.
  std::vector<std::string> add_drive(std::size_t p, std::size_t now) {
    std::vector<std::string> terms;
    for (std::size_t k = 0; k < network_.projections.size(); ++k) {
      const FloatProjection& projection = network_.projections[k];
      if (projection.target != p || projection.delay_steps > now) continue;
      terms.push_back(
          add_projection(k, is_input(projection.source)
                                ? "input"
                                : neurons_name(projection.source, now - projection.delay_steps)));
    }
    if (terms.empty()) {
      // Every node needs an edge, even before any signal can arrive.
      const std::size_t size = network_.populations[p].size;
      const std::string nothing = add_linear(zero_matrix(1, network_.input_size()), "input");
      terms.push_back(add_linear(zero_matrix(size, 1), nothing));
    }
    return terms;
  }

  void add_neurons(std::size_t p, std::size_t now) {
    const FloatPopulation& neurons = network_.populations[p];
    const auto per_neuron = [&](auto function, std::size_t argument) {
      std::vector<double> values(neurons.size);
      for (std::size_t i = 0; i < neurons.size; ++i) values[i] = function(neurons, i, argument);
      return values;
    };
    std::vector<std::string> terms = drives_[p][now];
    const auto add_term = [&](std::vector<double> factors, const std::vector<std::string>& from) {
      const nir::Tensor scale = nir::list(std::move(factors));
      if (scale.is_all(0)) return;
      terms.push_back(builder_.add(
          {fmt::format("scale{}", ++helpers_), NodeType::scale, {{"scale", scale}}}, from));
    };
    for (std::size_t step = 0; step < now; ++step) {
      add_term(per_neuron(response, now - step), drives_[p][step]);
      add_term(per_neuron(reset_response, now - step), {neurons_name(p, step)});
    }
    std::vector<double> constants = per_neuron(constant_part, now);
    if (!neurons.firing) {
      builder_.add(memoryless_sum(neurons_name(p, now), std::move(constants)), terms);
      return;
    }
    for (std::size_t i = 0; i < neurons.size; ++i)
      constants[i] = neurons.firing->threshold[i] - constants[i];
    builder_.add({neurons_name(p, now), NodeType::threshold, {{"threshold", nir::list(constants)}}},
                 terms);
  }

  const Network& network_;
  Builder builder_;
  /// By population and step.
  std::vector<std::vector<std::vector<std::string>>> drives_;
  /// By projection and source node, so that the constant input is weighted once.
  std::map<std::pair<std::size_t, std::string>, std::string> products_;
  std::size_t helpers_ = 0;
};

}  // namespace

Model unrolled(const Network& network, std::size_t steps) {
  validate(network);
  const Comparison comparison = check_neurons(network);
  check_size(network, steps);
  Unroller unroller(network);
  for (std::size_t step = 0; step < steps; ++step) unroller.add_step(step);
  return std::move(unroller).finish(steps, comparison);
}

}  // namespace lifc::construct
