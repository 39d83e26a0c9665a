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

/// Each neuron's range so far, in a form that vector instructions can widen.
class Extremes {
 public:
  void include(std::span<const float> values) {
    lows_.resize(values.size());
    highs_.resize(values.size());
    float* __restrict lows = lows_.data();
    float* __restrict highs = highs_.data();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const float value = values[i];
      lows[i] = value < lows[i] ? value : lows[i];
      highs[i] = value > highs[i] ? value : highs[i];
    }
  }

  void widen(std::vector<RealRange>& ranges) const {
    for (std::size_t i = 0; i < lows_.size(); ++i)
      ranges[i].include(RealRange{lows_[i], highs_[i]});
  }

 private:
  std::vector<float> lows_;
  std::vector<float> highs_;
};

/// What some of the samples make a source do.
class Watcher {
 public:
  /// With `spikes`, messages are 0 or 1.
  Watcher(std::size_t size, bool spikes) : sums_(size), squares_(spikes ? 0 : size) {}

  void see(const FloatStep& now, bool averaged) {
    drive_.include(now.drive);
    if (now.current.data() != now.drive.data()) current_.include(now.current), has_current_ = true;
    voltage_.include(now.peak_voltage);
    voltage_.include(now.voltage);
    adaptation_.include(now.adaptation);
    see(now.messages, averaged);
  }

  void see(std::span<const float> messages, bool averaged) {
    if (!averaged || !squares_.empty()) messages_.include(messages);
    if (!averaged) return;
    std::ranges::transform(sums_, messages, sums_.begin(), std::plus());
    std::ranges::transform(squares_, messages, squares_.begin(),
                           [](double sum, double value) { return sum + value * value; });
  }

  /// Each averaged step has this `weight`.
  void add_to(Activity& activity, double weight) const {
    drive_.widen(activity.drive);
    (has_current_ ? current_ : drive_).widen(activity.current);
    voltage_.widen(activity.voltage);
    adaptation_.widen(activity.adaptation);
    messages_.widen(activity.messages);
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      if (squares_.empty() && sums_[i] > 0) activity.messages[i].high = 1;
      activity.mean[i] += weight * sums_[i];
      activity.mean_square[i] += weight * (squares_.empty() ? sums_ : squares_)[i];
    }
  }

 private:
  Extremes drive_;
  Extremes current_;
  Extremes voltage_;
  Extremes adaptation_;
  Extremes messages_;
  bool has_current_ = false;
  std::vector<double> sums_;
  std::vector<double> squares_;
};

/// Returns a watcher for each population, and then for each input.
std::vector<Watcher> watch(const Network& network, const FloatSimulator& simulator,
                           const Samples<float>& samples, std::size_t begin, std::size_t end,
                           std::size_t averaged) {
  std::vector<Watcher> watchers;
  watchers.reserve(network.populations.size() + network.inputs.size());
  for (const FloatPopulation& population : network.populations)
    watchers.emplace_back(population.size,
                          population.firing && population.firing->message == Message::spike);
  simulator.observer(samples, [&](const FloatStep& now) {
    watchers[now.population].see(now, now.sample < averaged);
  })(begin, end);
  for (std::size_t k = 0; k < network.inputs.size(); ++k) {
    const std::size_t size = network.inputs[k].size();
    Watcher& watcher = watchers.emplace_back(size, false);
    for (std::size_t sample = begin; sample < end; ++sample) {
      for (std::size_t step = 0; step < (samples.constant ? 1 : samples.steps); ++step)
        watcher.see(samples.at(sample, step).subspan(first_column(network, from_input(k)), size),
                    sample < averaged);
    }
  }
  return watchers;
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
  std::vector<std::vector<Watcher>> measured(parts);
  parallel_tasks(parts, threads, [&](std::size_t part) {
    measured[part] = watch(network, simulator, samples, samples.count * part / parts,
                           samples.count * (part + 1) / parts, averaged);
  });
  Profile profile(network);
  const auto gather = [&](std::size_t watcher, std::size_t steps, Activity& activity) {
    for (const auto& part : measured)
      part[watcher].add_to(activity, 1 / static_cast<double>(averaged * steps));
  };
  for (std::size_t k = 0; k < profile.inputs.size(); ++k)
    gather(network.populations.size() + k, samples.constant ? 1 : samples.steps, profile.inputs[k]);
  for (std::size_t p = 0; p < network.populations.size(); ++p) {
    Activity& activity = profile.populations[p];
    gather(p, samples.steps, activity);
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
