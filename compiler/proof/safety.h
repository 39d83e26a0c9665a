#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/program/program.h"
#include "runtime/program/safety.h"

namespace lifc {

/// Returns an entry per population; `levels` may hold no samples. Throws if the input or single
/// spikes could wrap a projection's sum, and leaves a note if graded values or spike counts might.
std::vector<Safety> assess_safety(const Program& program, const Samples<std::int32_t>& levels,
                                  std::size_t threads, std::vector<std::string>& notes);

}  // namespace lifc
