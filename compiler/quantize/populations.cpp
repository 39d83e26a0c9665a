#include "compiler/quantize/populations.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "compiler/passes/edit.h"
#include "compiler/quantize/adaptation.h"
#include "compiler/quantize/copies.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

using Integers = std::vector<std::int32_t>;

/// Below this many levels, a threshold is rounded by more than a few percent.
constexpr double coarse_threshold = 16;

std::int32_t nearest(double value) {
  constexpr double largest = std::numeric_limits<std::int32_t>::max();
  return static_cast<std::int32_t>(std::clamp(std::rint(value), -largest, largest));
}

Integers scaled(const std::vector<float>& values, const std::vector<double>& scale, int shift) {
  Integers result(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    result[i] = nearest(std::ldexp(values[i] * scale[i], shift));
  return result;
}

Stage round_stage(const StageFormat& format, const std::vector<float>& decays) {
  Stage stage{Integers(decays.size()), format.decay_bits, format.rounding, format.bounds,
              Integers(decays.size())};
  for (std::size_t i = 0; i < decays.size(); ++i) {
    stage.keep[i] = std::clamp(nearest(std::ldexp(decays[i], format.decay_bits)), format.min_keep,
                               format.max_keep);
  }
  return stage;
}

/// Rounds the running total rather than each change, so that a pulse ends exactly.
std::vector<TimedBias<std::int32_t>> round_biases(const BiasSchedule& schedule, std::size_t size) {
  std::vector<TimedBias<std::int32_t>> biases;
  std::vector<double> total(size);
  for (const auto& [first_step, values] : schedule) {
    Integers change(size);
    for (std::size_t i = 0; i < size; ++i) {
      change[i] = nearest(std::rint(total[i] + values[i]) - std::rint(total[i]));
      total[i] += values[i];
    }
    if (change != Integers(size)) biases.push_back({first_step, std::move(change)});
  }
  return biases;
}

/// A relay adds nothing and forgets everything; a value below zero stops there.
void make_relay(Population& population, const Bounds& drive, std::int32_t limit) {
  population.drive_bounds = drive;
  population.drive_bounds.max = std::min(limit, drive.max);
  population.voltage = {.keep = Integers(population.size),
                        .decay_bits = 0,
                        .bounds = {.min = 0, .register_bits = 32},
                        .initial = Integers(population.size)};
}

/// Returns the highest potential, in the drive's units, at which a neuron sends fewer than
/// `spikes`. Only a threshold of zero that fires at a tie gives a negative one.
std::int32_t quiet_level(const QuantizeContext& context, const PopulationScales& scales,
                         std::size_t p, bool is_offset, std::size_t i, std::uint32_t spikes) {
  const FloatPopulation& model = context.network.populations[p];
  const double threshold = model.firing->threshold[i];
  const std::int32_t level = nearest(spikes * threshold * scales.scale[i]);
  // The stock neuron's decays are never quite 0 or 1, so it blurs a tie. On a lattice no potential
  // lies near one, and the threshold can step aside.
  const auto aside = scales.lattice.empty() ? 0 : static_cast<std::int32_t>(scales.lattice[i] / 2);

  if (model.firing->comparison == Comparison::gt && spikes == 1) {
    if (threshold == 0 || !is_offset) return level;
    return std::max(level + std::min(aside, tie_room), 1);
  }
  if (threshold > 0) return std::max(level - std::max(aside, 1), is_offset ? 1 : 0);
  if (model.current_keep(i) > 0 || model.voltage.keep[i] > 0) return -1;
  // What the voltage keeps of the last step's drive must not hide the tie.
  const double kept = std::ldexp(context.profile.populations[p].drive[i].low * scales.scale[i],
                                 -context.target.formats.voltage.decay_bits);
  return aside > 0 ? -aside : nearest(std::floor(kept)) - 1;
}

/// Gives the population one strict threshold; voltage biases stand for the neurons' differences.
void fire_as_stock(Population& population, const Integers& quiet_levels, std::int32_t unit) {
  const auto [least, most] = std::ranges::minmax(quiet_levels);
  const std::int32_t shared = (least + most) / 2;
  for (std::size_t i = 0; i < quiet_levels.size(); ++i)
    population.voltage_bias[i] = (shared - quiet_levels[i]) * unit;
  population.firing = {.threshold = Integers(quiet_levels.size(), shared * unit),
                       .reset_value = Integers(quiet_levels.size())};
}

Firing round_firing(const FloatFiring& firing, const std::vector<double>& scale, int shift) {
  Firing result{scaled(firing.threshold, scale, shift),   firing.comparison, firing.reset,
                scaled(firing.reset_value, scale, shift), firing.message,    firing.max_spikes};
  // A threshold keeps its side of zero, which decides whether a neuron fires at rest.
  for (std::size_t i = 0; i < scale.size(); ++i) {
    if (result.threshold[i] == 0 && firing.threshold[i] != 0)
      result.threshold[i] = firing.threshold[i] > 0 ? 1 : -1;
  }
  return result;
}

void note_coarse_thresholds(const FloatPopulation& model, const std::vector<double>& scale,
                            Notes& notes) {
  std::size_t coarse = 0;
  for (std::size_t i = 0; i < model.size; ++i) {
    const double levels = std::abs(model.firing->threshold[i]) * scale[i];
    coarse += levels > 0 && levels < coarse_threshold ? 1 : 0;
  }
  if (coarse == 0) return;
  notes.push_back(
      fmt::format("{} of {} keep fewer than {} levels below their threshold, because their range "
                  "is so much wider; check {}, and use {}",
                  counted(coarse, "neuron"), quote(model.name), coarse_threshold,
                  option("input-scale"), option("calibrate")));
}

}  // namespace

