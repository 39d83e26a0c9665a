#include "backends/loihi2/chip/assumptions.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "backends/loihi2/chip/fields.h"
#include "backends/loihi2/chip/target.h"
#include "backends/target/trials.h"
#include "runtime/program/ranges.h"

namespace lifc::loihi2 {
namespace {

/// The longest reset interval in lava-dl's logs from a chip.
constexpr std::size_t longest_known_interval = 32;
constexpr std::size_t usual_steps = 16;
constexpr std::size_t width = 8;

using Integers = std::vector<std::int32_t>;

Stage stage(const StageFormat& format, std::size_t size, std::int32_t keep) {
  return {Integers(size, keep), format.decay_bits, format.rounding, format.bounds, Integers(size)};
}

/// `threshold` is in the drive's units.
Population neurons(std::size_t size, std::int32_t threshold, std::size_t steps = usual_steps) {
  const NumberFormats& formats = target().formats;
  return {.name = "neurons",
          .size = size,
          .start_step = 1,
          .drive_bounds = formats.drive,
          .drive_shift = formats.drive_shift,
          .current = stage(formats.current, size, 2000),
          .voltage = stage(formats.voltage, size, 3500),
          .voltage_bias = Integers(size),
          .clearing = Clearing{std::bit_ceil(steps), 0},
          .firing = Firing{.threshold = Integers(size, threshold << formats.drive_shift),
                           .reset_value = Integers(size)}};
}

Projection dense(int shift) {
  return {"input",
          from_input(),
          0,
          1,
          shift,
          8,
          DenseWeights<std::int16_t>{width, width, trial_weights(width * width, 254, 2)}};
}

Projection one_to_one(std::size_t source, std::size_t target, std::size_t size, std::int16_t weight,
                      int shift) {
  SparseWeights<std::int16_t> weights{size, size, std::vector<std::uint32_t>(size + 1),
                                      std::vector<std::uint32_t>(size), std::vector(size, weight)};
  std::iota(weights.row_starts.begin(), weights.row_starts.end(), 0U);
  std::iota(weights.columns.begin(), weights.columns.end(), 0U);
  return {"one to one", source, target, 1, shift, 8, weights};
}

Program layer(std::int32_t levels, int shift, std::int32_t threshold,
              std::size_t steps = usual_steps) {
  return {.steps = steps,
          .inputs = {{.shape = {width}, .max = levels}},
          .populations = {neurons(width, threshold, steps)},
          .projections = {dense(shift)}};
}

Program convolution(std::size_t groups, std::size_t dilation) {
  const ConvAxis axis{6, 6 - 2 * dilation, 3, 1, dilation, 0};
  const ConvGeometry geometry{2, 2, groups, axis, axis};
  const ConvWeights<std::int16_t> weights{geometry,
                                          trial_weights(2 * geometry.kernel_size(), 254, 2)};
  return {.steps = usual_steps,
          .inputs = {{.shape = {2, 6, 6}}},
          .populations = {neurons(geometry.targets(), 2000)},
          .projections = {{"convolution", from_input(), 0, 1, 0, 8, weights}}};
}

Trial basics() {
  Program program = layer(1, 0, 1000);
  program.inputs[0].min = -3;
  program.inputs[0].max = 4;
  program.populations[0].biases = {{0, Integers(width, 300)}};
  program.projections.push_back(one_to_one(0, 0, width, -200, 0));
  return finish_trial(program);
}

Trial relay() {
  Program program = layer(255, 0, 3000);
  Population& last = program.populations[0];
  last.start_step = 2;
  const Population relay{.name = "relay",
                         .size = width,
                         .start_step = 1,
                         .drive_bounds = target().formats.relay_drive,
                         .voltage = {Integers(width),
                                     0,
                                     Rounding::toward_zero,
                                     {.min = 0, .register_bits = 32},
                                     Integers(width)},
                         .voltage_bias = Integers(width)};
  program.populations.insert(program.populations.begin(), relay);
  program.projections.push_back(one_to_one(0, 1, width, 3, -8));
  return finish_trial(program);
}

Trial convolution_with_feedback() {
  Program program = convolution(1, 1);
  const std::size_t size = program.populations[0].size;
  program.populations[0].biases = {{0, Integers(size, 100)}};
  program.projections.push_back(one_to_one(0, 0, size, -200, 0));
  return finish_trial(program);
}

bool is_convolution(const Projection& projection) {
  return std::holds_alternative<ConvWeights<std::int16_t>>(projection.weights);
}

bool mixes_convolutions(const Program& program) {
  // Biases and the pause between samples take synapses too.
  return std::ranges::any_of(program.projections, [&](const Projection& projection) {
    return is_convolution(projection) &&
           (!program.populations[projection.target].biases.empty() ||
            is_relay(program.populations[projection.target]) ||
            std::ranges::count(program.projections, projection.target, &Projection::target) > 1);
  });
}

bool is_grouped_or_dilated(const Projection& projection) {
  const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&projection.weights);
  return conv != nullptr && std::max({conv->geometry.groups, conv->geometry.rows.dilation,
                                      conv->geometry.columns.dilation}) > 1;
}

template <bool (*holds)(const Projection&)>
bool any_projection(const Program& program) {
  return std::ranges::any_of(program.projections, holds);
}

bool has_exponent(const Projection& projection) { return projection.shift != 0; }

bool may_overflow(const Program& program) {
  return std::ranges::any_of(overflow_risks(program), &OverflowRisk::may_overflow);
}

}  // namespace

std::vector<Assumption> assumptions() {
  return {
      {"one adapter feeds several connections, and negative values and currents decay as on the "
       "CPU",
       [](const Program&) { return true; }, basics},
      {"a negative weight exponent shifts the sum, and not each product",
       any_projection<rounds_its_sum>, [] { return finish_trial(layer(255, -8, 1000)); }},
      {"weight exponents range from -8 to 7", any_projection<has_exponent>,
       [] {
         Program program = layer(1, 0, 1000);
         program.inputs[0].max = 255;
         program.projections = {one_to_one(from_input(), 0, width, 255, -8),
                                one_to_one(from_input(), 0, width, 1, 7)};
         program.populations[0] = neurons(width, 50'000);
         return finish_trial(program);
       }},
      {"LIFReset takes intervals above 32 steps",
       [](const Program& program) { return program.steps.value_or(0) > longest_known_interval; },
       [] { return finish_trial(layer(1, 0, 1000, 256)); }},
      {"GradedReluVec runs on the chip",
       [](const Program& program) { return std::ranges::any_of(program.populations, is_relay); },
       relay},
      {"the neurons of a convolution may have other synapses", mixes_convolutions,
       convolution_with_feedback},
      {"convolutions may have groups and dilation", any_projection<is_grouped_or_dilated>,
       [] { return finish_trial(convolution(2, 2)); }},
      {"a sum or current that overflows does so as on the CPU", may_overflow,
       [] { return finish_trial(layer(255, 0, 100'000)); }}};
}

}  // namespace lifc::loihi2
