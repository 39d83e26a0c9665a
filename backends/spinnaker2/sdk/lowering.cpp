#include "backends/spinnaker2/sdk/lowering.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/base/interrupt.h"
#include "runtime/base/text.h"

namespace lifc::spinnaker2::sdk {
namespace {

/// The workshop fits 26 neurons with 784 two-byte synapses each on a core, at 24 bytes a source.
/// That a source without a synapse on the core costs nothing is an assumption.
constexpr std::size_t synapse_budget_bytes = std::size_t{58} * 1024;
constexpr std::size_t source_bytes = 24;
constexpr std::size_t synapse_bytes = 4;
/// Of a board with 48 chips. The SDK runs on one board at a time.
constexpr std::size_t max_cores = 7104;

void check_expressible(const Program& program) {
  for (const Projection& projection : program.projections) {
    if (projection.source == from_input) continue;
    const Population& source = program.populations[projection.source];
    if (!source.firing) {
      throw Obstacle(fmt::format("{} sends graded values, and the SDK's synapses carry only spikes",
                                 quote(source.name)));
    }
    if (projection.delay_steps < 1 || projection.delay_steps > max_delay_steps) {
      throw Obstacle(fmt::format("{} needs a delay of {}, and the SDK's synapses allow 1 to {}",
                                 quote(projection.name), counted(projection.delay_steps, "step"),
                                 max_delay_steps));
    }
  }
  for (const Population& population : program.populations) {
    const auto& current = population.current;
    if (population.clearing || population.drive_shift != 0 ||
        (current && current->initial != std::vector<std::int32_t>(population.size))) {
      throw Obstacle(fmt::format("{} clears its state, shifts its drive or starts with a current",
                                 quote(population.name)));
    }
  }
  for (const TapPart& part : program.taps[program.output.tap].parts) {
    if (part.variable == Variable::voltage) continue;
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

/// Returns the synapse memory of the fullest core, or of the first that exceeds the budget.
std::size_t fullest_core_bytes(const Program& program, const SdkPopulation& lowered,
                               std::size_t size, std::size_t per_core) {
  std::size_t clocks = 0;
  for (const Drive& drive : lowered.drives) clocks += drive.sources;
  // For each source, the end of the last core that listens to it.
  std::vector<std::vector<std::size_t>> listener;
  for (const std::size_t k : lowered.projections) {
    listener.emplace_back(source_count(program.projections[k].weights));
  }
  const std::size_t input_bits = bit_values(program.input).size();
  std::size_t fullest = 0;
  for (std::size_t first = 0; first < size && fullest <= synapse_budget_bytes; first += per_core) {
    throw_if_interrupted();
    const std::size_t end = std::min(first + per_core, size);
    std::size_t bytes = clocks * (source_bytes + synapse_bytes * (end - first)) +
                        lowered.feedback.size() * (source_bytes + synapse_bytes) * (end - first);
    for (std::size_t n = 0; n < listener.size(); ++n) {
      const Projection& projection = program.projections[lowered.projections[n]];
      const std::size_t copies = projection.source == from_input ? input_bits : 1;
      for (std::size_t i = first; i < end && bytes <= 4 * synapse_budget_bytes; ++i) {
        for_each_synapse(projection.weights, i, [&](std::size_t j, int weight) {
          if (weight == 0) return;
          bytes += copies * (synapse_bytes + (listener[n][j] == end ? 0 : source_bytes));
          listener[n][j] = end;
        });
      }
    }
    fullest = std::max(fullest, bytes);
  }
  return fullest;
}

std::size_t fit_neurons_per_core(const Program& program, const Population& population,
                                 const SdkPopulation& lowered, std::size_t most) {
  for (std::size_t count = std::min(population.size, most);; count -= (count + 7) / 8) {
    const std::size_t bytes = fullest_core_bytes(program, lowered, population.size, count);
    if (bytes <= synapse_budget_bytes) return count;
    if (count > 1) continue;
    throw Obstacle(
        fmt::format("the synapses of one neuron of {} take at least {} bytes, and the SDK "
                    "leaves about {} on a core",
                    quote(population.name), bytes, synapse_budget_bytes));
  }
}

SdkPopulation gather_inputs(const Program& program, std::size_t p, bool constant_input) {
  SdkPopulation lowered;
  for (const auto& bias : program.populations[p].biases) {
    if (bias.first_step >= program.steps) continue;
    lasting_drive(lowered, program, p, bias.first_step)
        .values.assign(bias.values.begin(), bias.values.end());
  }
  for (std::size_t k = 0; k < program.projections.size(); ++k) {
    const Projection& projection = program.projections[k];
    if (projection.target != p) continue;
    const auto lag = static_cast<std::size_t>(lag_steps(program, projection));
    if (lag >= program.steps) continue;
    if (projection.source == from_input && constant_input) {
      lasting_drive(lowered, program, p, lag).inputs.push_back(k);
    } else {
      lowered.projections.push_back(k);
    }
  }
  return lowered;
}

SdkNetwork lower_or_throw(const Program& program, Neurons neurons, bool constant_input) {
  check_expressible(program);
  SdkNetwork network;
  if (constant_input) {
    network.notes.emplace_back(
        "the host computes the weighted sums of the constant input, and passes them as a bias");
  } else if (const std::size_t bits = bit_values(program.input).size(); bits > 1) {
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
    // The vendor halves the count for a custom model with larger parameters.
    lowered.neurons_per_core = fit_neurons_per_core(
        program, population, lowered, max_neurons_per_core / (neurons == Neurons::stock ? 1 : 2));
    network.cores += (population.size - 1) / lowered.neurons_per_core + 1;
    network.ticks = std::max(network.ticks, lowered.start_tick + program.steps);
    network.populations.push_back(std::move(lowered));
  }
  if (network.cores <= max_cores) return network;
  throw Obstacle(fmt::format("the SDK's synapses need {} cores, and its largest board has {}",
                             network.cores, max_cores));
}

}  // namespace

std::vector<std::int64_t> bit_values(const Input& input) {
  const auto largest = static_cast<std::uint32_t>(std::max({input.max, ~input.min, 1}));
  std::vector<std::int64_t> values;
  for (std::int64_t value = 1; value <= largest; value *= 2) values.push_back(value);
  if (input.min < 0) values.push_back(-2 * values.back());
  return values;
}

Drive& lasting_drive(SdkPopulation& lowered, const Program& program, std::size_t population,
                     std::size_t first_step) {
  const std::size_t steps = program.steps - first_step;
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
  const std::int64_t bit = projection.source == from_input ? bit_values(program.input).back() : 1;
  return std::ldexp(static_cast<double>(largest * std::abs(bit)), projection.shift);
}

SdkNetwork lower(const Program& program, Neurons neurons, bool constant_input) {
  try {
    return lower_or_throw(program, neurons, constant_input);
  } catch (const Obstacle& obstacle) {
    return {.obstacle = obstacle.what()};
  }
}

}  // namespace lifc::spinnaker2::sdk
