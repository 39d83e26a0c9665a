#include "backends/spinnaker2/sdk/predict.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "runtime/base/integer.h"
#include "runtime/base/interrupt.h"

namespace lifc::spinnaker2::sdk {
namespace {

struct Synapse {
  std::uint32_t target = 0;
  std::int32_t weight = 0;
};

/// Synapses onto one population with one delay, by source.
struct Bundle {
  std::size_t source = from_input();
  /// For the input, the lag in the model's steps.
  std::size_t delay_steps = 1;
  std::vector<std::vector<Synapse>> rows;
};

/// Excitation and inhibition, which the chip sums apart.
struct Arrivals {
  std::int64_t excitatory = 0;
  std::int64_t inhibitory = 0;

  void add(std::int64_t weight) { (weight > 0 ? excitatory : inhibitory) += std::abs(weight); }
};

std::int32_t nearest(double value) {
  using Limits = std::numeric_limits<std::int32_t>;
  return static_cast<std::int32_t>(
      std::clamp<double>(std::rint(value), Limits::min(), Limits::max()));
}

std::vector<Bundle> expand_synapses(const Program& program, std::size_t p,
                                    const SdkPopulation& lowered) {
  const auto size = static_cast<std::uint32_t>(program.populations[p].size);
  std::vector<Bundle> bundles;
  for (const std::size_t k : lowered.projections) {
    const Projection& projection = program.projections[k];
    const bool input = is_input(projection.source);
    auto bits = input ? bit_values(program) : std::vector<std::int64_t>{1};
    if (input) bits.resize(lowered.input_bits);
    Bundle bundle{projection.source, input
                                         ? static_cast<std::size_t>(lag_steps(program, projection))
                                         : projection.delay_steps};
    bundle.rows.resize(source_count(projection.weights) * bits.size());
    const double gain = std::exp2(projection.shift - lowered.unit_exponent);
    for (std::uint32_t i = 0; i < size; ++i) {
      for_each_synapse(projection.weights, i, [&](std::size_t j, std::int64_t weight) {
        for (std::size_t b = 0; weight != 0 && b < bits.size(); ++b) {
          bundle.rows[j * bits.size() + b].push_back(
              {i, nearest(static_cast<double>(weight * bits[b]) * gain)});
        }
      });
    }
    bundles.push_back(std::move(bundle));
  }
  for (const Feedback& feedback : lowered.feedback) {
    Bundle bundle{p, feedback.delay_steps};
    for (std::uint32_t i = 0; i < size; ++i) {
      bundle.rows.push_back(
          {{i, nearest(std::ldexp(feedback.weights[i], -lowered.unit_exponent))}});
    }
    bundles.push_back(std::move(bundle));
  }
  return bundles;
}

/// One population during one sample.
class StockNeurons {
 public:
  StockNeurons(const Program& program, const SdkPopulation& lowered, std::size_t size,
               std::span<const std::int32_t> levels)
      : lowered_(lowered), state_(size), offsets_(size) {
    for (const Drive& drive : lowered.drives) {
      std::vector<double> values = drive.values;
      for (std::size_t i = 0; i < size; ++i) {
        for (const std::size_t k : drive.inputs) {
          const Projection& projection = program.projections[k];
          const auto own = levels.subspan(first_column(program, projection.source));
          const std::int64_t sum =
              sum_range<std::int64_t>(projection.weights, i, [&](std::size_t j) {
                return exactly(own[j]);
              }).low;
          values[i] += static_cast<double>(shift_floor(sum, projection.shift));
        }
        values[i] = std::ldexp(values[i], -lowered.unit_exponent);
        if (!drive.parameter.empty()) offsets_[i] = static_cast<float>(values[i]);
      }
      if (drive.parameter.empty()) clocked_.emplace_back(&drive, std::move(values));
    }
  }

  /// Takes the population's own step and returns the neurons that fire.
  std::vector<std::size_t> step(std::size_t own_step, std::vector<Arrivals> arrivals) {
    for (const auto& [drive, values] : clocked_) {
      if (own_step < drive->first_step || own_step >= drive->first_step + drive->steps) continue;
      for (std::size_t i = 0; i < values.size(); ++i) arrivals[i].add(nearest(values[i]));
    }
    const auto& parameters = lowered_.parameters;
    const auto& decays = parameters.at("alpha_decay");
    const auto& thresholds = parameters.at("threshold");
    const auto& resets = parameters.at("v_reset");
    const auto current_decays = parameters.find("exc_decay");
    std::vector<std::size_t> fired;
    for (std::size_t i = 0; i < state_.size(); ++i) {
      auto& [voltage, excitation, inhibition] = state_[i];
      const auto keep =
          static_cast<float>(current_decays == parameters.end() ? 0 : current_decays->second[i]);
      excitation = keep * excitation + static_cast<float>(arrivals[i].excitatory);
      inhibition = keep * inhibition + static_cast<float>(arrivals[i].inhibitory);
      voltage = static_cast<float>(decays[i]) * voltage + (excitation - inhibition) + offsets_[i];
      const auto threshold = static_cast<float>(thresholds[i]);
      if (voltage < threshold) continue;
      fired.push_back(i);
      voltage = lowered_.subtracts ? voltage - threshold : static_cast<float>(resets[i]);
    }
    return fired;
  }

  /// In the program's units.
  std::int32_t potential(std::size_t i, bool fired) const {
    const bool restore = fired && lowered_.records_early_reset;
    const double owed = restore ? lowered_.parameters.at("threshold")[i] : 0;
    return nearest(std::ldexp(state_[i].voltage + owed, lowered_.unit_exponent));
  }

