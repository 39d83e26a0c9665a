#include "backends/loihi2/chip/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "backends/loihi2/chip/convolution.h"
#include "backends/loihi2/chip/fields.h"
#include "backends/loihi2/chip/target.h"
#include "runtime/base/option.h"
#include "runtime/program/checks.h"
#include "runtime/reference/reference.h"

namespace lifc::loihi2 {
namespace {

Checker checker(const std::string& label) {
  return {label + " does not fit target 'loihi2', which needs ",
          fmt::format("compile with {} on typical data, or choose another target",
                      option("calibrate"))};
}

void require_shared(const Checker& part, const std::vector<std::int32_t>& values, Range range,
                    std::string_view field) {
  part.require_within(values, range, field);
  part.require(std::ranges::min(values) == std::ranges::max(values),
               fmt::format("{} shared by all its neurons", field));
}

void check_stage(const Checker& part, const Stage& stage, const StageFormat& format) {
  part.require(stage.decay_bits == format.decay_bits && stage.rounding == format.rounding &&
                   stage.bounds == format.bounds,
               "the stock neuron's arithmetic");
  require_shared(part, stage.keep, {0, 1 << format.decay_bits}, "a decay");
}

void check_relay(const Checker& part, const Population& relay) {
  const Bounds& widest = target().formats.relay_drive;
  part.require(!relay.current && !relay.clearing && relay.drive_shift == 0 &&
                   relay.voltage.bounds == Bounds{.min = 0, .register_bits = 32} &&
                   relay.drive_bounds.overflow == Overflow::keep &&
                   relay.drive_bounds.min >= widest.min && relay.drive_bounds.max <= widest.max,
               "the stock relay's arithmetic");
  part.require_within(relay.voltage.keep, {0, 0}, "a relay's decay");
  part.require_within(relay.voltage_bias, {0, 0}, "a relay's voltage bias");
}

void check_sigma_delta(const Checker& part, const Population& population) {
  const Stage& voltage = population.voltage;
  const auto& delta = population.delta;
  const bool sums = voltage.keep[0] != 0;
  const std::int32_t keep = sums ? 1 << voltage.decay_bits : 0;
  part.require(!population.current && !population.clearing && !population.floor &&
                   population.drive_shift == (sums ? 0 : delta_state_shift) &&
                   population.drive_bounds.overflow == Overflow::keep &&
                   voltage.bounds.overflow == Overflow::keep &&
                   (!delta || (delta->shift == delta_message_shift && (sums || !delta->rectifies) &&
                               delta->threshold % (1 << delta_state_shift) == 0)),
               "the arithmetic of Lava's sigma-delta neurons");
  part.require_within(voltage.keep, {keep, keep}, "a sigma-delta neuron's decay");
  part.require_within(voltage.initial, {0, 0}, "initial state");
  part.require_within(population.voltage_bias, {0, 0}, "a sigma-delta neuron's voltage bias");
}

void check_neuron(const Checker& part, const Program& program, const Population& population) {
  const std::optional<std::size_t> steps = program.steps;
  const NumberFormats& formats = target().formats;
  const Firing& firing = *population.firing;
  part.require(population.current && population.drive_bounds == formats.drive &&
                   population.drive_shift == formats.drive_shift,
               "the stock neuron's arithmetic");
  check_stage(part, *population.current, formats.current);
  check_stage(part, population.voltage, formats.voltage);
  part.require(firing.comparison == Comparison::gt, "firing above the threshold");
  part.require(
      population.voltage.initial == idle_voltages(population, steps ? 0 : population.start_step),
      "neurons that start from rest, and are silent until their input arrives");
  part.require_within(firing.reset_value, {0, 0}, "a reset value");
  require_shared(part, firing.threshold,
                 {0, (2 * formats.max_threshold + 1) << formats.drive_shift}, "a threshold");
  part.require(firing.threshold[0] % (1 << formats.drive_shift) == 0, "a threshold in steps of 64");
  part.require(bias_exponent(population.voltage_bias).has_value(),
               "voltage biases of 13 bits and one exponent");
  // A voltage bias cannot wait for the sample, and what it sends early must not count.
  const bool gathers = population.voltage.keep[0] > formats.voltage.min_keep ||
                       std::ranges::max(population.voltage_bias) > firing.threshold[0];
  const auto lags = [&](const Projection& one) { return lag_steps(program, one) > 0; };
  part.require(!gathers || idle_voltages(population, population.start_step) ||
                   !(is_never_cleared(program) || std::ranges::any_of(program.projections, lags)),
               "a bias that sends no spike before the input arrives");
  part.require(
      steps ? population.clearing == Clearing{std::bit_ceil(*steps), 0} : !population.clearing,
      "clearing once per sample");
}

/// Lava's Conv wraps its sums at 24 bits.
void check_convolution(const Checker& part, const Program& program, const Projection& projection) {
  const auto& conv = std::get<ConvWeights<std::int16_t>>(projection.weights);
  part.require(convolution_obstacle(conv.geometry).empty(),
               "a geometry that Lava's Conv can state");
  part.require(projection.shift == 0 && projection.delay_steps == 1,
               "no shift or delay on a convolution");
  part.require(is_input(projection.source) || !is_relay(program.populations[projection.source]),
               "spikes or the input as a convolution's source");
  // Sigma-delta neurons have no useful bound. Their targets count such a sum as an overflow.
  if (!is_input(projection.source) && is_sigma_delta(program.populations[projection.source]))
    return;
  part.require_within(
      largest_fan_in(projection.weights) * message_range(program, projection.source).magnitude(),
      {0, (1 << 23) - 1}, "a convolution's largest sum");
}

void check_projection(const Program& program, const Projection& projection) {
  const Checker part = checker("projection " + quote(projection.name));
  const WeightFormat& format = target().formats.weights;
  const auto& weights = stored_values(projection.weights);
  const bool mixed = sign_mode(weights) == SignMode::mixed;
  part.require_within(projection.weight_bits, {1, format.max_bits}, "weight bits");
  part.require_within(projection.shift, {format.min_shift, format.max_shift}, "a shift");
  part.require_within(static_cast<std::int64_t>(projection.delay_steps),
                      {1, static_cast<std::int64_t>(target().capabilities.max_delay_steps)},
                      "a delay");
  part.require(lag_steps(program, projection) < static_cast<std::int64_t>(program.most_steps()),
               "a delay that ends within the sample");
  part.require_within(weights, {mixed ? -256 : -255, 255}, "weights");
  const int step = 1 << (format.max_bits - projection.weight_bits + (mixed ? 1 : 0));
  part.require(std::ranges::all_of(weights, [&](int weight) { return weight % step == 0; }),
               fmt::format("weights in steps of {}", step));
  if (std::holds_alternative<ConvWeights<std::int16_t>>(projection.weights)) {
    check_convolution(part, program, projection);
  }
}

}  // namespace

void check(const Program& program) {
  constexpr Features handled = feature::current | feature::drive_shift | feature::clearing |
                               feature::graded | feature::delta | feature::rectified |
                               feature::reset(Reset::zero) | feature::endless |
                               feature::several_inputs;
  require_features(program, handled, "the target 'loihi2'", "choose another target");
  for (const Input& input : program.inputs)
    checker("the input")
        .require_within(std::vector{input.min, input.max}, {-32768, 32767}, "levels");
  for (const Population& population : program.populations) {
    const Checker part = checker("population " + quote(population.name));
    part.require(population.start_step >= 1, "a step for its bias to arrive");
    for (const auto& bias : population.biases) {
      part.require_within(bias.values, {-(1 << 23) + (1 << 16), (1 << 23) - (1 << 16)}, "a bias");
    }
    if (is_relay(population)) {
      check_relay(part, population);
    } else if (is_sigma_delta(population)) {
      check_sigma_delta(part, population);
    } else {
      check_neuron(part, program, population);
    }
  }
  for (const Projection& projection : program.projections) check_projection(program, projection);
  lava_layouts(program);
}

}  // namespace lifc::loihi2
