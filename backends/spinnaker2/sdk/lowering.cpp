#include "backends/spinnaker2/sdk/lowering.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/base/interrupt.h"
#include "runtime/base/text.h"

namespace lifc::spinnaker2::sdk {
namespace {

/// The workshop fits 26 neurons with 784 two-byte synapses each on a core, at 24 bytes a source.
/// That a source without a synapse on the core costs nothing is an assumption.
constexpr std::size_t budget_bytes = std::size_t{58} * 1024;
/// Parameters and state share that memory.
constexpr std::size_t stock_neuron_bytes = 48;
constexpr std::size_t integer_neuron_bytes = 128;
/// To plan for, in each step of what the host sums. The script spreads further if there are more.
constexpr std::size_t sources_per_sum = 2;
constexpr std::size_t source_bytes = 24;
constexpr std::size_t synapse_bytes = 4;
/// Of a board with 48 chips. The SDK runs on one board at a time.
constexpr std::size_t max_cores = 7104;

void check_expressible(const Program& program) {
  for (const Projection& projection : program.projections) {
    if (is_input(projection.source)) continue;
    const Population& source = program.populations[projection.source];
    if (!source.firing) {
      throw Obstacle(fmt::format("{} sends graded values, and the SDK's synapses carry only spikes",
                                 quote(source.name)),
                     "let that node fire or be the output, or use the firmware");
    }
    if (projection.delay_steps < 1 || projection.delay_steps > max_delay_steps) {
      throw Obstacle(fmt::format("{} needs a delay of {}, and the SDK's synapses allow 1 to {}",
                                 quote(projection.name), counted(projection.delay_steps, "step"),
                                 max_delay_steps),
                     "shorten the delay, or use the firmware");
    }
  }
  constexpr Features handled =
      (feature::float_lif & ~feature::spike_counts) | feature::endless | feature::several_inputs;
  require_features(program, handled, "the SDK", "use the firmware");
  for (const Output& output : program.outputs) {
    if (std::ranges::count(program.taps[output.tap].parts, Variable::current, &TapPart::variable) >
        0)
      throw Obstacle("the output is a current, and the SDK records only potentials");
  }
}

/// A spike source acts in the SDK's step 1 at the earliest, so step 0 suits only neurons that get
/// all of their first input from a parameter.
std::size_t idle_ticks(const Program& program, std::size_t earliest, bool constant_input) {
  const auto needs_sources = [&](const Population& population) {
    return population.start_step == earliest &&
           (population.current ||
            population.voltage.initial != std::vector<std::int32_t>(population.size));
  };
  return constant_input && std::ranges::none_of(program.populations, needs_sources) ? 0 : 1;
}

/// What a core may hold.
struct Room {
  std::size_t neuron_bytes = 0;
  std::size_t neurons = 0;
  double seconds = 0;
};

/// Returns the sizes of a population's groups of spike sources that reach all its neurons.
std::vector<std::size_t> shared_sources(const Program& program, const SdkPopulation& lowered) {
  std::vector<std::size_t> sizes;
  for (const Drive& drive : lowered.drives) sizes.push_back(drive.sources);
  for (const std::size_t k : lowered.projections) {
    if (is_input(program.projections[k].source) && lowered.input_bits < bit_values(program).size())
      sizes.push_back(sources_per_sum * program.most_steps());
  }
  return sizes;
}

/// Whether every core has the memory, and the time even if all its synapses are active.
bool fits(const Program& program, const SdkPopulation& lowered, std::size_t size,
          std::size_t per_core, const Room& room) {
  std::size_t shared = 0;
  for (const std::size_t sources : shared_sources(program, lowered)) shared += sources;
  // For each source, the end of the last core that listens to it.
  std::vector<std::vector<std::size_t>> listener;
  for (const std::size_t k : lowered.projections) {
    listener.emplace_back(source_count(program.projections[k].weights));
  }
  for (std::size_t first = 0; first < size; first += per_core) {
    throw_if_interrupted();
    const std::size_t end = std::min(first + per_core, size);
    const std::size_t neurons = end - first;
    std::size_t sources = shared + lowered.feedback.size() * neurons;
    std::size_t synapses = (shared + lowered.feedback.size()) * neurons;
    for (std::size_t n = 0; n < listener.size(); ++n) {
      const Projection& projection = program.projections[lowered.projections[n]];
      const std::size_t copies = is_input(projection.source) ? lowered.input_bits : 1;
      for (std::size_t i = first; i < end && synapses * synapse_bytes <= budget_bytes; ++i) {
        for_each_synapse(projection.weights, i, [&](std::size_t j, int weight) {
          if (weight == 0) return;
          synapses += copies;
          sources += std::exchange(listener[n][j], end) == end ? 0 : copies;
        });
      }
    }
    if (sources * source_bytes + synapses * synapse_bytes + neurons * room.neuron_bytes >
            budget_bytes ||
        static_cast<double>(synapses) * event_seconds +
                static_cast<double>(neurons) * neuron_seconds >
            room.seconds) {
      return false;
    }
  }
  return true;
}

/// Returns 0 if not even one neuron fits.
std::size_t fit_neurons_per_core(const Program& program, std::size_t size,
                                 const SdkPopulation& lowered, const Room& room) {
  std::size_t count = std::min(size, room.neurons);
  while (count > 0 && !fits(program, lowered, size, count, room)) count -= (count + 7) / 8;
  return count;
}

/// Each population of spike sources gets cores of its own.
std::size_t cores_of(const Program& program, std::size_t size, const SdkPopulation& lowered) {
  std::vector<std::size_t> sources = shared_sources(program, lowered);
  for (const std::size_t k : lowered.projections) {
    if (is_input(program.projections[k].source))
      sources.push_back(source_size(program, program.projections[k].source) * lowered.input_bits);
  }
  std::size_t cores = (size - 1) / lowered.neurons_per_core + 1;
  for (const std::size_t count : sources)
    cores += (count + max_neurons_per_core - 1) / max_neurons_per_core;
  return cores;
}

/// Leaves the chip as many of the input's bits as let a core hold more than one neuron.
void fit_cores(const Program& program, const Population& population, const Room& room,
               SdkPopulation& lowered, std::vector<std::string>& notes) {
  const std::size_t all_bits = bit_values(program).size();
  const bool reads_input = std::ranges::any_of(
      lowered.projections, [&](std::size_t k) { return is_input(program.projections[k].source); });
  std::size_t best_bits = all_bits;
  for (std::size_t fewer = 0; fewer <= (reads_input ? all_bits : 0); ++fewer) {
    lowered.input_bits = all_bits - fewer;
    const std::size_t count = fit_neurons_per_core(program, population.size, lowered, room);
    if (count <= lowered.neurons_per_core) continue;
    lowered.neurons_per_core = count;
    best_bits = lowered.input_bits;
    if (count >= std::min<std::size_t>(population.size, 2)) break;
  }
  lowered.input_bits = best_bits;
  if (lowered.neurons_per_core == 0) {
    throw Obstacle(fmt::format("the synapses of one neuron of {} exceed the {} bytes that the SDK "
                               "leaves on a core, or its tick",
                               quote(population.name), budget_bytes),
                   "give the neuron at most about 2,000 inputs, or use the firmware");
  }
  if (best_bits == all_bits) return;
  notes.push_back(
      fmt::format("the host computes what all but the lowest {} of an input value add to {}, since "
                  "a core cannot hold more synapses",
                  counted(best_bits, "bit"), quote(population.name)));
}

SdkPopulation gather_inputs(const Program& program, std::size_t p, bool constant_input) {
  SdkPopulation lowered;
  for (const auto& bias : program.populations[p].biases) {
    if (bias.first_step >= program.most_steps()) continue;
    lasting_drive(lowered, program, p, bias.first_step)
        .values.assign(bias.values.begin(), bias.values.end());
  }
  for (std::size_t k = 0; k < program.projections.size(); ++k) {
    const Projection& projection = program.projections[k];
    if (projection.target != p) continue;
    const auto lag = static_cast<std::size_t>(lag_steps(program, projection));
    if (lag >= program.most_steps()) continue;
    if (is_input(projection.source) && constant_input) {
      lasting_drive(lowered, program, p, lag).inputs.push_back(k);
    } else {
      lowered.projections.push_back(k);
    }
  }
  return lowered;
}

SdkNetwork lower_or_throw(const Program& program, Neurons neurons, bool constant_input,
                          double tick_seconds) {
  check_expressible(program);
  // The vendor halves the count for a custom model with larger parameters.
  const Room room = neurons == Neurons::stock
                        ? Room{stock_neuron_bytes, max_neurons_per_core, tick_seconds}
                        : Room{integer_neuron_bytes, max_neurons_per_core / 2, tick_seconds};
  SdkNetwork network;
  if (constant_input) {
    network.notes.emplace_back(
        "the host computes the weighted sums of the constant input, and passes them as a bias");
  } else if (const std::size_t bits = bit_values(program).size(); bits > 1) {
    network.notes.push_back(
        fmt::format("each input value becomes {} spike sources, one for each bit", bits));
  }
  const std::size_t earliest =
      std::ranges::min_element(program.populations, {}, &Population::start_step)->start_step;
  const std::size_t idle = idle_ticks(program, earliest, constant_input);
  for (std::size_t p = 0; p < program.populations.size(); ++p) {
    const Population& population = program.populations[p];
    SdkPopulation lowered = gather_inputs(program, p, constant_input);
    lowered.start_tick = population.start_step - earliest + idle;
    if (neurons == Neurons::stock) {
      lower_to_stock(program, p, lowered, network.notes);
    } else {
      lower_to_integer(program, p, lowered);
    }
    fit_cores(program, population, room, lowered, network.notes);
    network.cores += cores_of(program, population.size, lowered);
    network.extra_ticks = std::max(network.extra_ticks, lowered.start_tick);
    network.populations.push_back(std::move(lowered));
  }
  if (network.cores <= max_cores) return network;
  throw Obstacle(fmt::format("the SDK's synapses need {} cores, and its largest board has {}",
                             network.cores, max_cores),
                 "use a smaller network");
}

}  // namespace

std::vector<std::int64_t> bit_values(const Program& program) {
  Range levels;
  for (const Input& input : program.inputs) levels.include({input.min, input.max});
  const auto largest = std::max<std::int64_t>({levels.high, ~levels.low, 1});
  std::vector<std::int64_t> values;
  for (std::int64_t value = 1; value <= largest; value *= 2) values.push_back(value);
  if (levels.low < 0) values.push_back(-2 * values.back());
  return values;
}

Drive& lasting_drive(SdkPopulation& lowered, const Program& program, std::size_t population,
                     std::size_t first_step) {
  const std::size_t steps = program.most_steps() - first_step;
  for (Drive& drive : lowered.drives) {
    if (drive.first_step == first_step && drive.steps == steps) return drive;
  }
  lowered.drives.push_back(
      {first_step, steps, std::vector<double>(program.populations[population].size)});
  return lowered.drives.back();
}

double largest_weight(const Program& program, const Projection& projection) {
  int largest = 0;
  for (const int weight : stored_values(projection.weights)) {
    largest = std::max(largest, std::abs(weight));
  }
  const std::int64_t bit = is_input(projection.source) ? bit_values(program).back() : 1;
  return std::ldexp(static_cast<double>(largest * std::abs(bit)), projection.shift);
}

SdkNetwork lower(const Program& program, Neurons neurons, bool constant_input,
                 double tick_seconds) {
  try {
    return lower_or_throw(program, neurons, constant_input, tick_seconds);
  } catch (const Error& obstacle) {
    return {obstacle.what(), obstacle.help()};
  }
}

}  // namespace lifc::spinnaker2::sdk
