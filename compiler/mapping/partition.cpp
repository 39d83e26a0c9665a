#include <fmt/format.h>
#include <array>
#include <utility>

#include "backends/target/links.h"
#include "compiler/mapping/mapping.h"
#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// Grows one core's load a neuron at a time.
class Filler {
 public:
  Filler(const Program& program, std::size_t population, const CoreLimits& limits)
      : program_(program), limits_(limits), load_{population} {
    for (std::size_t k = 0; k < program.projections.size(); ++k) {
      if (program.projections[k].target != population) continue;
      load_.projections.push_back({k});
      last_seen_.emplace_back(source_count(program.projections[k].weights));
    }
  }

  void start(std::size_t first_neuron) {
    ++serial_;
    load_.first_neuron = first_neuron;
    load_.neurons = 0;
    for (ProjectionLoad& part : load_.projections) part = {part.projection};
  }

  /// Adds a neuron, whether or not that fits.
  const CoreLoad& grow() {
    const std::size_t neuron = load_.first_neuron + load_.neurons++;
    for (std::size_t k = 0; k < load_.projections.size(); ++k) {
      ProjectionLoad& part = load_.projections[k];
      const Weights<std::int16_t>& weights = program_.projections[part.projection].weights;
      const auto add = [&](std::size_t source, std::size_t count) {
        part.synapses += count;
        part.sources += std::exchange(last_seen_[k][source], serial_) != serial_ ? count : 0;
      };
      if (std::holds_alternative<DenseWeights<std::int16_t>>(weights)) {
        part.synapses += part.sources = source_count(weights);
      } else if (const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&weights)) {
        const std::size_t channels = conv->geometry.in_channels / conv->geometry.groups;
        for_each_position(conv->geometry, neuron,
                          [&](std::size_t source) { add(source, channels); });
      } else {
        for_each_synapse(weights, neuron, [&](std::size_t source, int) { add(source, 1); });
      }
    }
    return load_;
  }

  Core core_of(const CoreLoad& load) const {
    Core core{
        .population = load.population, .first_neuron = load.first_neuron, .neurons = load.neurons};
    for (const ProjectionLoad& part : load.projections) {
      core.synapses += part.synapses;
      // A convolution is addressed by position, so one entry serves all its sources.
      core.routing_entries += std::holds_alternative<ConvWeights<std::int16_t>>(
                                  program_.projections[part.projection].weights)
                                  ? 1
                                  : part.sources;
    }
    core.memory_bytes = limits_.memory_needed(program_, load);
    return core;
  }

 private:
  const Program& program_;
  const CoreLimits& limits_;
  CoreLoad load_;
  /// Per projection and source: the serial number of the last core that it reached.
  std::vector<std::vector<std::uint32_t>> last_seen_;
  std::uint32_t serial_ = 0;
};

bool fits(const Core& core, const CoreLimits& limits) {
  return core.memory_bytes <= limits.memory_bytes &&
         (limits.routing != Routing::unicast || core.routing_entries <= limits.routing_entries);
}

[[noreturn]] void refuse_neuron(const Program& program, const Target& target, const Core& alone) {
  const CoreLimits& limits = target.limits;
  const bool memory = alone.memory_bytes > limits.memory_bytes;
  throw Error(
      fmt::format("neuron {} of {} alone needs {} {}; a core of target {} has {}",
                  alone.first_neuron, quote(program.populations[alone.population].name),
                  memory ? alone.memory_bytes : alone.routing_entries,
                  memory ? "bytes of memory" : "routing entries", quote(target.name),
                  memory ? limits.memory_bytes : limits.routing_entries),
      memory ? fmt::format("use fewer {}, or give the neuron fewer inputs", option("weight-bits"))
             : "give the neuron fewer inputs");
}

std::vector<Core> fill_cores(const Program& program, std::size_t population, const Target& target,
                             std::size_t max_neurons) {
  const std::size_t size = program.populations[population].size;
  Filler filler(program, population, target.limits);
  std::vector<Core> cores;
  // Sizing a core takes long, so it is done only for the last of these, unless that does not fit.
  std::array<CoreLoad, 64> loads;
  for (std::size_t first = 0; first < size; first += cores.back().neurons) {
    throw_if_interrupted();
    filler.start(first);
    Core core = filler.core_of(filler.grow());
    if (!fits(core, target.limits)) refuse_neuron(program, target, core);
    for (const std::size_t most = std::min(max_neurons, size - first); core.neurons < most;) {
      const std::size_t more = std::min(loads.size(), most - core.neurons);
      for (std::size_t k = 0; k < more; ++k) loads[k] = filler.grow();
      if (const Core largest = filler.core_of(loads[more - 1]); fits(largest, target.limits)) {
        core = largest;
        continue;
      }
      for (std::size_t low = 0, high = more - 1; low < high;) {
        const std::size_t middle = (low + high) / 2;
        const Core tried = filler.core_of(loads[middle]);
        if (fits(tried, target.limits)) {
          core = tried;
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      break;
    }
    cores.push_back(core);
  }
  return cores;
}

}  // namespace

void partition(const Program& program, std::size_t population, const Target& target,
               std::size_t max_neurons, std::vector<Core>& cores) {
  std::vector<Core> best = fill_cores(program, population, target, max_neurons);
  // The busiest core sets the pace, so even shares are better if they need no more cores.
  const std::size_t even = (program.populations[population].size + best.size() - 1) / best.size();
  if (even < best.front().neurons) {
    std::vector<Core> balanced = fill_cores(program, population, target, even);
    if (balanced.size() == best.size()) best = std::move(balanced);
  }
  cores.insert(cores.end(), best.begin(), best.end());
}

}  // namespace lifc
