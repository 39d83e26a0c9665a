#pragma once

#include <cstdint>

#include "runtime/base/samples.h"
#include "runtime/program/program.h"
#include "runtime/trace/trace.h"

namespace lifc {

/// What a projection's shift applies to. A program means the sum; a chip might take each product.
enum class Shifting { sum, each_product };

/// Runs a valid program in the plainest way: scalar, in 64 bits, on one thread. This defines what
/// a program means; the engine and every device must equal it. Input must be within its range.
Trace run_reference(const Program& program, const Samples<std::int32_t>& input,
                    const Recording& recording, Shifting shifting = Shifting::sum);

}  // namespace lifc
