#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "compiler/passes/passes.h"
#include "compiler/quantize/scales.h"
#include "runtime/program/program.h"

namespace lifc {

/// By first step, what is added to each neuron's drive, in the drive's units.
using BiasSchedule = std::map<std::size_t, std::vector<double>>;

/// Returns the integer population, with its copies. `corrections` are added to the model's own
/// biases.
Population round_population(const QuantizeContext& context, const Scales& scales, std::size_t index,
                            BiasSchedule corrections, std::optional<std::size_t> steps,
                            Notes& notes);

/// Changes a tap's part from the float population's units to the integer population's.
void rescale_tap(TapPart& part, const Population& population, const PopulationScales& scales,
                 bool offsets_threshold);

}  // namespace lifc
