#include "compiler/quantize/profile.h"

#include <fmt/format.h>

#include <cmath>
#include <span>

#include "compiler/quantize/influence.h"
#include "models/simulate/simulate.h"
#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/parallel.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// Sums are formed in this many fixed parts, so that they do not depend on the thread count.
constexpr std::size_t parts = 4;

void include(std::vector<RealRange>& ranges, std::span<const float> values) {
  for (std::size_t i = 0; i < values.size(); ++i) ranges[i].include(values[i]);
}

void add_messages(Activity& activity, std::span<const float> values, double weight) {
  include(activity.messages, values);
  for (std::size_t i = 0; i < values.size(); ++i) {
    activity.mean[i] += weight * values[i];
    activity.mean_square[i] += weight * values[i] * values[i];
  }
}

void merge(Activity& total, const Activity& part) {
  for (std::size_t i = 0; i < total.mean.size(); ++i) {
    total.drive[i].include(part.drive[i]);
    total.current[i].include(part.current[i]);
    total.voltage[i].include(part.voltage[i]);
    total.adaptation[i].include(part.adaptation[i]);
    total.messages[i].include(part.messages[i]);
    total.mean[i] += part.mean[i];
    total.mean_square[i] += part.mean_square[i];
  }
}

void measure(const FloatSimulator& simulator, const Samples<float>& samples, std::size_t begin,
             std::size_t end, std::size_t averaged, Profile& profile) {
  const auto weight = [&](std::size_t sample, std::size_t steps) {
    return sample < averaged ? 1.0 / static_cast<double>(averaged * steps) : 0;
  };
  simulator.observe(samples, begin, end, [&](const FloatStep& now) {
    Activity& activity = profile.populations[now.population];
    include(activity.drive, now.drive);
    include(activity.current, now.current);
    include(activity.voltage, now.peak_voltage);
    include(activity.voltage, now.voltage);
    include(activity.adaptation, now.adaptation);
    add_messages(activity, now.messages, weight(now.sample, samples.steps));
  });
  const std::size_t stored_steps = samples.constant ? 1 : samples.steps;
  for (std::size_t sample = begin; sample < end; ++sample) {
    for (std::size_t step = 0; step < stored_steps; ++step) {
      std::span<const float> rest = samples.at(sample, step);
      for (Activity& input : profile.inputs) {
        add_messages(input, rest.first(input.mean.size()), weight(sample, stored_steps));
        rest = rest.subspan(input.mean.size());
      }
    }
  }
}

/// Returns a size for each neuron that grows with its own units, so that neurons can be compared.
std::vector<std::vector<double>> neuron_units(const Network& network, const Profile& measured) {
  std::vector<std::vector<double>> units;
  for (const FloatPopulation& population : network.populations) units.emplace_back(population.size);
  for (const FloatProjection& projection : network.projections) {
    std::vector<double> peaks;
    for (const RealRange& range : measured.of(projection.source).messages)
      peaks.push_back(range.magnitude());
    add_squared_drives(projection.weights, peaks, units[projection.target]);
  }
  for (std::size_t p = 0; p < units.size(); ++p) {
    const FloatPopulation& population = network.populations[p];
    for (std::size_t i = 0; i < population.size; ++i) {
      double& unit = units[p][i];
      unit = std::sqrt(unit) + std::abs(population.voltage_bias[i]) +
             std::abs(population.voltage.initial[i]);
      for (const auto& bias : population.biases) unit += std::abs(bias.values[i]);
    }
  }
  return units;
}

/// An adaptation has units of its own: those of what one step can add to it.
std::vector<double> adaptation_units(const FloatPopulation& population, const Activity& activity) {
  std::vector<double> units(population.size);
  for (const auto& term : population.adaptation.value().terms) {
    if (term.to != TermTarget::adaptation || term.from == TermSource::adaptation) continue;
    for (std::size_t i = 0; i < units.size(); ++i) {
      const RealRange& source =
          (term.from == TermSource::inflow ? activity.current : activity.voltage)[i];
      units[i] +=
          std::abs(term.factors[i]) * (term.from == TermSource::one ? 1 : source.magnitude());
    }
  }
  return units;
}

