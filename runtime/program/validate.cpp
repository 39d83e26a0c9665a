#include "runtime/program/validate.h"

#include <algorithm>
#include <cmath>

#include "runtime/base/limits.h"
#include "runtime/base/text.h"
#include "runtime/program/checks.h"

namespace lifc {
namespace {

Checker part(const std::string& label) {
  return {"invalid program: " + label + ": ", "compile the model again"};
}

void check_bounds(const Checker& own, const Bounds& bounds) {
  own.require(bounds.min <= 0 && 0 <= bounds.max, "its bounds exclude zero");
  own.require(bounds.register_bits == 32 ||
                  (bounds.register_bits == 64 && bounds.overflow == Overflow::saturate),
              "a register must have 32 bits, or 64 with saturation");
}

void check_stage(const Checker& own, const Stage& stage) {
  own.require(0 <= stage.decay_bits && stage.decay_bits <= 30, "decay bits are outside 0 to 30");
  const auto [least, most] = std::ranges::minmax(stage.keep);
  own.require(least >= 0 && most <= 1 << stage.decay_bits, "a decay is outside 0 to 1");
  check_bounds(own, stage.bounds);
}

void check_population(const Population& population) {
  const Checker own = part("population " + quote(population.name));
  own.require(population.start_step <= limits::steps, "it starts too late");
  own.require(population.biases.empty() || population.biases.back().first_step <= limits::steps,
              "a bias starts too late");
  check_bounds(own, population.drive_bounds);
  own.require(0 <= population.drive_shift && population.drive_shift <= 16,
              "its drive shift is outside 0 to 16");
  if (population.current) check_stage(own, *population.current);
  check_stage(own, population.voltage);
  if (const auto& adaptation = population.adaptation) {
    for (const auto& term : adaptation->terms) {
      if (term.from != TermSource::one)
        own.require_within(term.factors, {-max_factor, max_factor}, "its adaptation needs factors");
    }
  }
  if (const auto& delta = population.delta) {
    own.require(!population.firing, "it both fires and sends its changes");
    own.require_within(delta->shift, {0, 16}, "its changes need a shift");
  }
  if (const auto& clearing = population.clearing) {
    own.require(clearing->offset_steps < clearing->period_steps,
                "its clearing offset is not below its period");
  }
}

void check_projection(const Program& program, const Projection& projection) {
  const Checker own = part("projection " + quote(projection.name));
  const std::int64_t lag = lag_steps(program, projection);
  own.require(lag >= 0, "it arrives before its target starts");
  own.require(lag > 0 || is_input(projection.source) || projection.source < projection.target,
              "without lag it must lead to a later population");
  own.require(-31 <= projection.shift && projection.shift <= 24, "its shift is outside -31 to 24");
  own.require(1 <= projection.weight_bits && projection.weight_bits <= 16,
              "its weight bits are outside 1 to 16");
}

}  // namespace

void validate(const Program& program) {
  check_structure(program, part);
  const Checker whole = part("the network");
  whole.require(program.most_steps() > 0 && program.most_steps() <= limits::steps,
                "its steps are zero or above the limit");
  for (const Input& input : program.inputs) {
    whole.require(input.min <= 0 && 0 <= input.max, "its input range excludes zero");
    whole.require(input.has_one_scale() || input.levels_per_unit.size() == input.size(),
                  "its input has neither one scale nor one for each value");
    for (const double scale : input.levels_per_unit)
      whole.require(std::isfinite(scale) && scale > 0, "its input scale is not positive");
  }
  whole.require(program.populations.size() <= limits::populations &&
                    program.projections.size() <= limits::projections,
                "it has too many populations or projections");
  whole.require(neuron_count(program) <= limits::neurons, "it has too many neurons");
  for (const Population& population : program.populations) check_population(population);
  for (const Projection& projection : program.projections) check_projection(program, projection);
  for (const Tap& tap : program.taps) {
    for (const TapPart& share : tap.parts) {
      part("node " + quote(tap.name))
          .require(
              share.variable == Variable::voltage || program.populations[share.population].current,
              "it reads a missing current");
    }
  }
}

}  // namespace lifc
