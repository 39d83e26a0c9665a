#include "runtime/program/validate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"
#include "runtime/program/checks.h"

namespace lifc {
namespace {

/// Reports the faults of one part of a program.
struct Part {
  std::string label;

  void require(bool holds, std::string_view fault) const {
    if (holds) return;
    throw Error(fmt::format("invalid program: {}: {}", label, fault), "compile the model again");
  }
  void require_none(const std::string& fault) const { require(fault.empty(), fault); }
};

void check_bounds(const Part& part, const Bounds& bounds) {
  part.require(bounds.min <= 0 && 0 <= bounds.max, "its bounds exclude zero");
  part.require(bounds.register_bits == 32 ||
                   (bounds.register_bits == 64 && bounds.overflow == Overflow::saturate),
               "a register must have 32 bits, or 64 with saturation");
}

void check_stage(const Part& part, const Stage& stage, std::size_t size) {
  part.require(stage.keep.size() == size && stage.initial.size() == size,
               "a stage does not have one value per neuron");
  part.require(0 <= stage.decay_bits && stage.decay_bits <= 30, "decay bits are outside 0 to 30");
  part.require(
      std::ranges::all_of(stage.keep,
                          [&](int keep) { return 0 <= keep && keep <= 1 << stage.decay_bits; }),
      "a decay is outside 0 to 1");
  check_bounds(part, stage.bounds);
}

void check_population(const Population& population) {
  const Part part{"population " + quote(population.name)};
  const std::size_t size = population.size;
  part.require(size > 0 && size <= limits::neurons, "its size is zero or above the limit");
  part.require(population.start_step <= limits::steps, "it starts too late");
  std::size_t earliest = 0;
  for (const auto& bias : population.biases) {
    part.require(bias.values.size() == size, "a bias does not have one value per neuron");
    part.require(earliest <= bias.first_step && bias.first_step <= limits::steps,
                 "its biases are out of order");
    earliest = bias.first_step + 1;
  }
  check_bounds(part, population.drive_bounds);
  part.require(0 <= population.drive_shift && population.drive_shift <= 16,
               "its drive shift is outside 0 to 16");
  if (population.current) check_stage(part, *population.current, size);
  check_stage(part, population.voltage, size);
  part.require(population.voltage_bias.size() == size, "it does not have one bias per neuron");
  if (const auto& clearing = population.clearing) {
    part.require(clearing->offset_steps < clearing->period_steps,
                 "its clearing offset is not below its period");
  }
  if (const auto& firing = population.firing) {
    part.require(firing->threshold.size() == size && firing->reset_value.size() == size,
                 "it does not have one threshold and reset value per neuron");
    part.require(firing->message == Message::spike || std::ranges::min(firing->threshold) > 0,
                 "counting spikes needs positive thresholds");
  }
}

void check_projection(const Program& program, const Projection& projection) {
  const Part part{"projection " + quote(projection.name)};
  const std::size_t count = program.populations.size();
  const bool reads_input = projection.source == from_input;
  part.require(projection.target < count && (reads_input || projection.source < count),
               "it joins a missing population");
  part.require(projection.delay_steps <= limits::steps, "its delay is above the limit");
  const std::int64_t lag = lag_steps(program, projection);
  part.require(lag >= 0, "it arrives before its target starts");
  part.require((lag > 0 && projection.delay_steps > 0) || reads_input ||
                   projection.source < projection.target,
               "without delay or lag it must lead to a later population");
  part.require(-31 <= projection.shift && projection.shift <= 24, "its shift is outside -31 to 24");
  part.require(1 <= projection.weight_bits && projection.weight_bits <= 16,
               "its weight bits are outside 1 to 16");
  part.require_none(weights_fault(
      projection.weights, program.populations[projection.target].size,
      reads_input ? program.input.size() : program.populations[projection.source].size));
}

void check_tap(const Program& program, const Tap& tap, const std::vector<std::size_t>& sizes) {
  const Part part{"node " + quote(tap.name)};
  part.require_none(tap_fault(tap, sizes));
  for (const TapPart& share : tap.parts) {
    part.require(
        share.variable == Variable::voltage || program.populations[share.population].current,
        "it reads a missing current");
  }
}

}  // namespace

void validate(const Program& program) {
  const Part whole{"the network"};
  whole.require(program.steps > 0 && program.steps <= limits::steps,
                "its steps are zero or above the limit");
  const Input& input = program.input;
  whole.require(limits::product(input.shape, limits::neurons).value_or(0) > 0,
                "its input is empty or above the size limit");
  whole.require(input.min <= 0 && 0 <= input.max, "its input range excludes zero");
  whole.require(input.has_one_scale() || input.levels_per_unit.size() == input.size(),
                "its input has neither one scale nor one for each value");
  for (const double scale : input.levels_per_unit)
    whole.require(std::isfinite(scale) && scale > 0, "its input scale is not positive");
  whole.require(program.populations.size() <= limits::populations &&
                    program.projections.size() <= limits::projections,
                "it has too many populations or projections");
  std::vector<std::size_t> sizes;
  std::size_t neurons = 0;
  for (const Population& population : program.populations) {
    check_population(population);
    sizes.push_back(population.size);
    neurons += population.size;
  }
  whole.require(neurons <= limits::neurons, "it has too many neurons");
  for (const Projection& projection : program.projections) check_projection(program, projection);
  for (const Tap& tap : program.taps) check_tap(program, tap, sizes);
  whole.require(program.output.tap < program.taps.size(), "its output is missing");
  const std::size_t classes = program.output.classes.value_or(1);
  whole.require(classes > 0 && program.taps[program.output.tap].size % classes == 0,
                "its classes do not divide its outputs");
}

}  // namespace lifc
