#include "compiler/quantize/copies.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/passes/edit.h"
#include "compiler/passes/map_weights.h"
#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/limits.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// Beyond this, the thresholds that an offset can reach leave each too few levels.
constexpr std::uint32_t most_copies = 256;
/// Where nothing shows how many spikes a neuron sends.
constexpr std::uint32_t guessed_copies = 8;

std::vector<std::uint32_t> copies_for(const FloatPopulation& population, const Activity& seen,
                                      bool shares_kernels) {
  std::vector<std::uint32_t> copies(population.size);
  for (std::size_t i = 0; i < population.size; ++i) {
    const double spikes = 1.25 * seen.voltage[i].high / population.firing->threshold[i];
    copies[i] = static_cast<std::uint32_t>(std::clamp<double>(spikes, 1, most_copies));
  }
  // A convolution's copies are further channels, so all its neurons have as many. Elsewhere a quiet
  // neuron may yet do what most do.
  std::vector<std::uint32_t> sorted = copies;
  std::ranges::sort(sorted);
  const std::uint32_t usual = sorted[sorted.size() * (shares_kernels ? 99 : 49) / 100];
  for (std::uint32_t& count : copies) count = shares_kernels ? usual : std::max(count, usual);
  return copies;
}

/// Copies are whole repeats of the channels.
Weights<std::int16_t> repeat_weights(const Weights<std::int16_t>& weights,
                                     const NeuronList& targets, const NeuronList& sources) {
  const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&weights);
  if (conv == nullptr) return pick_synapses(weights, targets, sources);
  const ConvGeometry& g = conv->geometry;
  return pick_channels(*conv, whole_channels(targets, g.targets() / g.out_channels),
                       whole_channels(sources, g.sources() / g.in_channels));
}

}  // namespace

SpikeLimits count_copies(const Network& network, const Profile* measured, Notes& notes) {
  SpikeLimits limits(network.populations.size());
  std::vector<double> factors(limits.size(), 1.0);
  for (std::size_t p = 0; p < limits.size(); ++p) {
    const FloatPopulation& population = network.populations[p];
    if (!population.form.stock || !sends_counts(population)) continue;
    limits[p] = measured != nullptr
                    ? copies_for(population, measured->populations[p], channel_size(network, p) > 1)
                    : std::vector(population.size, guessed_copies);
    if (const auto cap = population.firing->max_spikes) {
      // Without memory, no spike can wait.
      const bool forgets = forgets_voltage(population);
      for (std::uint32_t& copies : limits[p])
        copies = std::min<std::uint32_t>(forgets ? most_copies : copies, *cap);
    }
    const std::size_t total = std::accumulate(limits[p].begin(), limits[p].end(), std::size_t{0});
    factors[p] = static_cast<double>(total) / static_cast<double>(population.size);
    if (total == population.size) continue;
    notes.push_back(fmt::format(
        "{} sends up to {} spikes a step through copies of its neurons, which costs {} more{}",
        quote(population.name), std::ranges::max(limits[p]),
        counted(total - population.size, "neuron"),
        std::cmp_equal(std::ranges::min(limits[p]), population.firing->max_spikes.value_or(0))
            ? ""
            : "; further spikes wait for the next step"));
  }
  double weights = 0;
  for (const FloatProjection& projection : network.projections) {
    weights += static_cast<double>(stored_values(projection.weights).size()) *
               factors[projection.target] *
               (is_input(projection.source) ? 1 : factors[projection.source]);
    if (weights <= limits::weights) continue;
    throw Error(fmt::format("with the copies that send several spikes a step, {} takes the network "
                            "above the limit of {} weights",
                            quote(projection.name), limits::weights),
                fmt::format("check {}, train with fewer spikes a step, or choose another target",
                            option("input-scale")));
  }
  return limits;
}

NeuronList originals_of(const QuantizeContext& context, std::size_t population) {
  NeuronList originals(source_size(context.network, population));
  std::iota(originals.begin(), originals.end(), 0U);
  if (is_input(population)) return originals;
  std::size_t begin = 0;
  for (std::uint32_t copy = 2; begin < originals.size(); ++copy) {
    for (const std::size_t end = originals.size(); begin < end; ++begin) {
      const std::uint32_t neuron = originals[begin];
      if (context.copies_of(population, neuron) >= copy) originals.push_back(neuron);
    }
  }
  return originals;
}

void connect_copies(const QuantizeContext& context, Program& program) {
  const auto has_copies = [&](std::size_t p) {
    return !is_input(p) && program.populations[p].size > context.network.populations[p].size;
  };
  for (Projection& projection : program.projections) {
    if (!has_copies(projection.source) && !has_copies(projection.target)) continue;
    throw_if_interrupted();
    projection.weights =
        repeat_weights(projection.weights, originals_of(context, projection.target),
                       originals_of(context, projection.source));
  }
  for (Tap& tap : program.taps) {
    for (TapPart& part : tap.parts) {
      // Every copy's spikes count, and the first holds the potential.
      const NeuronList originals = originals_of(context, part.population);
      pick(part.positions, originals);
      pick(part.spike_gain, originals);
      part.gain.resize(originals.size());
      part.offset.resize(originals.size());
    }
  }
}

}  // namespace lifc
