#include "backends/spinnaker2/chip/check.h"

#include <fmt/format.h>

#include <algorithm>

#include "backends/spinnaker2/format/format.h"
#include "runtime/base/limits.h"
#include "runtime/program/checks.h"

namespace lifc::spinnaker2 {
namespace {

static_assert(limits::populations < lifc_input_source - limits::inputs &&
              limits::inputs == lifc_inputs);

constexpr int decay_bits = 15;

Checker checker(const std::string& label) {
  return {label + " does not fit target 'spinnaker2', which needs ",
          "compile the model for this target, or choose another"};
}

void check_stage(const Checker& part, const Stage& stage) {
  part.require(stage.decay_bits == decay_bits && stage.rounding == Rounding::toward_zero,
               fmt::format("decays of {} bits that round toward zero", decay_bits));
}

void check_population(const Population& population) {
  const Checker part = checker("population " + quote(population.name));
  if (population.current) check_stage(part, *population.current);
  check_stage(part, population.voltage);
}

void check_projection(const Projection& projection) {
  const Checker part = checker("projection " + quote(projection.name));
  part.require_within(static_cast<std::int64_t>(projection.delay_steps), {1, lifc_max_delay_steps},
                      "a delay");
  part.require_within(projection.weight_bits, {2, 16}, "weight bits");
  const int half = 1 << (projection.weight_bits - 1);
  part.require_within(stored_values(projection.weights), {-half, half - 1}, "weights");
  if (const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&projection.weights)) {
    for (const ConvAxis& axis : {conv->geometry.rows, conv->geometry.columns}) {
      part.require(std::max({axis.stride, axis.dilation, axis.padding}) <= limits::neurons,
                   fmt::format("a stride, dilation and padding of at most {}", limits::neurons));
    }
  }
}

}  // namespace

void check(const Program& program) {
  require_features(program,
                   feature::float_lif | feature::beyond_lif | feature::initial_current |
                       feature::delta | feature::endless | feature::several_inputs,
                   "the target 'spinnaker2'", "choose another target");
  for (const Population& population : program.populations) check_population(population);
  for (const Projection& projection : program.projections) check_projection(projection);
}

}  // namespace lifc::spinnaker2
