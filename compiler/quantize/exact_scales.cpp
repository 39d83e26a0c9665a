#include "compiler/quantize/exact_scales.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/map_weights.h"

#include <algorithm>
#include <cmath>

namespace lifc {
namespace {

/// The relative error of a few float32 operations.
constexpr double noise = 0x1p-22;
/// Beyond this multiple, trained weights would pass for whole ones by chance.
constexpr int most_multiple = 255;
/// Biases and thresholds stay below this many units, so that their noise rounds away.
constexpr double exact_constants = 0x1p20;

bool are_multiples(const std::vector<double>& values, double unit) {
  return std::ranges::all_of(values, [&](double value) {
    return std::abs(value - unit * std::rint(value / unit)) <= noise * std::abs(value);
  });
}

/// Whether a neuron keeps a part of its state: neither nothing, nor as much as the target can.
bool leaks(const FloatPopulation& neurons, std::size_t i, const NumberFormats& formats) {
  const auto keeps_part = [](double decay, const StageFormat& format) {
    return decay > 0 && std::ldexp(decay, format.decay_bits) < format.max_keep;
  };
  return neurons.adaptation || keeps_part(neurons.voltage.keep[i], formats.voltage) ||
         (neurons.current && keeps_part(neurons.current->keep[i], formats.current));
}

/// Consecutive neurons that share a scale.
struct Group {
  /// The largest weight is `multiple` times `unit`, in the model's drive per level of the source.
  double unit = 0;
  int multiple = 1;
  double cap = 0;
  bool has_whole_thresholds = false;
  /// Whether the potentials are always multiples of `unit` as well.
  bool has_whole_potentials = false;
};

/// Prefers a unit that also divides the thresholds, since resets subtract them.
std::optional<Group> find_unit(const std::vector<double>& weights,
                               const std::vector<double>& thresholds, int most) {
  if (weights.empty()) return Group{};
  const double peak = std::ranges::max(weights);
  std::optional<Group> coarsest;
  for (int multiple = 1; multiple <= most; ++multiple) {
    Group group{peak / multiple, multiple};
    if (!are_multiples(weights, group.unit)) continue;
    group.has_whole_thresholds = are_multiples(thresholds, group.unit);
    if (group.has_whole_thresholds) return group;
    if (!coarsest) coarsest = group;
  }
  return coarsest;
}

std::optional<Group> measure_group(const QuantizeContext& context, const FloatPopulation& neurons,
                                   const std::vector<std::size_t>& projections,
                                   const std::vector<double>& caps, std::size_t first,
                                   std::size_t size, int most) {
  std::vector<double> weights;
  std::vector<double> thresholds;
  std::vector<double> biases;
  bool decays = false;
  double cap = caps[first];
  for (std::size_t i = first; i < first + size; ++i) {
    for (const std::size_t k : projections) {
      const FloatProjection& projection = context.network.projections[k];
      const auto add = [&](std::size_t j, double weight) {
        if (weight != 0)
          weights.push_back(std::abs(weight) / context.levels_of(projection.source, j));
      };
      const auto* conv = std::get_if<ConvWeights<float>>(&projection.weights);
      if (conv == nullptr) {
        for_each_synapse(projection.weights, i, add);
        continue;
      }
      // A channel's neurons have one kernel, and are in one group.
      const ConvGeometry& g = conv->geometry;
      const std::size_t positions = g.rows.output * g.columns.output;
      for (std::size_t n = 0; i % positions == 0 && n < g.kernel_size(); ++n) {
        const std::size_t stored = i / positions * g.kernel_size() + n;
        add(first_source(g, stored), conv->values[stored]);
      }
    }
    double constants = 0;
    for (const auto& bias : neurons.biases)
      constants += std::abs(biases.emplace_back(bias.values[i]));
    decays = decays || leaks(neurons, i, context.target.formats);
    if (neurons.firing)
      constants += std::abs(thresholds.emplace_back(neurons.firing->threshold[i]));
    cap = std::min(cap, caps[i]);
    if (constants * cap > exact_constants) cap = exact_constants / constants;
  }
  std::optional<Group> group = find_unit(weights, thresholds, most);
  if (!group) return group;
  group->cap = cap;
  group->has_whole_potentials =
      group->has_whole_thresholds && !decays && are_multiples(biases, group->unit);
  return group;
}

}  // namespace

std::optional<ExactScales> find_exact_scales(const QuantizeContext& context, std::size_t population,
                                             const std::vector<std::size_t>& projections,
                                             const std::vector<double>& caps, std::size_t run) {
  const FloatPopulation& neurons = context.network.populations[population];
  if (projections.empty() || context.graded[population]) return std::nullopt;
  const bool one_threshold = needs_one_threshold(context.network.populations[population]);
  if (one_threshold) {
    const auto [least, most] = std::ranges::minmax(neurons.firing->threshold);
    if (least != most) return std::nullopt;
    run = neurons.size;
  }
  int step = 1;
  int largest = context.grids[projections[0]].largest();
  int shift = context.target.formats.weights.max_shift;
  for (const std::size_t k : projections) {
    step = std::max(step, context.grids[k].step);
    largest = std::min(largest, context.grids[k].largest());
    shift = std::min(shift, context.target.formats.weights.max_shift - context.grids[k].low_bits);
    if (context.has_fixed_shift(context.network.projections[k])) shift = 0;
  }

  const int steps = largest / step;
  std::vector<Group> groups;
  for (std::size_t first = 0; first < neurons.size; first += run) {
    const auto group = measure_group(context, neurons, projections, caps, first, run,
                                     std::min(steps, most_multiple));
    if (!group || (one_threshold && !group->has_whole_thresholds)) return std::nullopt;
    groups.push_back(*group);
    if (group->unit == 0) continue;
    // A negative shift would round the sums.
    shift = std::min(shift, std::ilogb(group->cap * group->unit / step));
    if (shift < 0) return std::nullopt;
  }
  ExactScales result{.shift = shift};
  for (const Group& group : groups) {
    double scale = group.cap;
    if (group.unit > 0) {
      // A power of two also keeps halves and quarters of the unit whole.
      const double least = std::ldexp(step, shift) / group.unit;
      const double room = std::min(group.cap / least, 1.0 * steps / group.multiple);
      scale = std::ldexp(least, std::max(std::ilogb(room), 0));
    }
    result.scales.insert(result.scales.end(), run, scale);
    result.lattice.insert(result.lattice.end(), run,
                          group.has_whole_potentials ? group.unit * scale : 0);
  }
  return result;
}

}  // namespace lifc
