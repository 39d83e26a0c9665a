#include <cmath>

#include "compiler/passes/weighted_sums.h"
#include "compiler/quantize/profile.h"
#include "runtime/base/interrupt.h"
#include "runtime/program/adaptive_ranges.h"

namespace lifc {
namespace {

/// Keeps the bounds of an unstable loop finite.
constexpr double ceiling = 1e30;

/// Adds the extremes of a projection's sums to `drive`.
void add_extremes(const FloatProjection& projection, const std::vector<RealRange>& messages,
                  std::vector<RealRange>& drive) {
  for (const auto end : {&RealRange::low, &RealRange::high}) {
    std::vector<double> values(messages.size());
    for (std::size_t j = 0; j < values.size(); ++j) values[j] = messages[j].*end;
    const auto gains =
        weighted_sums(projection.weights, values, [](double w) { return std::max(w, 0.0); });
    const auto losses =
        weighted_sums(projection.weights, values, [](double w) { return std::min(w, 0.0); });
    const auto other = end == &RealRange::low ? &RealRange::high : &RealRange::low;
    for (std::size_t i = 0; i < drive.size(); ++i) {
      drive[i].*end += gains[i];
      drive[i].*other += losses[i];
    }
  }
}

RealRange decay_and_add(const RealRange& state, double decay, const RealRange& inflow,
                        double bias) {
  return {std::clamp(decay * state.low + inflow.low + bias, -ceiling, 0.0),
          std::clamp(decay * state.high + inflow.high + bias, 0.0, ceiling)};
}

/// Returns the potentials that can remain after firing at potentials `v`, with at most `spikes`.
RealRange after_reset(const FloatFiring& firing, std::size_t i, RealRange v, double spikes) {
  const double threshold = firing.threshold[i];
  if (firing.reset == Reset::none) return v;
  if (firing.reset == Reset::zero || firing.reset == Reset::zero_delayed) {
    v.high = std::min(v.high, std::max(threshold, 0.0));
    v.include(firing.reset_value[i]);
  } else if (threshold < 0) {
    v.high -= threshold;
  } else if (firing.reset == Reset::subtract) {
    const double most = firing.message == Message::count ? firing.max_spikes.value_or(0) : 1;
    const double left = most > 0 ? v.high - most * threshold : 0;
    v.high = std::max(std::min(v.high, threshold), left);
  } else {
    v.low -= threshold * spikes;
  }
  return v;
}

/// Returns where a state ends up under a lasting inflow, on the side of zero where that lies.
double limit_of(double inflow, double decay) {
  return inflow == 0 ? 0 : std::clamp(inflow / std::max(1 - decay, 1e-300), -ceiling, ceiling);
}

/// Returns what a neuron's potential can be before a step, however long such an inflow lasts.
RealRange lasting_potentials(const FloatPopulation& population, std::size_t i, RealRange inflow) {
  const double decay = population.voltage.keep[i];
  RealRange v{limit_of(std::min(inflow.low, 0.0), decay),
              limit_of(std::max(inflow.high, 0.0), decay)};
  if (const auto& firing = population.firing; firing && firing->reset != Reset::none) {
    const double threshold = firing->threshold[i];
    const double most =
        firing->message == Message::spike ? 1 : firing->max_spikes.value_or(INT32_MAX);
    const bool subtracts = firing->reset != Reset::zero && firing->reset != Reset::zero_delayed;
    const double left =
        subtracts ? limit_of(std::max(inflow.high - most * threshold, 0.0), decay) : 0;
    v.high = std::min(threshold < 0 ? ceiling : v.high,
                      left + std::max(threshold, 0.0) + std::max(inflow.high, 0.0));
    v.low += subtracts ? std::min(-threshold, 0.0) : std::min(firing->reset_value[i], 0.0F);
  }
  if (population.floor) v.low = std::max<double>(v.low, std::min((*population.floor)[i], 0.0F));
  return v;
}

/// Steps one population's intervals, and widens its activity to hold them.
class Bounder {
 public:
  Bounder(const FloatPopulation& population, bool fixed_range)
      : population_(population),
        fixed_range_(fixed_range),
        steady_drive_(population.size),
        current_(population.size),
        voltage_(population.size) {
    for (std::size_t i = 0; i < population.size; ++i) {
      voltage_[i].include(population.voltage.initial[i]);
      if (population.adaptation)
        adaptive_.emplace_back(population, i, population.voltage.keep[i], 1, 1e-12);
    }
  }

