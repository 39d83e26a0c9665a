#include <cmath>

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
  for (std::size_t i = 0; i < drive.size(); ++i)
    drive[i] = sum_range(
        projection.weights, i, [&](std::size_t j) { return messages[j]; }, drive[i]);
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

  void step(std::size_t step, const Profile& profile, Activity& activity) {
    std::vector<RealRange> drive = steady_drive_;
    for (const FloatProjection* projection : varying_) {
      add_extremes(*projection, profile.of(projection->source).messages, drive);
    }
    for (std::size_t i = 0; i < population_.size; ++i) {
      drive[i] = decay_and_add({}, 0, drive[i], bias_at<double>(population_, i, step));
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

 private:
  const FloatPopulation& population_;
  bool fixed_range_;
  std::vector<const FloatProjection*> varying_;
  std::vector<RealRange> steady_drive_;
  std::vector<RealRange> current_;
  std::vector<RealRange> voltage_;
  std::vector<AdaptiveRanges> adaptive_;
};

}  // namespace

Profile worst_case_profile(const Network& network, const std::vector<Input>& inputs,
                           std::size_t steps, const SpikeLimits& limits) {
  Profile profile(network);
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
