#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/program/program.h"
#include "runtime/program/safety.h"

namespace lifc {

/// Runs the samples, and fills in the headroom of each population that is not proven safe.
void measure_headroom(const Program& program, const Samples<std::int32_t>& levels,
                      std::size_t threads, std::vector<Safety>& safety);

}  // namespace lifc