Population round_population(const QuantizeContext& context, const Scales& scales, std::size_t index,
                            BiasSchedule corrections, std::optional<std::size_t> steps,
                            Notes& notes) {
  const FloatPopulation& model = context.network.populations[index];
  const NumberFormats& formats = context.target.formats;
  const bool stock = model.form.stock;
  const std::vector<double>& scale = scales.populations[index].scale;

  const auto schedule_at = [&](std::size_t step) -> std::vector<double>& {
    return corrections.try_emplace(step, model.size).first->second;
  };
  for (std::size_t i = 0; i < model.size; ++i) {
    schedule_at(0)[i] += scales.populations[index].zero[i];
    for (const auto& bias : model.biases)
      schedule_at(bias.first_step)[i] += bias.values[i] * scale[i];
  }
  // A stock neuron that should not fire gets the highest threshold there is. One that should fire
  // at rest does so by a bias, which ends with the sample.
  const bool is_offset = !needs_one_threshold(model);
  Integers quiet_levels(model.size, formats.max_threshold);
  for (std::size_t i = 0; stock && model.firing && i < model.size; ++i) {
    const std::int32_t level =
        quiet_level(context, scales.populations[index], index, is_offset, i, 1);
    schedule_at(0)[i] -= std::min(level, 0);
    quiet_levels[i] = std::max(level, 0);
  }
  Population population{.name = model.name,
                        .size = model.size,
                        .biases = round_biases(corrections, model.size),
                        .voltage_bias = scaled(model.voltage_bias, scale, formats.drive_shift)};
  if (model.floor) population.floor = scaled(*model.floor, scale, formats.drive_shift);
  if (model.adaptation)
    population.adaptation = round_adaptation(model, context.profile.populations[index], scale);
  std::int32_t graded_limit = 64;
  for (std::size_t i = 0; context.graded[index] && i < model.size; ++i) {
    graded_limit = std::max(graded_limit, 64 + nearest(scale[i] * context.message_limit(index, i)));
  }
  if (context.is_relay(index)) {
    make_relay(population, formats.relay_drive, graded_limit);
    return population;
  }

  population.drive_bounds = formats.drive;
  population.drive_shift = formats.drive_shift;
  if (model.current || stock) {
    population.current = round_stage(
        formats.current, model.current ? model.current->keep : std::vector<float>(model.size));
  }
  population.voltage = round_stage(formats.voltage, model.voltage.keep);
  population.voltage.initial = scaled(model.voltage.initial, scale, formats.drive_shift);
  if (model.firing) note_coarse_thresholds(model, scale, notes);
  if (stock) {
    const std::vector<std::uint32_t> originals = originals_of(context, index);
    for (std::size_t k = model.size, spikes = 1; k < originals.size(); ++k) {
      if (originals[k] <= originals[k - 1]) ++spikes;
      quiet_levels.push_back(quiet_level(context, scales.populations[index], index, is_offset,
                                         originals[k], static_cast<std::uint32_t>(spikes)));
    }
    pick_neurons(population, originals);
    fire_as_stock(population, quiet_levels, 1 << formats.drive_shift);
    if (steps) population.clearing = Clearing{std::bit_ceil(*steps), 0};
  } else if (model.firing) {
    population.firing = round_firing(*model.firing, scale, formats.drive_shift);
  } else if (context.graded[index]) {
    population.voltage.bounds.min = -graded_limit;
    population.voltage.bounds.max = graded_limit;
  }
  return population;
}

void rescale_tap(TapPart& part, const Population& population, const PopulationScales& scales,
                 bool offsets_threshold) {
  for (std::size_t i = 0; i < part.positions.size(); ++i) {
    part.gain[i] /= std::ldexp(scales.scale[i], population.drive_shift);
    part.offset[i] -= part.gain[i] * scales.zero[i];
    if (offsets_threshold && part.variable == Variable::voltage) {
      // The voltage holds the offset, except after a spike has zeroed it.
      part.offset[i] -= part.gain[i] * population.voltage_bias[i];
      part.spike_gain[i] += part.gain[i] * population.voltage_bias[i];
    }
  }
}

}  // namespace lifc