  bool has_fixed_range() const { return fixed_range_; }

  /// Spikes and the input have a fixed range, so their sums are bounded once.
  void connect(const FloatProjection& projection, const Activity& source, bool fixed_range) {
    if (fixed_range) {
      add_extremes(projection, source.messages, steady_drive_);
    } else {
      varying_.push_back(&projection);
    }
  }

  /// With `lasting`, it starts from wherever this step's drive can lead in time, if that is finite.
  void step(std::size_t step, const Profile& profile, Activity& activity, bool lasting = false) {
    std::vector<RealRange> drive = steady_drive_;
    for (const FloatProjection* projection : varying_) {
      add_extremes(*projection, profile.of(projection->source).messages, drive);
    }
    for (std::size_t i = 0; i < population_.size; ++i) {
      const RealRange exact = drive[i] + RealRange{1, 1} * bias_at<double>(population_, i, step);
      if (lasting) settle(i, exact);
      drive[i] = decay_and_add({}, 0, exact, 0);
      current_[i] = decay_and_add(current_[i], population_.current_keep(i), drive[i], 0);
      activity.voltage[i].include(voltage_[i]);
      voltage_[i] = decay_and_add(voltage_[i], population_.voltage.keep[i], current_[i],
                                  population_.voltage_bias[i]);
      if (!adaptive_.empty()) {
        adaptive_[i].step(current_[i]);
        voltage_[i] = adaptive_[i].voltage();
        activity.adaptation[i] = adaptive_[i].adaptation();
      }
      if (const auto& floor = population_.floor) {
        voltage_[i].low = std::max<double>(voltage_[i].low, std::min((*floor)[i], 0.0F));
        voltage_[i].include((*floor)[i] > 0 ? (*floor)[i] : 0);
      }
      activity.drive[i].include(drive[i]);
      activity.current[i].include(current_[i]);
      activity.voltage[i].include(voltage_[i]);
      if (const auto& firing = population_.firing) {
        if (!fixed_range_) {
          const double count = activity.voltage[i].high / firing->threshold[i];
          activity.messages[i].include(
              firing->max_spikes ? std::min(count, 1.0 * *firing->max_spikes) : count);
        }
        voltage_[i] = after_reset(*firing, i, voltage_[i], activity.messages[i].high);
        activity.voltage[i].include(voltage_[i]);
      } else {
        activity.messages[i].include(voltage_[i]);
      }
    }
  }

  /// The first neuron that a lasting step has found to have no bound.
  const std::optional<Growth>& growth() const { return growth_; }

 private:
  void settle(std::size_t i, RealRange drive) {
    const double alpha = population_.current_keep(i);
    const RealRange current{limit_of(std::min(drive.low, 0.0), alpha),
                            limit_of(std::max(drive.high, 0.0), alpha)};
    const RealRange inflow =
        (alpha > 0 ? current : drive) + RealRange{1, 1} * double{population_.voltage_bias[i]};
    RealRange voltage = voltage_[i];
    if (adaptive_.empty()) {
      voltage = lasting_potentials(population_, i, inflow);
    } else if (current.magnitude() < ceiling) {
      voltage = settled(adaptive_[i], current);
    }
    const RealRange both = hull(current, voltage);
    if (both.magnitude() < ceiling / 2) {
      current_[i] = hull(current_[i], current);
      voltage_[i] = hull(voltage_[i], voltage);
    } else if (!growth_) {
      growth_ = {0, i, -both.low > both.high};
    }
  }

  /// Takes what still grows by half after so long for unbounded.
  static RealRange settled(AdaptiveRanges& ranges, RealRange inflow) {
    constexpr int most_steps = 8192;
    const auto size = [&] { return hull(ranges.voltage(), ranges.adaptation()).magnitude(); };
    double halfway = 0;
    for (int step = 0; step < most_steps; ++step) {
      ranges.step(inflow);
      if (ranges.is_settled() && size() < 1e12) return ranges.voltage();
      if (step == most_steps / 2) halfway = size();
    }
    return size() < 1.5 * halfway && size() < 1e12 ? ranges.voltage() : RealRange{0, ceiling};
  }

