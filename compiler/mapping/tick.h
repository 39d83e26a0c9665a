#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/mapping/mapping.h"
#include "runtime/base/samples.h"

namespace lifc {

/// As `map_to_cores`, but where steps follow a timer, it spreads the work until each core meets the
/// tick: on `levels` with a margin, or without samples if every neuron fires. Where cores cannot
/// help, it lengthens the default tick with a note, and refuses one that the options name.
Mapping map_within_tick(const Program& program, const Target& target, const MappingOptions& options,
                        const Samples<std::int32_t>& levels, std::vector<std::string>& notes);

}  // namespace lifc
