#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "backends/target/target.h"

// Parts for the targets' assumptions and their trials.

namespace lifc {

/// Returns the texts of the assumptions that a program relies on.
std::vector<std::string> relied_on(const std::vector<Assumption>& assumptions,
                                   const Program& program);

/// Returns seeded multiples of `step` within ±`largest`.
std::vector<std::int16_t> trial_weights(std::size_t count, int largest, int step = 1);

/// Makes the last population the output, and draws two samples of input that varies.
Trial finish_trial(Program program);

}  // namespace lifc