  std::optional<Growth> growth_;
  const FloatPopulation& population_;
  bool fixed_range_;
  std::vector<const FloatProjection*> varying_;
  std::vector<RealRange> steady_drive_;
  std::vector<RealRange> current_;
  std::vector<RealRange> voltage_;
  std::vector<AdaptiveRanges> adaptive_;
};

/// Takes lasting steps until no range of messages grows. Returns what has no bound.
std::optional<Growth> settle(std::vector<Bounder>& bounders, Profile& profile) {
  const std::size_t most_rounds = 64 + bounders.size();
  std::optional<Growth> in_loop;
  for (std::size_t round = 0; round < most_rounds && (round == 0 || in_loop); ++round) {
    throw_if_interrupted();
    in_loop.reset();
    for (std::size_t p = 0; p < bounders.size(); ++p) {
      const std::vector<RealRange> before = profile.populations[p].messages;
      bounders[p].step(limits::steps, profile, profile.populations[p], true);
      for (std::size_t i = 0; i < before.size() && !in_loop && !bounders[p].growth(); ++i) {
        const RealRange& sent = profile.populations[p].messages[i];
        if (sent.magnitude() > 1.002 * before[i].magnitude())
          in_loop = {p, i, -sent.low > sent.high};
      }
    }
  }
  for (std::size_t p = 0; p < bounders.size(); ++p) {
    if (const auto& growth = bounders[p].growth()) return Growth{p, growth->neuron, growth->falls};
  }
  return in_loop;
}

/// Bounds so many steps in `profile`, and returns the state that they leave.
std::vector<Bounder> bound(const Network& network, const std::vector<Input>& inputs,
                           std::size_t steps, const SpikeLimits& limits, Profile& profile) {
  require_features(network, feature::float_lif | feature::beyond_lif | feature::several_inputs,
                   "the quantizer");
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    const Input& input = inputs[k];
    for (std::size_t j = 0; j < input.size(); ++j)
      profile.inputs[k].messages[j] = {input.min / input.scale_of(j),
                                       input.max / input.scale_of(j)};
  }
  std::vector<Bounder> bounders;
  for (std::size_t p = 0; p < network.populations.size(); ++p) {
    const auto& firing = network.populations[p].firing;
    const bool single = firing && firing->message == Message::spike;
    bounders.emplace_back(network.populations[p], single || !limits[p].empty());
    std::vector<RealRange>& messages = profile.populations[p].messages;
    if (single) std::ranges::fill(messages, RealRange{0, 1});
    for (std::size_t i = 0; i < limits[p].size(); ++i) messages[i].high = limits[p][i];
  }
  for (const FloatProjection& projection : network.projections) {
    bounders[projection.target].connect(
        projection, profile.of(projection.source),
        is_input(projection.source) || bounders[projection.source].has_fixed_range());
  }
  for (std::size_t step = 0; step < steps; ++step) {
    throw_if_interrupted();
    for (std::size_t p = 0; p < bounders.size(); ++p) {
      bounders[p].step(step, profile, profile.populations[p]);
    }
  }
  return bounders;
}

}  // namespace

std::optional<Growth> find_growth(const Network& network, const std::vector<Input>& inputs) {
  Profile profile(network);
  std::vector<Bounder> bounders =
      bound(network, inputs, 1, SpikeLimits(network.populations.size()), profile);
  return settle(bounders, profile);
}

Profile worst_case_profile(const Network& network, const std::vector<Input>& inputs,
                           std::size_t steps, const SpikeLimits& limits, bool is_endless) {
  Profile profile(network);
  std::vector<Bounder> bounders = bound(network, inputs, steps, limits, profile);
  if (is_endless) settle(bounders, profile);
  // Rounding errors are weighed by this, so a guess at typical activity will do.
  const auto guess_activity = [](Activity& activity) {
    for (std::size_t i = 0; i < activity.messages.size(); ++i) {
      activity.mean_square[i] = std::pow(activity.messages[i].magnitude(), 2) / 4;
    }
  };
  std::ranges::for_each(profile.inputs, guess_activity);
  std::ranges::for_each(profile.populations, guess_activity);
  return profile;
}

}  // namespace lifc
