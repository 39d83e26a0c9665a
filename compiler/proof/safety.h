#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/program/program.h"
#include "runtime/program/safety.h"

namespace lifc {

/// Returns an entry per population; `calibration` may be null. Throws if the input or single spikes
/// could wrap a projection's sum, and leaves a note if graded values or spike counts might.
std::vector<Safety> assess_safety(const Program& program, const Samples<float>* calibration,
                                  std::size_t threads, std::vector<std::string>& notes);

}  // namespace lifc