 private:
  struct State {
    float voltage = 0;
    float excitation = 0;
    float inhibition = 0;
  };

  const SdkPopulation& lowered_;
  std::vector<State> state_;
  std::vector<float> offsets_;
  std::vector<std::pair<const Drive*, std::vector<double>>> clocked_;
};

/// Returns the input's spike sources that fire for one step's levels.
std::vector<std::size_t> set_bits(std::span<const std::int32_t> levels, std::size_t bits) {
  std::vector<std::size_t> fired;
  for (std::size_t j = 0; j < levels.size(); ++j) {
    for (std::size_t b = 0; b < bits; ++b) {
      if (((levels[j] >> b) & 1) != 0) fired.push_back(j * bits + b);
    }
  }
  return fired;
}

/// Adds what the host sends for the input's higher bits.
void add_host_sums(const Program& program, const SdkPopulation& lowered,
                   const Samples<std::int32_t>& input, std::size_t sample, std::size_t own_step,
                   std::vector<Arrivals>& arrivals) {
  if (lowered.input_bits == bit_values(program).size()) return;
  for (const std::size_t k : lowered.projections) {
    const Projection& projection = program.projections[k];
    const auto lag = static_cast<std::size_t>(lag_steps(program, projection));
    if (!is_input(projection.source) || own_step < lag) continue;
    const std::span<const std::int32_t> levels =
        input.at(sample, own_step - lag).subspan(first_column(program, projection.source));
    for (std::size_t i = 0; i < arrivals.size(); ++i) {
      std::int64_t sum = 0;
      for_each_synapse(projection.weights, i, [&](std::size_t j, std::int64_t weight) {
        sum += weight * (levels[j] & -(1 << lowered.input_bits));
      });
      arrivals[i].add(nearest(std::ldexp(sum, projection.shift - lowered.unit_exponent)));
    }
  }
}

void record(PopulationTrace<std::int32_t>& trace, std::size_t sample, std::size_t step,
            const Population& population, const StockNeurons& neurons,
            const std::vector<std::size_t>& fired) {
  if (trace.messages.count == 0 && trace.voltages.count == 0) return;
  for (std::size_t i = 0; i < population.size; ++i) {
    const bool spike = std::ranges::binary_search(fired, i);
    const std::int32_t potential = neurons.potential(i, spike);
    if (trace.voltages.count > 0) trace.voltages.at(sample, step)[i] = potential;
    if (trace.messages.count == 0) continue;
    trace.messages.at(sample, step)[i] = population.firing ? std::int32_t{spike} : potential;
  }
}

using Wiring = std::vector<std::vector<Bundle>>;

void run_sample(const Program& program, const SdkNetwork& network, const Wiring& wiring,
                const Samples<std::int32_t>& input, std::size_t sample, Trace& trace) {
  std::vector<StockNeurons> neurons;
  neurons.reserve(wiring.size());
  for (std::size_t p = 0; p < wiring.size(); ++p) {
    neurons.emplace_back(program, network.populations[p], program.populations[p].size,
                         input.at(sample, 0));
  }
  constexpr std::size_t ring = max_delay_steps + 1;
  std::vector<std::array<std::vector<std::size_t>, ring>> sent(wiring.size());
  for (std::size_t tick = 0; tick < input.steps + network.extra_ticks; ++tick) {
    throw_if_interrupted();
    for (std::size_t p = 0; p < wiring.size(); ++p) {
      const std::size_t start = network.populations[p].start_tick;
      if (tick < start || tick >= start + input.steps) continue;
      const std::size_t own_step = tick - start;
      std::vector<Arrivals> arrivals(program.populations[p].size);
      for (const auto& [source, delay, rows] : wiring[p]) {
        if ((is_input(source) ? own_step : tick) < delay) continue;
        for (const std::size_t j : is_input(source)
                                       ? set_bits(input.at(sample, own_step - delay)
                                                      .subspan(first_column(program, source),
                                                               source_size(program, source)),
                                                  network.populations[p].input_bits)
                                       : sent[source][(tick - delay) % ring]) {
          for (const Synapse& synapse : rows[j]) arrivals[synapse.target].add(synapse.weight);
        }
      }
      add_host_sums(program, network.populations[p], input, sample, own_step, arrivals);
      const auto& fired = sent[p][tick % ring] = neurons[p].step(own_step, std::move(arrivals));
      record(trace[p], sample, own_step, program.populations[p], neurons[p], fired);
    }
  }
}

VendorPrediction predict(const Program& program, const Samples<std::int32_t>& input,
                         const Recording& recording) {
  const SdkNetwork network = lower(program, Neurons::stock, input.constant);
  if (!network.obstacle.empty()) return {.obstacle = network.obstacle};
  return {.notes = network.notes, .trace = simulate(program, network, input, recording)};
}

}  // namespace

Trace simulate(const Program& program, const SdkNetwork& network,
               const Samples<std::int32_t>& input, const Recording& recording) {
  Trace trace = blank_trace(program, input, recording);
  Wiring wiring;
  for (std::size_t p = 0; p < program.populations.size(); ++p) {
    wiring.push_back(expand_synapses(program, p, network.populations[p]));
  }
  for (std::size_t sample = 0; sample < input.count; ++sample) {
    run_sample(program, network, wiring, input, sample, trace);
  }
  return trace;
}

VendorRoute stock_route() { return {"py-spinnaker2's stock neurons", predict}; }

}  // namespace lifc::spinnaker2::sdk
