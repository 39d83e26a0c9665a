#include "compiler/quantize/populations.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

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
void make_relay(Population& population, const StockNeuron& stock, std::int32_t limit) {
  population.drive_bounds = stock.relay_drive;
  population.drive_bounds.max = std::min(limit, stock.relay_drive.max);
  population.voltage = {.keep = Integers(population.size),
                        .decay_bits = 0,
                        .bounds = {.min = 0, .register_bits = 32},
                        .initial = Integers(population.size)};
}

/// Gives the population one strict threshold; voltage biases stand for the neurons' differences.
/// A population that should not fire gets the highest threshold there is.
void fire_as_stock(Population& population, const FloatPopulation& model,
                   const std::vector<double>& scale, const NumberFormats& formats) {
  Integers thresholds(population.size, formats.max_threshold);
  if (model.firing) {
    thresholds = scaled(model.firing->threshold, scale, 0);
    const int tie = model.firing->comparison == Comparison::ge ? 1 : 0;
    for (std::int32_t& threshold : thresholds) threshold = std::max(threshold - tie, 0);
  }
  const auto [least, most] = std::ranges::minmax(thresholds);
  const std::int32_t shared = (least + most) / 2;
  const std::int32_t unit = 1 << formats.drive_shift;
  for (std::size_t i = 0; i < population.size; ++i) {
    population.voltage_bias[i] = (shared - thresholds[i]) * unit;
  }
  population.firing = {.threshold = Integers(population.size, shared * unit),
                       .reset_value = Integers(population.size)};
}

Firing round_firing(const FloatFiring& firing, const std::vector<double>& scale, int shift) {
  Firing result{scaled(firing.threshold, scale, shift), firing.comparison, firing.reset,
                scaled(firing.reset_value, scale, shift), firing.message};
  if (firing.message == Message::count) {
    for (std::int32_t& threshold : result.threshold) threshold = std::max(threshold, 1);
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
  notes.push_back(fmt::format(
      "{} of {} keep fewer than {} levels below their threshold, because their range is so much "
      "wider; check --input-scale, and use --calibrate",
      counted(coarse, "neuron"), quote(model.name), coarse_threshold));
}

}  // namespace

Population round_population(const QuantizeContext& context, const Scales& scales, std::size_t index,
                            BiasSchedule corrections, std::size_t steps, Notes& notes) {
  const FloatPopulation& model = context.network.populations[index];
  const NumberFormats& formats = context.target.formats;
  const auto& stock = context.target.capabilities.stock_neuron;
  const std::vector<double>& scale = scales.populations[index].scale;

  const auto schedule_at = [&](std::size_t step) -> std::vector<double>& {
    return corrections.try_emplace(step, model.size).first->second;
  };
  for (std::size_t i = 0; i < model.size; ++i) {
    schedule_at(0)[i] += scales.populations[index].zero[i];
    for (const auto& bias : model.biases)
      schedule_at(bias.first_step)[i] += bias.values[i] * scale[i];
  }
  Population population{.name = model.name,
                        .size = model.size,
                        .biases = round_biases(corrections, model.size),
                        .voltage_bias = scaled(model.voltage_bias, scale, formats.drive_shift)};
  std::int32_t graded_limit = 64;
  for (std::size_t i = 0; context.graded[index] && i < model.size; ++i) {
    graded_limit = std::max(graded_limit, 64 + nearest(scale[i] * context.message_limit(index, i)));
  }
  if (context.is_relay(index)) {
    make_relay(population, *stock, graded_limit);
    return population;
  }

  population.drive_bounds = formats.drive;
  population.drive_shift = formats.drive_shift;
  if (model.has_current() || stock) {
    population.current =
        round_stage(formats.current,
                    model.has_current() ? model.current_decay : std::vector<float>(model.size));
  }
  population.voltage = round_stage(formats.voltage, model.voltage_decay);
  population.voltage.initial = scaled(model.initial_voltage, scale, formats.drive_shift);
  if (model.firing) note_coarse_thresholds(model, scale, notes);
  if (stock) {
    fire_as_stock(population, model, scale, formats);
    population.clearing = Clearing{std::bit_ceil(steps), 0};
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
  for (std::size_t i = 0; i < population.size; ++i) {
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