/// A neuron that the samples barely excite may yet do what its neighbours do, so in its own units
/// each gets at least a third of their largest range.
void add_headroom(std::vector<RealRange>& ranges, const std::vector<RealRange>& worst,
                  const std::vector<double>& units, double headroom) {
  double largest = 0;
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    if (units[i] > 0) largest = std::max(largest, ranges[i].magnitude() / units[i]);
  }
  for (std::size_t i = 0; i < ranges.size(); ++i) {
    double reach = headroom * std::max(ranges[i].magnitude(), units[i] * largest / 3);
    if (reach == 0) reach = worst[i].magnitude();
    ranges[i] = {std::max(-reach, worst[i].low), std::min(reach, worst[i].high)};
  }
}

}  // namespace

Profile::Profile(const Network& network) {
  for (const FloatInput& input : network.inputs) inputs.emplace_back(input.size());
  for (const FloatPopulation& population : network.populations) {
    populations.emplace_back(population.size);
  }
}

Profile measured_profile(const Network& network, const Samples<float>& samples,
                         std::size_t averaged, std::size_t threads) {
  const FloatSimulator simulator(network);
  std::vector<Profile> measured(parts, Profile(network));
  parallel_ranges(parts, threads, [&](std::size_t begin, std::size_t end) {
    for (std::size_t part = begin; part < end; ++part) {
      measure(simulator, samples, samples.count * part / parts, samples.count * (part + 1) / parts,
              averaged, measured[part]);
    }
  });
  Profile profile = std::move(measured[0]);
  for (std::size_t k = 0; k < profile.inputs.size(); ++k) {
    for (std::size_t part = 1; part < parts; ++part)
      merge(profile.inputs[k], measured[part].inputs[k]);
  }
  for (std::size_t p = 0; p < network.populations.size(); ++p) {
    Activity& activity = profile.populations[p];
    for (std::size_t part = 1; part < parts; ++part) merge(activity, measured[part].populations[p]);
    if (!std::ranges::all_of(activity.mean_square, [](double x) { return std::isfinite(x); })) {
      throw Error(fmt::format("the potentials of {} grow without bound on the calibration data",
                              quote(network.populations[p].name)),
                  fmt::format("check {} and {}, and the weights of the model's loops", option("dt"),
                              option("input-scale")));
    }
  }
  return profile;
}

void extend_to_any_length(const Network& network, std::size_t steps, Profile& measured) {
  const auto reached = [&](double keep) { return keep < 1 ? 1 - std::pow(keep, steps) : 1; };
  for (std::size_t p = 0; p < network.populations.size(); ++p) {
    const FloatPopulation& population = network.populations[p];
    Activity& activity = measured.populations[p];
    for (std::size_t i = 0; i < population.size; ++i) {
      const double of_current = 1 / reached(population.current_keep(i));
      const double of_voltage = of_current / reached(population.voltage.keep[i]);
      activity.current[i] = activity.current[i] * of_current;
      activity.voltage[i] = activity.voltage[i] * of_voltage;
      if (!population.firing) activity.messages[i] = activity.messages[i] * of_voltage;
    }
  }
}

Profile with_headroom(const Network& network, Profile measured, std::size_t samples,
                      const Profile& worst, const SpikeLimits& limits) {
  // Few samples show less of the tails.
  const double headroom = 1.5 + 4 / std::sqrt(static_cast<double>(samples));
  const auto units = neuron_units(network, measured);
  for (std::size_t k = 0; k < worst.inputs.size(); ++k)
    measured.inputs[k].messages = worst.inputs[k].messages;
  for (std::size_t p = 0; p < network.populations.size(); ++p) {
    Activity& activity = measured.populations[p];
    const Activity& bound = worst.populations[p];
    add_headroom(activity.drive, bound.drive, units[p], headroom);
    add_headroom(activity.current, bound.current, units[p], headroom);
    add_headroom(activity.voltage, bound.voltage, units[p], headroom);
    const auto& firing = network.populations[p].firing;
    if (network.populations[p].adaptation)
      add_headroom(activity.adaptation, bound.adaptation,
                   adaptation_units(network.populations[p], activity), headroom);
    if (firing && (firing->message == Message::spike || !limits[p].empty())) {
      activity.messages = bound.messages;
    } else {
      add_headroom(activity.messages, bound.messages,
                   firing ? std::vector(units[p].size(), 1.0) : units[p], headroom);
    }
  }
  return measured;
}

}  // namespace lifc
