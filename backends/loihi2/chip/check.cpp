#include "backends/loihi2/chip/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "backends/loihi2/chip/convolution.h"
#include "backends/loihi2/chip/fields.h"
#include "backends/loihi2/chip/target.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::loihi2 {
namespace {

struct Part {
  std::string label;

  void require(bool holds, std::string_view need) const {
    if (holds) return;
    throw Error(fmt::format("{} does not fit target 'loihi2', which needs {}", label, need),
                "compile with --calibrate on typical data, or choose another target");
  }

  template <class Values>
  void require_within(const Values& values, std::int64_t low, std::int64_t high,
                      std::string_view field) const {
    for (const std::int64_t value : values) {
      if (value < low || value > high)
        require(false, fmt::format("{} from {} to {}, not {}", field, low, high, value));
    }
  }

  void require_shared(const std::vector<std::int32_t>& values, std::int64_t low, std::int64_t high,
                      std::string_view field) const {
    require_within(values, low, high, field);
    require(std::ranges::min(values) == std::ranges::max(values),
            fmt::format("{} shared by all its neurons", field));
  }
};

void check_stage(const Part& part, const Stage& stage, const StageFormat& format) {
  part.require(stage.decay_bits == format.decay_bits && stage.rounding == format.rounding &&
                   stage.bounds == format.bounds,
               "the stock neuron's arithmetic");
  part.require_shared(stage.keep, format.min_keep, format.max_keep, "a decay");
  part.require_within(stage.initial, 0, 0, "initial state");
}

void check_relay(const Part& part, const Population& relay) {
  const Bounds& widest = target().capabilities.stock_neuron->relay_drive;
  part.require(!relay.current && !relay.clearing && relay.drive_shift == 0 &&
                   relay.voltage.bounds == Bounds{.min = 0, .register_bits = 32} &&
                   relay.drive_bounds.overflow == Overflow::keep &&
                   relay.drive_bounds.min >= widest.min && relay.drive_bounds.max <= widest.max,
               "the stock relay's arithmetic");
  part.require_within(relay.voltage.keep, 0, 0, "a relay's decay");
  part.require_within(relay.voltage_bias, 0, 0, "a relay's voltage bias");
}

void check_neuron(const Part& part, const Population& population, std::size_t steps) {
  const NumberFormats& formats = target().formats;
  const Firing& firing = *population.firing;
  part.require(population.current && population.drive_bounds == formats.drive &&
                   population.drive_shift == formats.drive_shift,
               "the stock neuron's arithmetic");
  check_stage(part, *population.current, formats.current);
  check_stage(part, population.voltage, formats.voltage);
  part.require(firing.comparison == Comparison::gt && firing.reset == Reset::zero &&
                   firing.message == Message::spike,
               "single spikes above the threshold, and reset to zero");
  part.require_within(firing.reset_value, 0, 0, "a reset value");
  part.require_shared(firing.threshold, 0, formats.max_threshold << formats.drive_shift,
                      "a threshold");
  part.require(firing.threshold[0] % (1 << formats.drive_shift) == 0, "a threshold in steps of 64");
  part.require(bias_exponent(population.voltage_bias).has_value(),
               "voltage biases of 13 bits and one exponent");
  part.require_within(population.voltage_bias, -(1 << 19), firing.threshold[0], "a voltage bias");
  part.require(population.clearing == Clearing{std::bit_ceil(steps), 0},
               "clearing once per sample");
}

/// Lava's Conv wraps its sums at 24 bits.
void check_convolution(const Part& part, const Program& program, const Projection& projection) {
  const auto& conv = std::get<ConvWeights<std::int16_t>>(projection.weights);
  part.require(convolution_obstacle(conv.geometry).empty(),
               "a geometry that Lava's Conv can state");
  part.require(projection.shift == 0 && projection.delay_steps == 1,
               "no shift or delay on a convolution");
  const bool reads_input = projection.source == from_input;
  part.require(reads_input || !is_relay(program.populations[projection.source]),
               "spikes or the input as a convolution's source");
  const std::int64_t message = reads_input ? std::max(program.input.max, -program.input.min) : 1;
  std::vector<std::int64_t> reach(conv.geometry.out_channels);
  for (std::size_t k = 0; k < conv.values.size(); ++k) {
    reach[k / conv.geometry.kernel_size()] += std::abs(conv.values[k]) * message;
  }
  part.require_within(reach, 0, (1 << 23) - 1, "a convolution's largest sum");
}

void check_projection(const Program& program, const Projection& projection) {
  const Part part{"projection " + quote(projection.name)};
  const WeightFormat& format = target().formats.weights;
  const auto& weights = stored_values(projection.weights);
  const bool mixed = sign_mode(weights) == SignMode::mixed;
  part.require_within(std::array{projection.weight_bits}, 1, format.max_bits, "weight bits");
  part.require_within(std::array{projection.shift}, format.min_shift, format.max_shift, "a shift");
  part.require_within(std::array{projection.delay_steps}, 1,
                      static_cast<std::int64_t>(target().capabilities.max_delay_steps), "a delay");
  part.require(lag_steps(program, projection) < static_cast<std::int64_t>(program.steps),
               "a delay that ends within the sample");
  part.require_within(weights, mixed ? -256 : -255, 255, "weights");
  const int step = 1 << (format.max_bits - projection.weight_bits + (mixed ? 1 : 0));
  part.require(std::ranges::all_of(weights, [&](int weight) { return weight % step == 0; }),
               fmt::format("weights in steps of {}", step));
  if (std::holds_alternative<ConvWeights<std::int16_t>>(projection.weights)) {
    check_convolution(part, program, projection);
  }
}

}  // namespace

void check(const Program& program) {
  Part{"the input"}.require_within(std::array{program.input.min, program.input.max}, -32768, 32767,
                                   "levels");
  for (const Population& population : program.populations) {
    const Part part{"population " + quote(population.name)};
    part.require(population.start_step >= 1, "a step for its bias to arrive");
    for (const auto& bias : population.biases) {
      part.require_within(bias.values, -(1 << 23) + (1 << 16), (1 << 23) - (1 << 16), "a bias");
    }
    if (is_relay(population)) {
      check_relay(part, population);
    } else {
      check_neuron(part, population, program.steps);
    }
  }
  for (const Projection& projection : program.projections) check_projection(program, projection);
  lava_layouts(program);
}

}  // namespace lifc::loihi2
