#pragma once

#include <cstddef>
#include <vector>

#include "compiler/quantize/scales.h"

// A maximum is a value plus rectified differences, which must cancel exactly. So the values of a
// window and their differences share one scale, and whole weights carry them on.

namespace lifc {

/// Whether a population holds nothing but rectified differences of its sources.
bool rectifies_differences(const QuantizeContext& context, std::size_t p);

/// Whether some population rectifies differences of this graded one.
bool is_pooled(const QuantizeContext& context, std::size_t p);

/// Lowers the scales of a pooled population until each window, and each `run` of neurons, has one
/// scale that its targets can take in. `chosen` holds those of the targets, and takes the steps.
void fit_to_pool(const QuantizeContext& context, Scales& chosen, std::size_t p, std::size_t run,
                 std::vector<double>& scales);

/// Lowers the scales of a population after a pooled one until the weights between them are whole.
/// Requires the final scales of its sources.
void follow_pool(const QuantizeContext& context, std::size_t p, std::size_t run, Scales& scales);

}  // namespace lifc
